package plan_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/plan"
)

func define(c plan.Component, args ...plan.Text) plan.Definition {
	c.Ports = append([]plan.Port{{Name: "main", Number: 80}}, c.Ports...)
	return plan.Definition{Component: c, Local: func(*plan.Graph) (plan.Body, error) {
		return plan.Body{Workloads: []plan.Workload{{Args: args}}}, nil
	}}
}

func TestCallsSecretsAndOrderAreDerived(t *testing.T) {
	key := plan.RandomSecret("cache", "KEY", plan.Random)
	p, err := plan.Platform{Definitions: []plan.Definition{
		define(plan.Component{Name: "db", Role: plan.DatabaseServer}, plan.As("my-app", "((database.password))")),
		define(plan.Component{Name: "cache", Secrets: []plan.Secret{key}}),
		define(plan.Component{Name: "mail"}),
		define(plan.Component{Name: "my-app", Database: &plan.Database{}, Calls: []string{"mail"}},
			"((database.url))", "((apps.cache.host))", "((apps.cache.random.KEY))", "((secret.TOKEN))", "((listen))"),
	}}.Plan(plan.Local)
	if err != nil {
		t.Fatal(err)
	}
	db, app := p.Units[0], p.Units[3]
	password := plan.Secret{Name: "database/my-app", Recipe: plan.Token}
	for what, pair := range map[string][2]any{
		"calls":                     {app.Reaches, []plan.Call{{"cache", "main"}, {"db", "main"}, {"mail", "main"}}},
		"secrets":                   {app.Reads, []plan.Secret{{Name: "TOKEN", Recipe: plan.Supplied}, password, key}},
		"all secrets":               {p.Secrets(), app.Reads},
		"needs":                     {p.Needs(app.Component), []string{"db"}},
		"ports that it is passed":   {app.Wiring[""].PassedPorts, []string{"main"}},
		"the server's secrets":      {db.Reads, []plan.Secret{password}},
		"how many the server calls": {len(db.Reaches), 0},
	} {
		if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", what, diff)
		}
	}
}

func TestWhatDoesNotRunIsOutOfTheGraphButKeepsItsAddress(t *testing.T) {
	clusterOnly := define(plan.Component{Name: "cluster-only"})
	clusterOnly.Local = nil
	p, err := plan.Platform{Definitions: []plan.Definition{
		clusterOnly,
		define(plan.Component{Name: "off", Off: true}),
		define(plan.Component{Name: "left-out"}),
		define(plan.Component{Name: "app"}, "((apps.cluster-only.url))", "((apps.left-out.url))"),
	}}.Plan(plan.Local, "left-out")
	if err != nil {
		t.Fatal(err)
	}
	if got := p.Components(); len(got) != 1 || got[0].Name != "app" || len(p.Units) != 1 {
		t.Errorf("the components are %v", got)
	}
}

func TestMistakesNameBothSides(t *testing.T) {
	route := &plan.Route{Host: "www", Exposure: plan.Edge, Login: plan.NoLogin}
	edge := define(plan.Component{Name: "edge", Role: plan.EdgeIngress})
	db := define(plan.Component{Name: "db", Role: plan.DatabaseServer})
	off := define(plan.Component{Name: "store", Role: plan.LogStore, Off: true})
	for want, definitions := range map[string][]plan.Definition{
		`b: a already has the host "www"`: {
			edge,
			define(plan.Component{Name: "a", Route: route}),
			define(plan.Component{Name: "b", Route: route}),
		},
		`a-b and ab would share the database "ab"`: {
			db,
			define(plan.Component{Name: "a-b", Database: &plan.Database{}}),
			define(plan.Component{Name: "ab", Database: &plan.Database{}}),
		},
		`PostgreSQL reserves the name "template1"`: {
			db, define(plan.Component{Name: "template-1", Database: &plan.Database{}}),
		},
		"store cannot be turned off: it is needed by a and b": {
			off,
			define(plan.Component{Name: "a", Needs: []plan.Role{plan.LogStore}}),
			define(plan.Component{Name: "b", Calls: []string{"store"}}),
		},
		"plan a: ((apps.store.url)): store is turned off": {
			off, define(plan.Component{Name: "a"}, "((apps.store.url))"),
		},
		"a: needs the edge ingress": {define(plan.Component{Name: "a", Route: route})},
	} {
		_, err := plan.Platform{Definitions: definitions}.Plan(plan.Local)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
