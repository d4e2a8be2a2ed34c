package spec

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// refuseReferences stands for a higher layer that can resolve nothing.
func refuseReferences(s *Spec, report func(Path, string)) {
	for at, text := range s.Texts() {
		for _, reference := range text.References() {
			report(at, "(("+string(reference)+")): unresolved")
		}
	}
}

func TestChecksReportWithTheRest(t *testing.T) {
	got := report(t, head+`apps:
  a:
    image: a:1
    port: none
    calls: [b, c]
    files:
      conf: |
        first
        key = ((secret.KEY))
`, refuseReferences, func(s *Spec, report func(Path, string)) {
		report(Path{"apps", "a", "calls", "1"}, "in a list")
		report(Path{"apps", "a", "node"}, "defaults to "+s.Apps["a"].Node)
		report(Path{"components", "gatus"}, "nowhere\nin the file")
		report(Path{"apps", "a", "port"}, "at a failed value")
		report(Path{"apps", "a", "port", "name"}, "under a failed value")
	})
	want := `croft.yaml:1:1: components.gatus: nowhere
croft.yaml:1:1: components.gatus: in the file
croft.yaml:6:3: apps.a.node: defaults to core
croft.yaml:8:5: apps.a.port: expected a whole number from 1 to 65535
croft.yaml:9:16: apps.a.calls[1]: in a list
croft.yaml:13:15: apps.a.files.conf: ((secret.KEY)): unresolved`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFindingsThatFollowFromAProblemAreDropped(t *testing.T) {
	for _, test := range []struct {
		mistake, reference string
		dropped            bool
	}{
		{"port: 80a", "listen", true},
		{"prot: 80", "url", true},
		{"database: yes", "database.url", true},
		{"databse: true", "database.url", true},
		{"volumes: [data]", "volumes.data", true},
		{"port: 80, login: odic", "oidc.issuer", true},
		{"port: 80a", "apps.a.url", true},
		{"env: [A=((random.A))]", "apps.a.random.A", true},
		{"port: 80a", "database.url", false},
		{"database: yes", "apps.a.url", false},
	} {
		text := head + "apps: {a: {image: a:1, args: [((" + test.reference + "))], " + test.mistake + "}}"
		got := report(t, text, refuseReferences)
		if dropped := !strings.Contains(got, "unresolved"); dropped != test.dropped {
			t.Errorf("((%s)) after %s gives:\n%s", test.reference, test.mistake, got)
		}
	}
}
