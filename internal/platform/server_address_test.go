package platform

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/internal/spec"
)

func TestAServerSharesAnAddressOnlyIfItsSecretsAreOne(t *testing.T) {
	const source = `version: 1
name: box
domain: example.com
nodes:
  mini: {mesh: ((secret.MESH)), public: 203.0.113.10, bind: ((secret.BIND))}
ingress: {private: [192.168.1.0/24]}
auth: {provider: dex}
users:
  admin: {email: admin@example.com, groups: [administrators]}
`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, spec.FileName), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := spec.Load(dir, CheckServer)
	if err != nil {
		t.Fatal(err)
	}
	for bind, want := range map[string]string{"192.168.1.10": "", "192.168.1.11": "ingress.private"} {
		disclosed, err := Disclosed(s, map[string]string{"MESH": "192.168.1.10", "BIND": bind})
		if err != nil {
			t.Fatal(err)
		}
		var refused string
		CheckServer(disclosed, func(at spec.Path, _ string) { refused += strings.Join(at, ".") })
		if refused != want {
			t.Errorf("with the bind %s, %q is refused, want %q", bind, refused, want)
		}
	}
}
