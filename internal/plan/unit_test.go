package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/plan"
)

// wiki returns a component with a web port for its main workload and a port for a workload named db.
func wiki(workloads ...plan.Workload) plan.Definition {
	return plan.Definition{
		Component: plan.Component{
			Name:    "wiki",
			Ports:   []plan.Port{{Name: "http", Number: 80}, {Name: "sql", Workload: "db", Number: 3306}},
			Volumes: []plan.Volume{{Name: "tables"}},
			Health:  &plan.Endpoint{Port: "http", Path: "/"},
			Calls:   []string{"mail"},
		},
		Local: func(*plan.Graph) (plan.Body, error) { return plan.Body{Workloads: workloads}, nil },
	}
}

func planWiki(workloads ...plan.Workload) (*plan.Plan, error) {
	return plan.Platform{Definitions: []plan.Definition{
		wiki(workloads...), define(plan.Component{Name: "mail"}), define(plan.Component{Name: "cache"}),
	}}.Plan(plan.Local)
}

func TestEachWorkloadIsWiredOnItsOwn(t *testing.T) {
	p, err := planWiki(
		plan.Workload{Args: []plan.Text{"((apps.cache.url))", "((ports.sql))"}},
		plan.Workload{Name: "db", Args: []plan.Text{"((listen))", "((secret.ROOT))"}},
	)
	if err != nil {
		t.Fatal(err)
	}
	unit := p.Units[0]
	want := map[string]plan.Wiring{
		"": {Reaches: []plan.Call{{"cache", "main"}, {"mail", "main"}, {"wiki", "sql"}}},
		"db": {
			Reads:       []plan.Secret{{Name: "ROOT", Recipe: plan.Supplied}},
			Reaches:     []plan.Call{{"mail", "main"}, {"wiki", "http"}},
			PassedPorts: []string{"sql"},
		},
	}
	if diff := cmp.Diff(want, unit.Wiring); diff != "" {
		t.Errorf("the wiring (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]plan.Call{{"cache", "main"}, {"mail", "main"}}, unit.Reaches); diff != "" {
		t.Errorf("what the component reaches (-want +got):\n%s", diff)
	}
	if unit.Readiness(unit.Main()) == nil || unit.Readiness(unit.Workload("db")) != nil {
		t.Error("the component's health should be the probe of the workload with that port, and of no other")
	}
}

func TestAWorkloadCannotReferToWhatIsAnothers(t *testing.T) {
	db := plan.Workload{
		Name:   "db",
		Args:   []plan.Text{"((volumes.tables))", "((files.my.cnf))"},
		Mounts: []plan.Mount{{Volume: "tables", Path: "/var/lib/mysql"}},
		Files:  []plan.File{{Name: "/etc/my.cnf"}},
	}
	if _, err := planWiki(plan.Workload{}, db); err != nil {
		t.Fatal(err)
	}
	for want, workloads := range map[string][]plan.Workload{
		"((volumes.tables)): wiki does not mount":  {{Args: []plan.Text{"((volumes.tables))"}}, db},
		`((files.my.cnf)): no file named "my.cnf"`: {{Args: []plan.Text{"((files.my.cnf))"}}, db},
		"((port)): wiki.cron has no port":          {{}, db, {Name: "cron", Args: []plan.Text{"((port))"}}},
		"two workloads are named wiki.db":          {{}, db, db},
		`the port "sql" belongs to wiki.db`:        {{}},
		`wiki mounts the volume "tables" twice`:    {{Mounts: slices.Repeat(db.Mounts, 2)}, db},
		`wiki mounts the volume "pages"`:           {{Mounts: []plan.Mount{{Volume: "pages"}}}, db},
	} {
		if _, err := planWiki(workloads...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
