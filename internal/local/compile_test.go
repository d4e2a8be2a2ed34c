package local

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

// app defines an app whose main workload is an image, with a port and some variables.
func app(name string, port int, env map[string]plan.Text, others ...plan.Workload) plan.Definition {
	main := plan.Workload{Program: plan.Program{Image: "image"}, Env: env}
	ports := []plan.Port{{Name: "main", Number: port}}
	return plan.Definition{
		Component: plan.Component{Name: name, App: true, Optional: true, Ports: ports},
		Local: func(*plan.Graph) (plan.Body, error) {
			return plan.Body{Workloads: append([]plan.Workload{main}, others...)}, nil
		},
	}
}

// compiled numbers the wished-for ports from 21000, so that each app's way in for callers comes just before its port.
func compiled(t *testing.T, choice Choice, definitions ...plan.Definition) desiredState {
	t.Helper()
	m := &machine{
		platform: Platform{Platform: plan.Platform{Definitions: definitions}, Choice: choice},
		state:    State{Dir: t.TempDir()},
		images:   map[string]*wantedImage{"image": {}},
		ports:    map[string]int{},
	}
	var err error
	if m.wanted, err = m.platform.Plan(); err != nil {
		t.Fatal(err)
	}
	if err := m.state.Create(); err != nil {
		t.Fatal(err)
	}
	if err := makeFolder(m.state.path(scratchDir), 0o700); err != nil {
		t.Fatal(err)
	}
	for i, wish := range m.portWishes() {
		m.ports[wish.Key] = firstBackendPort + i
	}
	desired, err := m.compile()
	if err != nil {
		t.Fatal(err)
	}
	return desired
}

func (d desiredState) container(t *testing.T, name string) *podman.Container {
	t.Helper()
	i := slices.IndexFunc(d.Processes, func(p supervisor.Process) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("%s does not run: %+v", name, d.Roster)
	}
	return d.Processes[i].Container
}

func (d desiredState) states() (rows []string) {
	for _, c := range d.Roster {
		rows = append(rows, strings.TrimSpace(fmt.Sprint(c.Name, " ", c.State)))
	}
	return rows
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}, netip.AddrPort{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAContainerReachesACalleeByEachFormOfItsAddress(t *testing.T) {
	chosen, declared := podman.Forward{Inside: 21001, Outside: 21000}, podman.Forward{Inside: 6379, Outside: 21000}
	for text, want := range map[plan.Text]struct {
		value    string
		forwards []podman.Forward
	}{
		"((apps.cache.url))":                      {"http://127.0.0.1:21001", []podman.Forward{chosen}},
		"((apps.cache.host)):((apps.cache.port))": {"127.0.0.1:21001", []podman.Forward{chosen}},
		"redis://((apps.cache.host)):6379/0":      {"redis://127.0.0.1:21001/0", []podman.Forward{chosen}},
		"((apps.cache.host)):63790":               {"127.0.0.1:63790", []podman.Forward{chosen, declared}},
		"((apps.cache.host))":                     {"127.0.0.1", []podman.Forward{chosen, declared}},
		"((apps.web.url)) ((listen))":             {"http://127.0.0.1:80 0.0.0.0:80", nil},
	} {
		t.Run(string(text), func(t *testing.T) {
			desired := compiled(t, Choice{}, app("cache", 6379, nil), app("web", 80, map[string]plan.Text{"A": text}))
			web := desired.container(t, "web")
			same(t, []string{"A=" + want.value}, web.Env)
			same(t, want.forwards, web.Forwards)
		})
	}
}

func TestAHostAloneNeverLeadsToTheWrongApp(t *testing.T) {
	hostAlone := map[string]plan.Text{"HOST": "((apps.api.host))"}
	desired := compiled(t, Choice{}, app("api", 80, nil), app("web", 80, hostAlone))
	same(t, []string{"api", "web unavailable"}, desired.states())
	if reason := desired.Roster[1].Reason; !strings.Contains(reason, "give it ((apps.api.port)) too") {
		t.Errorf("the reason is %q", reason)
	}

	declared := app("web", 80, nil)
	declared.Calls = []string{"api"}
	want := []string{"web: here port 80 leads to web, so it reaches api only at 127.0.0.1:21001"}
	same(t, want, compiled(t, Choice{}, app("api", 80, nil), declared).warnings)

	process := plan.Workload{Name: "job", Env: hostAlone}
	want = []string{"web.job: it is given the host of api and not its port, which here is not 80; " +
		"give it ((apps.api.port)) too"}
	same(t, want, compiled(t, Choice{}, app("api", 80, nil), app("web", 81, nil, process)).warnings)

	// Of two callees with one number, the one that is given no other way gets it.
	env := map[string]plan.Text{"A": "((apps.a.host))", "A_PORT": "((apps.a.port))", "B": "((apps.b.host))"}
	web := compiled(t, Choice{}, app("a", 6379, nil), app("b", 6379, nil), app("web", 80, env)).container(t, "web")
	same(t, podman.Forward{Inside: 6379, Outside: 21002}, web.Forwards[2])
}

func TestChosenAppsBringWhatTheyCallThroughOthers(t *testing.T) {
	desired := compiled(t, Choice{Apps: []string{"web"}},
		app("api", 81, map[string]plan.Text{"A": "((apps.cache.url))"}),
		app("cache", 82, map[string]plan.Text{"A": "((apps.api.url))"}),
		app("fan", 83, map[string]plan.Text{"A": "((apps.web.url))"}),
		app("web", 84, map[string]plan.Text{"A": "((apps.api.url))"}))
	same(t, []string{"api", "cache", "fan stopped", "web"}, desired.states())
}

func TestWhatThisTargetCannotDoIsRefused(t *testing.T) {
	image := plan.Program{Image: "image"}
	for want, definition := range map[string]plan.Definition{
		"Rules":              app("dns", 53, nil, plan.Workload{Name: "x", Rules: []plan.Rule{{}}}),
		"Setup for an image": app("dns", 53, nil, plan.Workload{Name: "x", Program: image, Setup: []plan.Step{{}}}),
	} {
		_, err := Platform{Platform: plan.Platform{Definitions: []plan.Definition{definition}}}.Plan()
		same(t, "dns: croft up cannot honour "+want, fmt.Sprint(err))
	}
}
