package backups

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/crypto/poly1305" //nolint:staticcheck // restic's format has it
	"golang.org/x/crypto/scrypt"
)

// A keyFile holds a restic repository's master key, sealed with a password.
type keyFile struct {
	KDF        string
	N, R, P    int
	Salt, Data []byte
}

// WeakenKey makes restic quick to open a target's repository.
func WeakenKey(t *testing.T, target Target) {
	t.Helper()
	run{target, t}.weakenKey()
}

// weakenKey seals the repository's key again, with the same password and next to no stretching. restic would otherwise
// spend half a second on it in each of some hundred runs, and has no setting for that.
func (r run) weakenKey() {
	r.t.Helper()
	key := keyFile{KDF: "scrypt", N: 128, R: 1, P: 1, Salt: make([]byte, 64)}
	rand.Read(key.Salt)
	derived, err := scrypt.Key([]byte(r.shell(`printf %s "$RESTIC_PASSWORD"`)), key.Salt, key.N, key.R, key.P, 64)
	r.must(err)
	key.Data = r.seal([]byte(r.shell("restic cat masterkey")), derived[:32], derived[32:48], derived[48:])
	text, err := json.Marshal(key)
	r.must(err)

	old, err := filepath.Glob(filepath.Join(r.Repository, "keys", "*"))
	r.must(err)
	r.must(os.WriteFile(filepath.Join(r.Repository, "keys", fmt.Sprintf("%x", sha256.Sum256(text))), text, 0o644))
	for _, name := range old {
		r.must(os.Remove(name))
	}
}

// seal returns a nonce, the text under AES-CTR, and its Poly1305-AES tag.
func (r run) seal(text, cipherKey, maskKey, multiplier []byte) []byte {
	r.t.Helper()
	nonce, sealed := make([]byte, aes.BlockSize), make([]byte, len(text))
	rand.Read(nonce)
	block, err := aes.NewCipher(cipherKey)
	r.must(err)
	cipher.NewCTR(block, nonce).XORKeyStream(sealed, text)

	var oneTimeKey [32]byte
	var tag [poly1305.TagSize]byte
	block, err = aes.NewCipher(maskKey)
	r.must(err)
	block.Encrypt(oneTimeKey[copy(oneTimeKey[:], multiplier):], nonce)
	poly1305.Sum(&tag, sealed, &oneTimeKey)
	return slices.Concat(nonce, sealed, tag[:])
}
