package sopsfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
)

// shareDataKey gives one more recipient the data key of a file that has one group of keys.
func shareDataKey(metadata *sops.Metadata, dataKey []byte, recipient string) error {
	key := &sopsage.MasterKey{Recipient: recipient}
	if err := key.Encrypt(dataKey); err != nil {
		return fmt.Errorf("encrypt to %s: %w", recipient, err)
	}
	metadata.KeyGroups = []sops.KeyGroup{append(slices.Clone(metadata.KeyGroups[0]), key)}
	return nil
}

// replaceDataKey encrypts a tree again, comments included, with a new data key that only recipients get. It does not
// compare the tree with its old digest, and nor does Flux.
func replaceDataKey(tree *sops.Tree, oldKey []byte, recipients []string) (dataKey []byte, err error) {
	metadata, dataKey, err := newMetadata(recipients)
	if err != nil {
		return nil, err
	}
	// The library's errors may quote a value.
	if _, err := tree.Decrypt(oldKey, aes.NewCipher()); err != nil {
		return nil, errors.New("a value in it cannot be decrypted")
	}
	digest, err := tree.Encrypt(dataKey, aes.NewCipher())
	if err != nil {
		return nil, errors.New("a value in it cannot be encrypted again")
	}
	tree.Metadata.KeyGroups = metadata.KeyGroups
	return dataKey, sign(&tree.Metadata, dataKey, digest)
}
