package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheTrustCommandNamesTheDatabaseThatChromeUses(t *testing.T) {
	const current, former = ".local/share/pki/nssdb", ".pki/nssdb"
	for _, test := range []struct {
		folders        []string
		dataHome, want string
	}{
		{nil, "", "mkdir -p ~/" + current + " && certutil -d sql:~/" + current + " -A"},
		{[]string{current, ".pki"}, "", "certutil -d sql:~/" + current + " -A"},
		{[]string{current, former}, "~/data", "certutil -d sql:~/" + former + " -A"},
		{[]string{current, "data/pki/nssdb"}, "~/data", "certutil -d sql:~/data/pki/nssdb -A"},
	} {
		home := t.TempDir()
		expand := strings.NewReplacer("~", home).Replace
		t.Setenv("HOME", home)
		t.Setenv("XDG_DATA_HOME", expand(test.dataHome))
		for _, folder := range test.folders {
			if err := os.MkdirAll(filepath.Join(home, folder), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		if got := chromeTrustCommand("/state/ca.crt"); !strings.HasPrefix(got, expand(test.want)) {
			t.Errorf("with %v: got %q, want %q", test.folders, got, test.want)
		}
	}
}
