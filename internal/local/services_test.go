package local

import (
	"testing"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// withService returns the app wiki, on port 80, with a service db on the same port.
func withService(env map[string]plan.Text, db plan.Workload) plan.Definition {
	db.Name = "db"
	wiki := app("wiki", 80, env, db)
	wiki.Ports = append(wiki.Ports, plan.Port{Name: "db/main", Workload: "db", Number: 80})
	return wiki
}

func TestAnAppsContainersCallEachOtherByNameAndDeclaredPort(t *testing.T) {
	env := map[string]plan.Text{"A": "((services.db.url)) ((apps.wiki.url))"}
	desired := compiled(t, Choice{}, withService(env, plan.Workload{Program: plan.Program{Image: "image"}, Env: env}))
	same(t, []string{"wiki", "wiki.db"}, desired.states())
	wiki, db := desired.container(t, "wiki"), desired.container(t, "wiki.db")
	same(t, []string{"A=http://db:80 http://127.0.0.1:80"}, wiki.Env)
	same(t, []string{"A=http://db:80 http://wiki:80"}, db.Env)
	same(t, wiki.Network, db.Network)
	same(t, 0, len(wiki.Forwards)+len(db.Forwards))
	same(t, []string{"wiki.db"}, desired.Processes[0].After)
	same(t, []bool{true, false}, []bool{isHeld([]string{"wiki"}, "wiki.db"), isHeld([]string{"wik"}, "wiki")})
}

func TestAServiceThatIsAProcessKeepsItsPortOnTheAppsNetwork(t *testing.T) {
	env := map[string]plan.Text{"A": "((listen)) ((apps.wiki.url))"}
	desired := compiled(t, Choice{}, withService(nil, plan.Workload{Env: env}))
	same(t, "A=127.0.0.1:21002 http://127.0.0.1:21000", desired.Processes[1].Env[0])
	want := podman.Peer{
		Name: "wiki.db", Hostnames: []string{"db"}, Forwards: []podman.Forward{{Inside: 80, Outside: 21002}},
	}
	same(t, want, desired.container(t, "wiki").Network.Peers[1])
}

func TestAnAppIsReadyOnlyWhileItsServicesAre(t *testing.T) {
	rows := health.Components{
		{Name: "wiki", State: health.Ready},
		{Name: "wiki.cache", State: health.Starting},
		{Name: "wiki.db", State: health.Failed},
		{Name: "wik", State: health.Ready},
	}
	showServicesInApps(rows)
	same(t, health.Component{Name: "wiki", State: health.Failed, Reason: "its service wiki.db has failed"}, rows[0])
	same(t, health.Ready, rows[3].State)
}

func TestPortsWithOneNumberShareOneOnTheMachine(t *testing.T) {
	dns := app("dns", 53, nil)
	published := plan.Publish{Exposure: plan.Internal, Number: 53}
	dns.Ports = append(dns.Ports,
		plan.Port{Name: "tcp", Number: 53, Publish: published},
		plan.Port{Name: "udp", Number: 53, Protocol: plan.UDP, Publish: published})
	desired := compiled(t, Choice{}, dns)
	same(t, []podman.Port{
		{Protocol: plan.TCP, Inside: 53, Callers: 21000, Platform: 21001},
		{Protocol: plan.UDP, Inside: 53, Callers: 21000, Platform: 21001},
	}, desired.container(t, "dns").Ports)
	same(t, 2, len(desired.Published))
	for i, protocol := range []plan.Protocol{plan.TCP, plan.UDP} {
		if want := (publication{socket{protocol, 21002}, 21000, "dns"}); desired.Published[i] != want {
			t.Errorf("got %v, want %v", desired.Published[i], want)
		}
	}
}

func TestAHostAloneGoesWithAFurtherPort(t *testing.T) {
	api := app("api", 80, nil)
	api.Ports = append(api.Ports, plan.Port{Name: "agents", Number: 9000})
	env := map[string]plan.Text{"HOST": "((apps.api.host))", "PORT": "((apps.api.ports.agents))"}
	web := compiled(t, Choice{}, api, app("web", 80, env)).container(t, "web")
	same(t, []string{"HOST=127.0.0.1", "PORT=21003"}, web.Env)
	same(t, podman.Forward{Inside: 21003, Outside: 21002}, web.Forwards[0])
}
