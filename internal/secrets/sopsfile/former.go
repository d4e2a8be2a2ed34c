package sopsfile

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/croft/croft/internal/secrets"
)

// A removal leaves these entries in the secrets file. What has to be known without a key is in their names, which SOPS
// never encrypts, so the file's format and the rules for the sops command stay the same.
const (
	// platformIDPrefix is followed by the platform's id. The entry is made when the first cluster key is replaced.
	platformIDPrefix = "croft/platform-id/"
	// formerClusterPrefix is followed by a former recipient of the cluster. The value is its private key, which opens
	// what an older branch brings.
	formerClusterPrefix = "croft/former-cluster-key/"
	// formerOperatorPrefix is followed by a hash of the value, which is a recipient and may be very long.
	formerOperatorPrefix = "croft/former-operator/"
)

// IsBookkeeping reports whether a name in the secrets file is one by which croft keeps track of the keys, and not a
// secret that anything reads.
func IsBookkeeping(name string) bool { return name == ClusterKey || strings.HasPrefix(name, "croft/") }

// PlatformID returns what tells this platform from any other, which is its cluster's first recipient. It needs no key.
func (s *Store) PlatformID() string { return s.file.platformID() }

// FormerClusterRecipients returns the public halves of the cluster's keys that have been replaced. It needs no key.
func (s *Store) FormerClusterRecipients() []string { return s.file.formerClusters() }

func (d *document) platformID() string {
	if ids := d.namesAfter(platformIDPrefix); len(ids) > 0 {
		return ids[0]
	}
	return d.cluster
}

func (d *document) formerClusters() []string {
	isCurrent := func(recipient string) bool { return recipient == d.cluster }
	return slices.DeleteFunc(d.namesAfter(formerClusterPrefix), isCurrent)
}

// namesAfter returns the rest of each name that starts with prefix, sorted.
func (d *document) namesAfter(prefix string) (rests []string) {
	for _, name := range slices.Sorted(maps.Keys(d.ciphertexts)) {
		if rest, found := strings.CutPrefix(name, prefix); found {
			rests = append(rests, rest)
		}
	}
	return rests
}

func formerOperatorEntry(recipient string) string {
	return fmt.Sprintf("%s%.12x", formerOperatorPrefix, sha256.Sum256([]byte(bareKey(recipient))))
}

func (d *document) isOperator(recipient string) bool { return hasKey(d.operators, recipient) }

func (d *document) isFormerOperator(recipient string) bool {
	_, recorded := d.ciphertexts[formerOperatorEntry(recipient)]
	return recorded && !d.isOperator(recipient)
}

func (d *document) isFormerCluster(recipient string) bool {
	return slices.Contains(d.formerClusters(), recipient)
}

// isFormer reports whether a former operator has the private key of a recipient.
func (d *document) isFormer(recipient string) bool {
	return d.isFormerOperator(recipient) || d.isFormerCluster(recipient)
}

func hasKey(recipients []string, recipient string) bool {
	return slices.ContainsFunc(recipients, func(other string) bool { return bareKey(other) == bareKey(recipient) })
}

// replaceClusterKey gives values, which are this file's, a new key for the cluster. The platform keeps its id.
func (d *document) replaceClusterKey(values secrets.Values) error {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return fmt.Errorf("make the cluster's key: %w", err)
	}
	values[platformIDPrefix+d.platformID()] = d.platformID()
	values[formerClusterPrefix+d.cluster] = values[ClusterKey]
	values[ClusterKey] = key.String()
	return nil
}
