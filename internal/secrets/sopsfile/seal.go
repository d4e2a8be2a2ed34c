package sopsfile

import (
	"errors"
	"fmt"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/stores"
)

// secretFields is all that may be encrypted in a manifest: Flux reads the kind and the name before it decrypts.
const secretFields = "^(data|stringData)$"

// Seal encrypts the data and stringData of one Secret manifest to Recipients, which needs no private key. The rest
// stays readable and in order. No two results are alike.
func (s *Store) Seal(manifest []byte) ([]byte, error) {
	documents, err := yamlStore.LoadPlainFile(manifest)
	// The parser's errors quote the input.
	if err != nil || len(documents) != 1 || lookup(documents[0], "kind") != "Secret" {
		return nil, errors.New("seal Secret: the manifest is not one YAML document of kind Secret")
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := lookup(documents[0], field).(sops.TreeBranch)
		for _, entry := range entries {
			// An unquoted 0123 would reach the cluster as the number 83.
			if _, isText := entry.Value.(string); !isText && !isComment(entry) {
				return nil, fmt.Errorf("seal Secret: %s.%v is not text", field, entry.Key)
			}
		}
	}
	metadata, dataKey, err := newMetadata(s.Recipients())
	if err != nil {
		return nil, err
	}
	metadata.EncryptedRegex = secretFields
	tree := sops.Tree{Metadata: metadata, Branches: documents}
	digest, err := tree.Encrypt(dataKey, aes.NewCipher())
	if err != nil {
		return nil, errors.New("seal Secret: the manifest has a key that is not text, or a number out of range")
	}
	if err := sign(&tree.Metadata, dataKey, digest); err != nil {
		return nil, fmt.Errorf("seal Secret: %w", err)
	}
	documents, err = stores.SerializeMetadata(tree, stores.MetadataOpts{Flatten: stores.MetadataFlattenNone})
	if err != nil {
		return nil, fmt.Errorf("seal Secret: %w", err)
	}
	for i, item := range documents[0] {
		if item.Key == stores.SopsMetadataKey {
			documents[0][i].Value = asMaps(item.Value)
		}
	}
	return yamlStore.EmitPlainFile(documents)
}

// asMaps turns branches into maps. SOPS encodes a map in one go, where it starts an encoder and a parser for each key
// and value of a branch.
func asMaps(value any) any {
	switch value := value.(type) {
	case sops.TreeBranch:
		fields := map[any]any{}
		for _, item := range value {
			fields[item.Key] = asMaps(item.Value)
		}
		return fields
	case []any:
		for i, item := range value {
			value[i] = asMaps(item)
		}
	}
	return value
}
