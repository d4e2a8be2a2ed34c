package sopsfile

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/stores"

	"github.com/croft/croft/internal/secrets"
)

// sopsVersion is the version of SOPS whose format is written.
const sopsVersion = "3.13.3"

var errTampered = fmt.Errorf("%s was changed without sops, by hand or by a merge, and fails its integrity check; %w",
	FileName, ErrDamaged)

// newMetadata makes a data key, and the metadata that gives it to each recipient.
func newMetadata(recipients []string) (sops.Metadata, []byte, error) {
	dataKey := make([]byte, 32)
	_, _ = rand.Read(dataKey) // never fails
	var group sops.KeyGroup
	for _, recipient := range recipients {
		key := &sopsage.MasterKey{Recipient: recipient}
		if err := key.Encrypt(dataKey); err != nil {
			return sops.Metadata{}, nil, fmt.Errorf("encrypt to %s: %w", recipient, err)
		}
		group = append(group, key)
	}
	return sops.Metadata{KeyGroups: []sops.KeyGroup{group}, Version: sopsVersion}, dataKey, nil
}

// sign records the digest of a tree's plaintext, bound to the time of the change.
func sign(metadata *sops.Metadata, dataKey []byte, digest string) (err error) {
	metadata.LastModified = time.Now().UTC()
	modified := metadata.LastModified.Format(time.RFC3339)
	metadata.MessageAuthenticationCode, err = aes.NewCipher().Encrypt(digest, dataKey, modified)
	return err
}

// unlock returns the verified values and the data key, using the operator's keys.
func (d *document) unlock() (secrets.Values, []byte, error) {
	ring := findKeys()
	dataKey := ring.open(d.tree.Metadata.KeyGroups[0])
	if dataKey == nil {
		return nil, nil, ring.lacks(FileName, d.operators)
	}
	values, err := d.unlockWith(dataKey)
	return values, dataKey, err
}

// unlockWith returns the verified values.
func (d *document) unlockWith(dataKey []byte) (secrets.Values, error) {
	metadata := d.tree.Metadata
	values, digest, err := decrypt(d.tree, dataKey)
	if err != nil {
		return nil, err
	}
	modified := metadata.LastModified.Format(time.RFC3339)
	signed, err := aes.NewCipher().Decrypt(metadata.MessageAuthenticationCode, dataKey, modified)
	if err != nil || signed != digest {
		return nil, errTampered
	}
	if cluster, err := clusterRecipient(values); err != nil || cluster != d.cluster {
		return nil, fmt.Errorf("%s: %s is not the private key of %s; correct one of them with: %s",
			FileName, ClusterKey, recipientEntry, editHint)
	}
	return values, nil
}

// decrypt returns a tree's values and their digest, and leaves the tree encrypted.
func decrypt(tree sops.Tree, dataKey []byte) (secrets.Values, string, error) {
	// Comments are no part of the digest, and SOPS logs any that it cannot decrypt.
	entries := slices.DeleteFunc(slices.Clone(tree.Branches[0]), isComment)
	tree.Branches = sops.TreeBranches{entries}
	digest, err := tree.Decrypt(dataKey, aes.NewCipher())
	if err != nil {
		return nil, "", errTampered
	}
	values := secrets.Values{}
	for _, entry := range entries {
		if name := entry.Key.(string); !reserved(name) {
			values[name], _ = entry.Value.(string)
		}
	}
	return values, digest, nil
}

// revise turns an encrypted tree that holds before into one that holds after. It encrypts only what differs, so all
// else keeps its place and its ciphertext.
func revise(tree sops.Tree, dataKey []byte, before, after secrets.Values) (sops.Tree, error) {
	cluster, err := clusterRecipient(after)
	if err != nil {
		return sops.Tree{}, err
	}
	entries := put(slices.Clone(tree.Branches[0]), recipientEntry, cluster)
	for name := range before {
		if _, remains := after[name]; !remains {
			entries = remove(entries, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if reserved(name) {
			return sops.Tree{}, fmt.Errorf("a secret cannot be named %q, which %s uses itself; choose another name",
				name, FileName)
		}
		if old, had := before[name]; had && old == after[name] {
			continue
		}
		// SOPS binds a value to its path, with a colon after each step.
		ciphertext, err := aes.NewCipher().Encrypt(after[name], dataKey, name+":")
		if err != nil {
			return sops.Tree{}, fmt.Errorf("encrypt %s: %w", name, err)
		}
		entries = put(entries, name, ciphertext)
	}
	tree.Branches = sops.TreeBranches{entries}
	_, digest, err := decrypt(tree, dataKey)
	if err != nil {
		return sops.Tree{}, err
	}
	err = sign(&tree.Metadata, dataKey, digest)
	return tree, err
}

// put replaces an entry's value where it stands, or adds the entry at the end.
func put(entries sops.TreeBranch, name, value string) sops.TreeBranch {
	entries, _ = entries.Set([]any{name}, value)
	return entries
}

// remove deletes an entry, and the comment on its line, which SOPS lists before it and would give to the next.
func remove(entries sops.TreeBranch, name string) sops.TreeBranch {
	at := slices.IndexFunc(entries, func(entry sops.TreeItem) bool { return entry.Key == name })
	if at > 0 {
		if comment, _ := entries[at-1].Key.(sops.Comment); comment.Inline {
			return slices.Delete(entries, at-1, at+1)
		}
	}
	return slices.Delete(entries, at, at+1)
}

func reserved(name string) bool {
	return name == stores.SopsMetadataKey || name == formatEntry || name == recipientEntry
}

func clusterRecipient(values secrets.Values) (string, error) {
	identity, err := age.ParseX25519Identity(values[ClusterKey])
	if err != nil {
		return "", fmt.Errorf("%s must be one private age key, with no comment or line break", ClusterKey)
	}
	return identity.Recipient().String(), nil
}
