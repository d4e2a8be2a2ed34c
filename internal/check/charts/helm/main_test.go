package helm

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newClient returns a client with the pinned helm and an empty cache.
func newClient(t *testing.T) *Client {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs helm")
	}
	dir, err := programs.DefaultDir()
	must(t, err)
	pin := plan.Program{Pin: "helm"}
	result := programs.Cache{Dir: dir}.Obtain(t.Context(), []plan.Program{pin}, nil)[pin]
	must(t, result.Err)
	return &Client{Program: result.Command[0], Cache: t.TempDir()}
}

// nextCheck returns the client of a later croft on the same machine.
func nextCheck(c *Client) *Client {
	return &Client{Program: c.Program, Cache: c.Cache, Logins: c.Logins}
}

type texts = map[string]string

// chartFiles returns a chart whose one ConfigMap is named for it, and shows its version and values.
func chartFiles(name, version string, more texts) texts {
	chart := texts{
		"Chart.yaml": "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n",
		"templates/shown.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\n" +
			"data:\n  version: {{ .Chart.Version }}\n  values: {{ toJson .Values | squote }}\n",
	}
	maps.Copy(chart, more)
	return chart
}

func archiveOf(t *testing.T, chart texts) []byte {
	t.Helper()
	content := files{}
	for name, text := range chart {
		content[name] = []byte(text)
	}
	archive, err := content.pack()
	must(t, err)
	return archive
}

func folderOf(chart texts) Source {
	folder := fstest.MapFS{}
	for name, text := range chart {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Source{Files: folder}
}

func writeFolder(t *testing.T, dir string, content texts) {
	t.Helper()
	for name, text := range content {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func fetch(t *testing.T, c *Client, source Source) *Chart {
	t.Helper()
	chart, err := c.Fetch(t.Context(), source)
	must(t, err)
	return chart
}

func render(t *testing.T, c *Client, source Source, request Request) string {
	t.Helper()
	request.Name = "release"
	manifests, err := c.Render(t.Context(), fetch(t, c, source), request)
	must(t, err)
	return string(manifests)
}

func wantVersion(t *testing.T, c *Client, source Source, version string, stale bool) {
	t.Helper()
	if chart := fetch(t, c, source); chart.Version != version || chart.Stale != stale {
		t.Errorf("%q gave %s (stale: %t), want %s (%t)", source.Version, chart.Version, chart.Stale, version, stale)
	}
}

// wantUnavailable also demands that the reason holds no secret, for which the tests use this word.
func wantUnavailable(t *testing.T, c *Client, source Source, reason string) {
	t.Helper()
	_, err := c.Fetch(t.Context(), source)
	if err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want %q and no secret", err, reason)
	}
}

const secret = "swordfish"

// wantText takes what must be there, and after a "!" what must not.
func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, unwanted := strings.CutPrefix(part, "!"); strings.Contains(text, part) == unwanted {
			t.Errorf("has %q: %t, in\n%s", part, unwanted, text)
		}
	}
}
