// Package infisical keeps secrets in an Infisical project, and describes how its operator reads them back.
package infisical

import (
	"encoding/base64"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// A StoredSecret is one copy of a secret in the project.
type StoredSecret struct {
	Folder, Key string
	Secret      plan.Secret
}

// Key returns the name that a secret is filed under. A supplied one keeps its own.
func Key(secret plan.Secret) string {
	if secret.Recipe == plan.Supplied {
		return secret.Name
	}
	return strings.ToUpper(strings.NewReplacer("-", "_", "/", "_", ".", "_").Replace(secret.Name))
}

// encodedPrefix marks a value that is filed in base64.
const encodedPrefix = "croft-base64:"

// Encode returns a value as it has to be filed to come back whole. Infisical trims values, except for one final
// newline, and expands ${NAME} in them.
func Encode(value string) string {
	line := strings.TrimSuffix(value, "\n")
	survivesTrimming := strings.Trim(strings.TrimSpace(line), "\ufeff") == line
	if survivesTrimming && !strings.Contains(value, "${") && !strings.HasPrefix(value, encodedPrefix) {
		return value
	}
	return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(value))
}
