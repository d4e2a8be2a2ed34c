package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualWarnsOfWhatNoCodeCanPrevent(t *testing.T) {
	for _, c := range []struct{ page, warning string }{
		{"remotes.md", `SQLite does not belong on`},
		{"remotes.md", `exposes every app's folder`},
		{"reaching.md", `routers make outsiders look private`},
		{"security.md", `read pods or jobs.*Flux.*kube-state-metrics`},
	} {
		page, err := os.ReadFile(filepath.Join(checkout, "docs", c.page))
		must(t, err)
		if !regexp.MustCompile(c.warning).MatchString(strings.Join(strings.Fields(string(page)), " ")) {
			t.Errorf("%s has nothing like %q", c.page, c.warning)
		}
	}
}
