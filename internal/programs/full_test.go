//go:build full

package programs

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
)

func TestFullPinnedProgramsRun(t *testing.T) {
	dir, err := DefaultDir()
	must(t, err)
	var wanted []plan.Program
	for name, p := range builtin() {
		if !p.ImageOnly {
			wanted = append(wanted, plan.Program{Pin: name})
		}
	}
	for program, result := range (Cache{Dir: dir}).Obtain(t.Context(), wanted, nil) {
		t.Run(program.Pin, func(t *testing.T) {
			must(t, result.Err)
			var version string
			if source := builtin()[program.Pin].Go; source != nil {
				_, version, _ = strings.Cut(source.Stamp, "=")
			}
			switch program.Pin {
			case "gatus":
				// Gatus takes no arguments, and gets as far as looking for its configuration.
				out, _ := exec.Command(result.Command[0]).CombinedOutput()
				if !strings.Contains(string(out), "configuration") {
					t.Errorf("printed %q, want a word about its configuration", out)
				}
			case "dex", "helm", "kube-state-metrics", "restic", "traefik":
				wantOutput(t, result, version, "version")
			default:
				wantOutput(t, result, version, "--version")
			}
		})
	}
}

func TestFullWheelFailures(t *testing.T) {
	requirement := strings.Fields(builtin()["copyparty"].Conda.requirements)[0]
	wheel := strings.Replace(requirement, "==", "-", 1) + "-py3-none-any.whl"
	changed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// This page is both the index and the wheel that it lists.
		w.Header().Set("Content-Type", "text/html")
		_, _ = w.Write([]byte(`<a href="/` + wheel + `">` + wheel + `</a>`))
	}))
	defer changed.Close()

	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	for _, name := range []string{"PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL"} {
		t.Setenv(name, "")
	}
	cache, program := Cache{Dir: filepath.Join(t.TempDir(), "a cache")}, plan.Program{Pin: "copyparty"}
	for index, want := range map[string]string{
		closedPort(t): "cannot reach PyPI",
		changed.URL:   "checksum mismatch: PyPI",
	} {
		t.Setenv("PIP_INDEX_URL", index)
		wantFailure(t, cache.Obtain(t.Context(), []plan.Program{program}, nil)[program], want, "PIP_INDEX_URL")
	}
}
