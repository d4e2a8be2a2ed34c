//go:build linux && full

package images

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/e2e/testbed"
)

func TestFullAVolumeFollowsItsAppFromUserToUser(t *testing.T) {
	t.Parallel()
	for name, newMachine := range map[string]func(testing.TB) *machine{"root": rootsMachine, "user": usersMachine} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPlatform(t, newMachine(t), "bare")
			const asProcess = "local: {command: [croft-echo, -listen, ((listen))]}"
			p.addApps("  notes: {image: REGISTRY/echo:1.0, port: 8080, volumes: {data: {path: /data}}, user: root}\n")
			owners := func() string {
				return p.shell("notes", "cd /data; stat -c %u . caf* caf*/private | xargs")
			}
			p.upAll()
			// The name is not UTF-8. As many images do, the app gives away only the volume's top.
			p.shell("notes", `cd /data; mkdir -m 700 "$(printf 'caf\351')"; cd caf*; echo kept >private; chown 5 /data`)
			p.killAndAwait("notes", p.Component("notes").PID)
			must(t, differs("5 0 0\n", owners()))

			p.Edit("user: root", "user: 5")
			p.upAll()
			must(t, differs("5 5 5\n", owners()))
			p.Edit("user: 5", "user: 70000")
			p.upAll()
			must(t, differs("70000 70000 70000\n", owners()))

			p.Edit("user: 70000", asProcess)
			p.upAll()
			private := filepath.Join(p.volume("notes", "data"), "caf\xe9", "private")
			must(t, differs("kept\n", p.Croft("exec", "notes", "cat", private)))
			p.Edit(asProcess, "user: 1000")
			p.upAll()
			must(t, differs("1000 1000 1000\n", owners()))

			ids := filepath.Join(p.State, "croft-ids.json")
			must(t, os.Rename(ids, ids+".lost"))
			p.upOutput()
			p.expectState("notes", "unavailable", "croft-ids.json")
			must(t, os.Rename(ids+".lost", ids))
			p.upAll()
			must(t, differs("1000 1000 1000\n", owners()))
		})
	}
}

func TestFullContainersWithOddHabitsRunAndOutliveTheEngine(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, rootsMachine(t), "bare")
	p.addApps(`  named: {image: REGISTRY/echo:1.0, port: 8080, command: [croft-echo, -listen, "named:8080"]}
  caller:
    image: REGISTRY/echo:1.0
    port: 80
    args: [-listen, ((listen))]
    calls: [named]
    env: {NAMED: ((apps.named.port))}
`)
	p.registry.push(t, "sparse:1.0", newImage(t, echoLayer, v1.Config{
		Entrypoint: []string{"sh", "-c", "touch here && exec croft-echo -listen :8080"},
		User:       "ghost",
		WorkingDir: "/in/no/layer",
		Volumes:    map[string]struct{}{"/var/lib/sparse": {}, "/data/inner": {}},
	}))
	p.addApps(`  ghost: {image: REGISTRY/sparse:1.0}
  sparse: {image: REGISTRY/sparse:1.0, user: 7, port: 8080, volumes: {data: {path: /data}}}
`)
	output := p.upOutput()
	contains(t, output, "sparse: its image keeps data in /var/lib/sparse,")
	must(t, differs(1, strings.Count(output, "its image keeps data")))
	p.expectState("sparse", "ready")
	p.expectState("ghost", "unavailable", "give the app a user")

	v := p.signIn("named")
	// curl tries ::1 first for a name under .localhost, and goes on to 127.0.0.1 only if that is refused.
	caller, port := p.echo("caller"), p.Report("caller").Env["NAMED"]
	contains(t, caller.do("talk", "127.0.0.1:"+port, "GET / HTTP/1.0\r\n\r\n"), "200 OK")
	if _, err := caller.try("talk", "[::1]:"+port, ""); err == nil || !strings.Contains(err.Error(), "dial") {
		t.Errorf("a call to ::1 was accepted: %v", err)
	}

	before := p.Component("named")
	for _, pid := range p.processes() {
		if strings.HasPrefix(procfs.CommandLine(pid), "/proc/self/fd/4 internal-engine") {
			must(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	eventually(t, "the app runs under a new engine", func() error {
		if c := p.Component("named"); c.Restarts == 0 || c.State != "ready" {
			return fmt.Errorf("%+v", c)
		}
		return procfs.AllGone([]int{before.PID})
	})
	v.Expect(http.StatusOK, p.URL("named"))

	p.addApps(`  broken: {image: REGISTRY/echo:1.0, init: ["false"], env: {A: set}, volumes: {data: {path: /data}}}
`)
	must(t, differs(1, p.Try("", "up", "--detach").Code))
	// Its own container never runs, so each command gets one.
	p.shell("broken", `echo "$A" >/data/mended`)
	must(t, differs(testbed.Result{Stdout: "set\n", Code: 3}, p.Try("cat /data/mended; exit 3", "exec", "broken")))
}
