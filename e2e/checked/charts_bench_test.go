package checked

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

// BenchmarkAgainstHelm compares all of croft check --charts, with a warm cache and with its helms, to helm template on
// each release. The target is 1.2 times the processor time.
func BenchmarkAgainstHelm(b *testing.B) {
	const releases = 50
	croft, helm, dir := buildCroft(b), obtain(b, "helm"), b.TempDir()
	command := func(program string, arguments ...string) *exec.Cmd {
		cmd := exec.CommandContext(b.Context(), program, arguments...)
		cmd.Dir = dir
		if program == helm {
			cmd.Env = []string{"HOME=" + dir, "KUBECONFIG=" + os.DevNull}
		}
		return cmd
	}
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(dir, "served"))))
	defer server.Close()

	archive, err := txtar.ParseFile("testdata/releases.txtar")
	must(b, err)
	var files []txtar.File
	for _, file := range archive.Files {
		copies := 1
		if strings.Contains(file.Name, "APP") {
			copies = releases
		}
		for i := range copies {
			names := strings.NewReplacer("APP", fmt.Sprint("app", i), "SERVER", server.URL)
			name, text := names.Replace(file.Name), names.Replace(string(file.Data))
			files = append(files, txtar.File{Name: name, Data: []byte(text)})
		}
	}
	must(b, txtar.Write(&txtar.Archive{Files: files}, dir))
	must(b, command(helm, "package", "web", "--destination", "served").Run())
	must(b, command(helm, "repo", "index", "served").Run())

	// The first check fills the cache.
	output, err := command(croft, "check", "--charts", "--format", "json", "fleet").Output()
	var report struct{ Objects int }
	if err != nil || json.Unmarshal(output, &report) != nil || report.Objects < 5*releases {
		b.Fatalf("not every release was rendered and found good: %v\n%s", err, output)
	}
	server.Close()

	var ours, theirs time.Duration
	for b.Loop() {
		_, worked := timed(b, command(croft, "check", "--charts", "fleet"))
		ours += worked
		for i := range releases {
			name := fmt.Sprint("app", i)
			template := command(helm, "template", name, "served/web-1.0.0.tgz", "--values", "values/"+name+".yaml")
			_, worked := timed(b, template)
			theirs += worked
			if !template.ProcessState.Success() {
				b.Fatal("helm refused", name)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(float64(ours)/float64(theirs), "cpu-ratio")
}
