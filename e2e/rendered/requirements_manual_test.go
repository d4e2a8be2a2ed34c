package rendered

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheManualWarnsOfWhatNoCodeCanPrevent(t *testing.T) {
	pages := readFolder(t, "../../docs", ".")
	for _, c := range []struct{ page, warning string }{
		{"remotes.md", `SQLite does not belong on`},
		{"remotes.md", `exposes every app's folder`},
		{"security.md", `read pods or jobs.*Flux.*kube-state-metrics`},
	} {
		if !regexp.MustCompile(c.warning).MatchString(strings.Join(strings.Fields(string(pages[c.page])), " ")) {
			t.Errorf("%s has nothing like %q", c.page, c.warning)
		}
	}
}
