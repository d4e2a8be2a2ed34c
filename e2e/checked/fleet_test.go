package checked

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

// fleet writes a repository with so many apps, ten to a namespace. Its folders named APP and TEAM are repeated for
// each.
func fleet(tb testing.TB, apps int) string {
	tb.Helper()
	template, err := txtar.ParseFile("testdata/fleet.txtar")
	must(tb, err)
	files := map[string]string{}
	for i := range apps {
		names := strings.NewReplacer("APP", fmt.Sprint("app", i), "TEAM", fmt.Sprint("team", i/10))
		for _, file := range template.Files {
			name := names.Replace(file.Name)
			if files[name] == "" {
				files[name] = names.Replace(string(file.Data))
			} else if name == names.Replace("apps/TEAM/kustomization.yaml") {
				files[name] += names.Replace("  - APP/ks.yaml\n")
			}
		}
	}
	dir, archive := tb.TempDir(), new(txtar.Archive)
	for name, content := range files {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(content)})
	}
	must(tb, txtar.Write(archive, dir))
	return dir
}

func buildCroft(b *testing.B) string {
	b.Helper()
	croft := filepath.Join(b.TempDir(), "croft")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", croft, "../../cmd/croft")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	must(b, build.Run())
	return croft
}

// timed runs a command, which may exit 1, and returns its time on the clock and on the processor.
func timed(b *testing.B, cmd *exec.Cmd) (wall, processor time.Duration) {
	b.Helper()
	start := time.Now()
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != 1 {
		b.Fatal(err)
	}
	return time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// BenchmarkAgainstFlux compares all of croft check with one flux build for each Kustomization. The target is a quarter.
// It is unfair to croft where flux can build only some of them.
func BenchmarkAgainstFlux(b *testing.B) {
	croft, flux, dirs := buildCroft(b), obtain(b, "flux"), repositories(b)
	dirs["fleet"] = fleet(b, 100)
	for name, dir := range dirs {
		b.Run(name, func(b *testing.B) {
			var wall, ours, theirs time.Duration
			kustomizations := buildable(b, dir)
			for b.Loop() {
				elapsed, worked := timed(b, exec.CommandContext(b.Context(), croft, "check", dir))
				wall, ours = wall+elapsed, ours+worked
				for _, k := range kustomizations {
					_, worked := timed(b, fluxBuild(b, flux, k))
					theirs += worked
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(kustomizations)), "builds")
			b.ReportMetric(wall.Seconds()/float64(b.N), "s")
			b.ReportMetric(ours.Seconds()/float64(b.N), "cpu-s")
			b.ReportMetric(float64(ours)/float64(theirs), "cpu-ratio")
		})
	}
}

// BenchmarkScale compares 100 apps with 1000. The targets are about 2 s, and at most 12 times as long.
func BenchmarkScale(b *testing.B) {
	croft, dirs := buildCroft(b), []string{fleet(b, 100), fleet(b, 1000)}
	var wall, processor [2]time.Duration
	for b.Loop() {
		for i, dir := range dirs {
			cmd := exec.CommandContext(b.Context(), croft, "check", dir, "--fail-on", "warning")
			elapsed, worked := timed(b, cmd)
			wall[i] += elapsed
			processor[i] += worked
			if !cmd.ProcessState.Success() {
				b.Fatal("the fleet has findings")
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(wall[0].Seconds()/float64(b.N), "s/100")
	b.ReportMetric(wall[1].Seconds()/float64(b.N), "s/1000")
	b.ReportMetric(float64(wall[1])/float64(wall[0]), "ratio")
	b.ReportMetric(float64(processor[1])/float64(processor[0]), "cpu-ratio")
}
