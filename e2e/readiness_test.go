package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// breakableApps are well until the file that $BROKEN names exists. The worker and the flapper then exit, the flapper
// only after it has been ready.
const breakableApps = `  worker:
    local: {command: [sh, -c, 'while [ ! -e "$BROKEN" ]; do sleep 0.2; done; exit 1']}
    env: {BROKEN: PATH}
  flapper:
    local: {command: [sh, -c, 'sleep 11; while [ ! -e "$BROKEN" ]; do sleep 0.2; done; exit 1']}
    env: {BROKEN: PATH}
  guarded: {local: {command: [croft-echo, -listen, ((listen))]}, port: 8080, env: {FAIL_WHILE: PATH}}
  open: {local: {command: [croft-echo, -listen, ((listen))]}, port: 8080, login: none, env: {FAIL_WHILE: PATH}}
`

// addBreakableApps returns the path of the file that breaks them.
func addBreakableApps(p *platform) string {
	broken := filepath.Join(p.Dir, "broken")
	p.Edit("", strings.ReplaceAll(breakableApps, "PATH", fmt.Sprintf("%q", broken)))
	return broken
}

var markup = regexp.MustCompile(`(<[^>]*>|\s)+`)

func TestBothPagesShowWhatIsNotReady(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	broken := addBreakableApps(p)
	p.Up()
	awaitPage(p, "home", "Everything is up")
	history := probes(p)

	p.Edit("GREETING: hello", "GREETING: ((secret.UNSET))")
	p.Try("", "up", "--detach")
	must(t, os.WriteFile(broken, nil, 0o644))
	page := awaitPage(p, "network", "checks fail", "notes</span>: unavailable", "worker</span>: failed",
		"flapper</span>: restarting", "guarded</span>: answers 502", "open</span>: answers 502")
	_, routes, _ := strings.Cut(markup.ReplaceAllString(page, " "), " Routes ")
	contains(t, routes, "guarded answers 502", "open answers 502", "notes unavailable")

	now := probes(p)
	for _, name := range []string{"apps/notes", "routes/notes"} {
		if results := now[name]; len(results) == 0 || results[0] != history[name][0] {
			t.Errorf("the history of %s began with %v, and is now %v", name, history[name][0], results)
		}
	}
	if results := now["routes/guarded"]; !results[len(results)-1].Success {
		t.Error("the probe of a route behind the login no longer passes for the login alone")
	}
}

func TestAHealthyStartLogsNoError(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "")
	p.Up()
	awaitPage(p, "cluster", "Everything is up", ">None<")
	if lines := searchLogs(p, `level:in(error, fatal)`); len(lines) > 0 {
		t.Errorf("the logs have %v", lines)
	}
}
