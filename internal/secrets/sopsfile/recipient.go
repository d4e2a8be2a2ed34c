package sopsfile

import (
	"errors"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
)

// ErrPrivateKey is the answer to a private key that was given in place of a recipient.
var ErrPrivateKey = errors.New("that is a private key, which must stay with its owner; " +
	"have them make a new one, and send you only the recipient that croft operators key prints")

// LooksPrivate reports whether text may hold a private key, and so must not be repeated.
func LooksPrivate(text string) bool {
	text = strings.ToUpper(text)
	return strings.Contains(text, "AGE-SECRET-KEY") || strings.Contains(text, "AGE-PLUGIN-") ||
		strings.Contains(text, "PRIVATE KEY")
}

// parseRecipient checks a public key that a user typed. Its error never holds the text, which may be a secret.
func parseRecipient(text string) (string, error) {
	if LooksPrivate(text) {
		return "", ErrPrivateKey
	}
	text = strings.TrimSpace(text)
	_, classicErr := age.ParseX25519Recipient(text)
	_, hybridErr := age.ParseHybridRecipient(text)
	_, sshErr := agessh.ParseRecipient(text)
	if isKey := classicErr == nil || hybridErr == nil || sshErr == nil && isSSH(text); !isKey {
		return "", errors.New("that is not an age recipient, or it has a typing mistake; " +
			"a recipient starts with age1, and croft operators key prints it on its owner's machine")
	}
	return bareKey(text), nil
}

func isSSH(recipient string) bool { return strings.HasPrefix(recipient, "ssh-") }

// bareKey returns a recipient without the comment that may follow an SSH key, so that two spellings compare equal.
func bareKey(recipient string) string {
	words := strings.Fields(recipient)
	return strings.Join(words[:min(len(words), 2)], " ")
}

// OwnRecipient returns the public half of the user's age key. If there is no key it makes one, anywhere but in the
// folder repository, which may be "", and returns its path too.
func OwnRecipient(repository string) (recipient, keyPath string, err error) {
	recipients, keyPath, err := soleOperator(repository)
	if err != nil {
		return "", "", err
	}
	return recipients[0], keyPath, nil
}
