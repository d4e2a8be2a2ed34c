package plan

import "strings"

// The recipes for remotes.
const (
	// CryptKey is a generated password or salt that a remote's files are encrypted with.
	CryptKey Recipe = "crypt key"
	// Obscured is another secret in the form in which a remote's configuration holds a password. Anyone can reverse it.
	Obscured Recipe = "obscured"
	// ObscuredKey is the same for a secret that files are encrypted with. Once it is made, its source cannot be set.
	ObscuredKey Recipe = "obscured key"
)

// AsPassword returns s as a remote's configuration holds a login's password. It is named after s, so that it cannot be
// left over from another source.
func (s Secret) AsPassword() Secret {
	return Secret{Name: "obscured/" + s.Name, Recipe: Obscured, From: s.Name}
}

// AsCryptKey returns s as a remote's configuration holds the password or the salt that encrypts its files.
func (s Secret) AsCryptKey() Secret {
	return Secret{Name: "obscured-key/" + s.Name, Recipe: ObscuredKey, From: s.Name}
}

// Given returns the name of the supplied secret that s is, or is an obscured form of. It is "" for what croft
// generates.
func (s Secret) Given() string {
	switch {
	case s.Recipe == Supplied:
		return s.Name
	case (s.Recipe == Obscured || s.Recipe == ObscuredKey) && !strings.Contains(s.From, "/"):
		return s.From
	}
	return ""
}
