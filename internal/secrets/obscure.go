package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"

	"github.com/croft/croft/internal/plan"
)

// obscuringKey is the same in every rclone, and so hides nothing.
const obscuringKey = "\x9c\x93\x5b\x48\x73\x0a\x55\x4d\x6b\xfd\x7c\x63\xc8\x86\xa9\x2b" +
	"\xd3\x90\x19\x8e\xb8\x12\x8a\xfb\xf4\xde\x16\x2b\x8b\x95\xf6\x38"

func isObscured(secret plan.Secret) bool {
	return secret.Recipe == plan.Obscured || secret.Recipe == plan.ObscuredKey
}

// obscure does what "rclone obscure" does: AES-CTR after a random IV, in base64.
func obscure(value string) string {
	data := append(make([]byte, aes.BlockSize), value...)
	_, _ = rand.Read(data[:aes.BlockSize]) // never fails
	toggle(data)
	return base64.RawURLEncoding.EncodeToString(data)
}

// reveal undoes obscure. It returns "" for what is not obscured.
func reveal(obscured string) string {
	data, err := base64.RawURLEncoding.DecodeString(obscured)
	if err != nil || len(data) < aes.BlockSize {
		return ""
	}
	toggle(data)
	return string(data[aes.BlockSize:])
}

// toggle encrypts or decrypts, in place, what follows the IV.
func toggle(data []byte) {
	block, _ := aes.NewCipher([]byte(obscuringKey)) // the key has a valid length
	cipher.NewCTR(block, data[:aes.BlockSize]).XORKeyStream(data[aes.BlockSize:], data[aes.BlockSize:])
}
