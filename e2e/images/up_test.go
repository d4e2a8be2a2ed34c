//go:build linux && full

package images

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/e2e/testbed"
)

// running lists which of the apps have a process.
func (p *platform) running(apps ...string) []string {
	p.TB.Helper()
	pids := p.PIDs()
	return slices.DeleteFunc(apps, func(app string) bool { return pids[app] == 0 })
}

func TestFullTheKeyTheFlagAndTheArgumentsChooseWhatRuns(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, rootsMachine(t), "bare")
	p.registry.push(t, "other:1.0", echoImage(t, "other"))
	p.Edit("up: {images: true}\n", "")
	p.addApps(`  front: {image: REGISTRY/echo:1.0, port: 8080, env: {MIDDLE: ((apps.middle.url))}}
  middle: {image: REGISTRY/echo:1.0, port: 8080, calls: [back]}
  back: {image: REGISTRY/echo:1.0, port: 8080, database: true}
  other: {image: REGISTRY/other:1.0, port: 8080}
`)
	running := func() []string { return p.running("front", "middle", "back", "other") }
	must(t, differs(1, strings.Count(p.upOutput(), "--images")))
	p.expectState("front", "cluster-only")
	must(t, differs(0, p.registry.requests("")))

	p.upAll("--images", "front")
	must(t, differs([]string{"front", "middle", "back"}, running()))
	must(t, differs(0, p.registry.requests("/other/")))
	p.signIn("front")
	p.Refused("up --detach --images frnot", `did you mean "front"`)

	p.Edit("apps:\n", "up: {images: true}\napps:\n")
	if output := p.upAll(); strings.Contains(output, "--images") {
		t.Errorf("with the key, up still advises the flag:\n%s", output)
	}
	must(t, differs([]string{"front", "middle", "back", "other"}, running()))

	other := p.Component("other").PID
	p.Edit("  other: {", "  other: {local: false, ")
	p.upAll()
	p.expectState("other", "cluster-only")
	must(t, procfs.AllGone([]int{other}))
}

func TestFullInitWritesTheKey(t *testing.T) {
	t.Parallel()
	p := supplies.Workspace.NewPlatform(t, "")
	p.Croft("init")
	contains(t, p.Read("croft.yaml"), "images: true")
}

// slowApp listens only once its volume has a file named go. Until then it prints a line ten times a second.
const slowApp = `
    image: REGISTRY/echo:1.0
    port: 8080
    volumes: {data: {path: /data}}
    command: [sh, -c, 'until [ -e /data/go ]; do echo waiting; sleep 0.1; done; exec croft-echo']
`

func TestFullAContainerIsReadyOnlyWhenItsAppAnswers(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, rootsMachine(t), "bare")
	p.addApps("  with-path:" + slowApp + "    health: /health\n  without-path:" + slowApp)
	up := p.Command("up", "--detach")
	must(t, up.Start())
	apps := []string{"with-path", "without-path"}
	for _, app := range apps {
		eventually(t, app+" has been probed for a while", func() error {
			if r := p.Try("", "logs", app); strings.Count(r.Stdout, "waiting\n") < 30 {
				return errors.New(r.Stdout + r.Stderr)
			}
			return nil
		})
		p.expectState(app, "starting")
	}
	for _, app := range apps {
		must(t, os.WriteFile(filepath.Join(p.volume(app, "data"), "go"), nil, 0o644))
	}
	must(t, up.Wait())
	for _, app := range apps {
		must(t, differs("1.0", p.Report(app).Env["VERSION"]))
	}

	p.addApps(`  crasher:
    image: REGISTRY/echo:1.0
    port: 8080
    command: [sh, -c, 'echo "error: the frobnicator is missing" >&2; exit 3']
  misspelt: {image: REGISTRY/echo:1.0, port: 8080, command: [no-such-command]}
  bad-init: {image: REGISTRY/echo:1.0, port: 8080, init: [sh, -c, 'echo "error: no migration"; exit 4']}
  worker: {image: REGISTRY/echo:1.0}
`)
	must(t, differs(1, p.Try("", "up", "--detach").Code))
	p.expectState("crasher", "failed", "status 3", "the frobnicator is missing")
	p.expectState("misspelt", "failed", "no-such-command")
	p.expectState("bad-init", "failed", "no migration")
	p.expectState("worker", "ready")
	contains(t, p.Croft("logs", "crasher"), "starting again in 100ms", "starting again in 200ms")
}

func TestFullAMachineThatLacksSomethingGetsTheRemedy(t *testing.T) {
	t.Parallel()
	m := newMachine(t, ordinaryID, "666")
	p := newPlatform(t, m, "bare")
	p.addApps("  notes: {image: REGISTRY/echo:1.0, port: 8080}\n")
	p.addApps("  program: {local: {command: [croft-echo, -listen, ((listen))]}, port: 8080}\n")
	expectRemedy := func(wanted string) {
		t.Helper()
		contains(t, p.upOutput(), wanted)
		p.expectState("notes", "unavailable", wanted)
		p.expectState("program", "ready")
	}

	m.setRange(usualRange)
	expectRemedy("newuidmap")
	m.installUIDMap()
	m.setRange("")
	expectRemedy("/etc/subuid")
	m.setRange(usualRange)
	must(t, os.Chmod(m.tun(), 0o600))
	expectRemedy("/dev/net/tun")
	must(t, os.Chmod(m.tun(), 0o666))
	p.upAll()
	p.signIn("notes")
}

// This test takes the network from every platform, so it is not parallel.
func TestFullContainersRunOnAMachineThatIsOffline(t *testing.T) {
	run(t, "ip", "address", "flush", "dev", "outside")
	run(t, "ip", "link", "set", "outside", "down")
	run(t, "ip", "link", "set", "nowhere", "down")
	t.Cleanup(func() {
		run(t, "ip", "address", "add", machineAddress+"/24", "dev", "outside")
		run(t, "ip", "link", "set", "nowhere", "up")
		run(t, "ip", "link", "set", "outside", "up")
		run(t, "ip", "route", "add", "default", "via", gatewayAddress)
	})
	p := newPlatform(t, rootsMachine(t), "bare")
	p.addApps(`  notes: {image: REGISTRY/echo:1.0, port: 8080, env: {TASKS: ((apps.tasks.url))}}
  tasks: {image: REGISTRY/echo:1.0, port: 8080, env: {INGRESS: ((ingress.sources))}}
`)
	p.upAll()
	throughIngress := testbed.Decode[report.Report](t, p.signIn("tasks").Get(p.URL("tasks")))
	must(t, differs(true, isFromIngress(t, throughIngress)))
	must(t, differs(false, isFromIngress(t, p.call("notes", "tasks"))))
}
