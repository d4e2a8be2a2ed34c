package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// fleetWithCharts takes the chart from each kind of repository at the address %[1]s, each time with a mistake.
const fleetWithCharts = `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: plain, namespace: default}
spec: {interval: 1h, url: "http://%[1]s"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: registry, namespace: default}
spec: {interval: 1h, type: oci, url: "oci://%[1]s"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: web, namespace: default}
spec: {interval: 1h, url: "oci://%[1]s/web", ref: {tag: 1.0.0}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: one, namespace: default}
spec:
  interval: 1h
  chart: {spec: {chart: web, version: 1.0.0, sourceRef: {kind: HelmRepository, name: plain}}}
  values: {port: eighty}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: two, namespace: default}
spec:
  interval: 1h
  chart: {spec: {chart: web, version: 1.0.0, sourceRef: {kind: HelmRepository, name: registry}}}
  values: {port: 80, type: Balanced}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: three, namespace: default}
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: web}
  values: {port: 0}
`

func packWebChart(t *testing.T) []byte {
	t.Helper()
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	entries := tar.NewWriter(compressed)
	for file, text := range map[string]string{
		"Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
		"values.schema.json": `{"properties": {"port": {"type": "integer"}}}`,
		"templates/service.yaml": `apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}}
spec:
  type: {{ .Values.type | default "ClusterIP" }}
  ports: [{port: {{ .Values.port | default "" | required "port must be set" }}}]
`,
	} {
		must(t, entries.WriteHeader(&tar.Header{Name: "web/" + file, Mode: 0o644, Size: int64(len(text))}))
		_, err := io.WriteString(entries, text)
		must(t, err)
	}
	must(t, entries.Close())
	must(t, compressed.Close())
	return archive.Bytes()
}

// serveWebChart starts one server that is both an HTTP repository and a registry under a folder, and counts its
// requests.
func serveWebChart(t *testing.T, folder string) (*httptest.Server, *atomic.Int32) {
	t.Helper()
	archive, requests, routes := packWebChart(t), new(atomic.Int32), http.NewServeMux()
	routes.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	routes.HandleFunc(folder+"/index.yaml", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "apiVersion: v1\nentries:\n  web:\n  - name: web\n    version: 1.0.0\n    digest: %x\n"+
			"    urls: [web-1.0.0.tgz]\n", sha256.Sum256(archive))
	})
	routes.HandleFunc(folder+"/web-1.0.0.tgz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		static.NewLayer(archive, "application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
	must(t, err)
	tag, err := name.ParseReference(server.Listener.Addr().String() + folder + "/web:1.0.0")
	must(t, err)
	must(t, remote.Write(tag, image))
	requests.Store(0)
	return server, requests
}

func TestCheckRendersCharts(t *testing.T) {
	t.Parallel()
	pin := plan.Program{Pin: "helm"}
	must(t, programs.Cache{Dir: workspace.Cache}.Obtain(t.Context(), []plan.Program{pin}, nil)[pin].Err)
	// The cache is shared with other runs, and knows nothing of a new address.
	fleet, folder := t.TempDir(), "/"+strings.ToLower(rand.Text())
	server, requests := serveWebChart(t, folder)
	must(t, os.MkdirAll(filepath.Join(fleet, "clusters/live"), 0o700))
	text := fmt.Appendf(nil, fleetWithCharts, server.Listener.Addr().String()+folder)
	must(t, os.WriteFile(filepath.Join(fleet, "clusters/live/all.yaml"), text, 0o600))

	run := func(wantedCode int, flags ...string) (findings, skipped string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), workspace.Binary("croft"),
			append([]string{"check", fleet, "--format=json"}, flags...)...)
		cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir(), "CROFT_CACHE=" + workspace.Cache}, t.Output()
		out, err := cmd.Output()
		if cmd.ProcessState.ExitCode() != wantedCode {
			t.Fatalf("croft check %v: %v, want exit status %d\n%s", flags, err, wantedCode, out)
		}
		var report struct {
			Findings []struct {
				Line int
				Rule string
			}
			Skipped []struct{ Subject, Reason string }
		}
		must(t, json.Unmarshal(out, &report))
		return fmt.Sprint(report.Findings), fmt.Sprint(report.Skipped)
	}

	_, skipped := run(0)
	contains(t, skipped, "HelmRelease default/one charts are not rendered")
	if requests.Load() > 0 {
		t.Error("a request was made without --charts")
	}

	const mistakes = "[{22 chart-refused} {30 schema-invalid} {38 chart-refused}]"
	cold, skipped := run(1, "--charts")
	must(t, differs(mistakes, cold))
	if strings.Contains(skipped, "not rendered") || requests.Swap(0) == 0 {
		t.Errorf("the charts were not fetched and rendered: %s", skipped)
	}

	warm, _ := run(1, "--charts")
	must(t, differs(mistakes, warm))
	if requests.Load() > 0 {
		t.Error("an exact version was asked for again")
	}

	server.Close()
	cached, _ := run(1, "--charts")
	must(t, differs(mistakes, cached))

	text = bytes.ReplaceAll(text, []byte("1.0.0"), []byte("1.1.0"))
	must(t, os.WriteFile(filepath.Join(fleet, "clusters/live/all.yaml"), text, 0o600))
	_, skipped = run(0, "--charts")
	for _, release := range []string{"one", "two", "three"} {
		contains(t, skipped, "HelmRelease default/"+release+" its chart is not rendered: ")
	}
}
