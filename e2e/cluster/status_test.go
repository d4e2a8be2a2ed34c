//go:build full

package cluster

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

//go:embed testdata/broken.yaml
var brokenApps string

func TestFullStatusShowsEveryComponentReady(t *testing.T) {
	p := shared(t)
	var output string
	eventually(t, "a healthy status", func(ctx context.Context) (err error) {
		output, err = p.run(ctx, "", p.croft, "status", "--json")
		return err
	})
	var status struct {
		Version    int
		Components []struct{ Name, State, URL string }
	}
	must(t, json.Unmarshal([]byte(output), &status))
	got := map[string]string{}
	for _, c := range status.Components {
		got[c.Name] = c.State + " " + c.URL
	}
	for name, want := range map[string]string{
		"reader": "ready https://reader.in.example.com", "site": "ready https://www.example.com", "postgres": "ready ",
	} {
		if got[name] != want || status.Version != 1 {
			t.Errorf("version %d shows %s as %q, want %q", status.Version, name, got[name], want)
		}
	}
}

func TestFullLogsComeFromThePodsAndCanBeFollowed(t *testing.T) {
	p, ctx := shared(t), t.Context()
	must(t, p.try(ctx, "logs", "reader", "-n", "-1").shows(0, "Starting HTTP server"))
	if o := p.try(ctx, "logs", "-n", "7"); strings.Count(o.output, "\n") != 7 || strings.Count(o.output, " | ") < 7 {
		t.Errorf("the last seven lines of all are:\n%s", o.output)
	}
	must(t, p.try(ctx, "logs", "raeder").shows(2, `did you mean "reader"`))

	followed := make(chan error, 1)
	go func() { followed <- p.watch(ctx, "printed later", "logs", "inner", "--follow", "-n", "0") }()
	eventually(t, "a new line being followed", func(ctx context.Context) error {
		select {
		case err := <-followed:
			must(t, err)
			return nil
		default:
			_, err := p.Exec(ctx, "inner", "deployment/inner", "sh", "-c", "echo printed later >/proc/1/fd/1")
			return errors.Join(err, errors.New("not yet"))
		}
	})
}

func TestFullStatusAndBootstrapNameTheUsualCauses(t *testing.T) {
	p, ctx := shared(t), t.Context()
	must(t, p.publishEcho(ctx, "private/echo:2.0"))
	must(t, p.write(croftYAML+brokenApps))
	must(t, p.try(ctx, "status").shows(1, "the tree is stale"))
	must(t, p.runAll(ctx, []string{p.croft, "render"}))
	must(t, p.try(ctx, "status").shows(1, "not committed"))
	must(t, p.runAll(ctx, []string{"git", "add", "."}, []string{"git", "commit", "--message", "Add broken apps"}))
	must(t, p.try(ctx, "status").shows(1, "is not pushed"))
	must(t, p.try(ctx, "bootstrap").shows(1, "push, or pull"))
	must(t, p.runAll(ctx, []string{"git", "push", "origin", "main"}))

	must(t, p.try(ctx, "bootstrap", "--patience=20s").shows(1, "the platform is not ready", "unpulled: the image"))
	causes := map[string]string{
		"unpulled":   "the image lab.test/absent:1.0 cannot be pulled",
		"locked-out": "the image registry.example.com/private/echo:2.0 cannot be pulled",
		"greedy":     "killed for using more than its 32Mi of memory",
		"rooted":     "refused because it would run as root",
		"unbound":    "its volume unbound-data is not bound",
		"crasher":    "it keeps exiting, last with status 3",
	}
	eventually(t, "each cause in the status", func(ctx context.Context) error {
		o, errs := p.try(ctx, "status"), []error(nil)
		lines := map[string]string{}
		for line := range strings.Lines(o.output) {
			name, _, _ := strings.Cut(line, " ")
			lines[name] = line
		}
		for name, cause := range causes {
			if !strings.Contains(lines[name], " failed ") || !strings.Contains(lines[name], cause) {
				errs = append(errs, fmt.Errorf("want %q in: %s", cause, lines[name]))
			}
		}
		return errors.Join(append(errs, o.shows(1))...)
	})
	must(t, p.try(ctx, "logs", "crasher").shows(0, "the frobnicator is missing"))
	must(t, p.try(ctx, "run", "chores", "sweep").shows(1, "the broom is missing", "chores.sweep has failed"))
	t.Run("the home page names each broken app", p.checkBrokenAppsShow)
	t.Run("every query returns data", p.checkQueries)

	must(t, p.change(ctx, croftYAML))
	eventually(t, "a healthy status again", func(ctx context.Context) error { return p.try(ctx, "status").shows(0) })
}
