package sopsfile

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
)

// Operators returns the public keys that open the secrets file, sorted.
func (s *Store) Operators() []string { return slices.Clone(s.file.operators) }

// EncryptForOperators returns one armoured age file for each operator, since age does not mix all kinds of key in one.
// It needs no private key.
func (s *Store) EncryptForOperators(plain []byte) ([]byte, error) {
	var files bytes.Buffer
	for _, operator := range s.file.operators {
		if err := encryptFor(operator, &files, plain); err != nil {
			return nil, fmt.Errorf("encrypt for %s: %w", operator, err)
		}
	}
	return files.Bytes(), nil
}

func encryptFor(operator string, w io.Writer, plain []byte) error {
	var err error
	recipients := make([]age.Recipient, 1)
	if isSSH(operator) {
		recipients[0], err = agessh.ParseRecipient(operator)
	} else {
		recipients, err = age.ParseRecipients(strings.NewReader(operator))
	}
	if err != nil {
		return err
	}
	armoured := armor.NewWriter(w)
	encrypted, err := age.Encrypt(armoured, recipients...)
	if err != nil {
		return err
	}
	_, err = encrypted.Write(plain)
	return errors.Join(err, encrypted.Close(), armoured.Close())
}

// DecryptAsOperator opens what [Store.EncryptForOperators] has made, with the user's own key.
func DecryptAsOperator(files []byte) ([]byte, error) {
	ring := findKeys()
	for file := range bytes.SplitAfterSeq(files, []byte(armor.Footer+"\n")) {
		if plain, err := age.Decrypt(armor.NewReader(bytes.NewReader(file)), ring.identities...); err == nil {
			return io.ReadAll(plain)
		}
	}
	return nil, errors.New("it needs an operator's age key, and none of these places has one that opens it:\n  " +
		strings.Join(ring.searched, "\n  "))
}

// Endorse returns, for each of the user's keys, a mark that only that key can make of a secret. Anyone can encrypt
// for an operator, so this is how one knows a secret for their own again. A mark gives away neither key nor secret.
func Endorse(secret string) (marks []string) {
	for _, identity := range findKeys().identities {
		mac := hmac.New(sha256.New, fmt.Append(nil, identity))
		mac.Write([]byte("croft endorses\x00" + secret))
		marks = append(marks, fmt.Sprintf("%x", mac.Sum(nil)))
	}
	return marks
}
