// Package secrets makes the values of a plan's secrets, and keeps them.
package secrets

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/ssh"

	"github.com/croft/croft/internal/plan"
)

const (
	alphabet       = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	tokenLength    = 32
	passwordLength = 20
	minPassword    = 8
	// maxPassword is the most that bcrypt reads.
	maxPassword = 72
)

// generate returns a new value for a recipe that is random, and otherwise "".
func generate(recipe plan.Recipe) string {
	switch recipe {
	case plan.Password:
		return random(passwordLength)
	case plan.Random, plan.Token, plan.CryptKey:
		return random(tokenLength)
	case plan.SSHKey:
		_, key, _ := ed25519.GenerateKey(nil)           // never fails
		block, _ := ssh.MarshalPrivateKey(key, "croft") // nor does this, for such a key
		return string(pem.EncodeToMemory(block))
	default:
		return ""
	}
}

func random(length int) string {
	value := make([]byte, 0, length)
	for len(value) < length {
		var b [1]byte
		_, _ = rand.Read(b[:]) // never fails
		// Drawing again keeps every character equally likely.
		if i := int(b[0] % 64); i < len(alphabet) {
			value = append(value, alphabet[i])
		}
	}
	return string(value)
}

// validate says why value cannot be a secret's. The error never holds the value.
func validate(secret plan.Secret, value string) error {
	switch {
	case IsDerived(secret):
		return fmt.Errorf("it is derived from %s; set that instead", secret.From)
	case secret.Recipe == plan.PrivateKey || secret.Recipe == plan.Authority:
		return errors.New("croft makes the CA for the platform's domain; " +
			"for other certificates, see certificates in croft.yaml")
	case value == "":
		return errors.New("the value is empty")
	case len(value) > maxSize:
		return errTooLong
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return errNotText
	case secret.Recipe == plan.Password && !isPassword(value):
		return fmt.Errorf("a password is one line of %d to %d bytes", minPassword, maxPassword)
	case secret.Recipe == plan.Token && (len(value) != tokenLength || strings.Trim(value, alphabet) != ""):
		return fmt.Errorf("it must be exactly %d letters and digits", tokenLength)
	case secret.Recipe == plan.SSHKey:
		if _, err := ssh.ParsePrivateKey([]byte(value)); err != nil {
			return errors.New("it must be an SSH private key with no passphrase")
		}
	}
	return nil
}

func isPassword(value string) bool {
	return len(value) >= minPassword && len(value) <= maxPassword && !strings.ContainsAny(value, "\r\n")
}
