package platform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

const beforeApps = `version: 1
domain: example.com
nodes: {core: {mesh: 100.64.0.11}}
users: {admin: {email: admin@example.com, groups: [administrators]}}
`

func plannedApp(t *testing.T, content, name string) plan.Unit {
	t.Helper()
	p, err := platform.Production(parse(t, beforeApps+content)).Plan(plan.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	for _, unit := range p.Units {
		if unit.Name == name {
			return unit
		}
	}
	t.Fatalf("the plan has no %s", name)
	return plan.Unit{}
}

func TestAJobTakesWhatItLacksFromItsApp(t *testing.T) {
	app := plannedApp(t, `
timezone: Europe/Paris
apps:
  cloud:
    image: cloud:1
    user: "33:44"
    port: 80
    args: [serve]
    devices: [/dev/dri]
    env: {A: app, B: ((port))}
    volumes: {data: {path: /data}}
    jobs:
      same: {schedule: "@daily", command: [cron], env: {A: job, TZ: UTC}, volumes: {out: {path: /out}}}
      other: {schedule: "@daily", image: "tool:1"}
      alone: {schedule: "@daily", image: "tool:1", env: {}, volumes: {data: {readOnly: true}}}
`, "cloud")
	for name, want := range map[string]string{
		"same":  "cloud:1 [] map[A:job B:((port)) TZ:UTC] [{data /data false} {out /out false}] [] has a user: true",
		"other": "tool:1 [] map[A:app B:((port)) TZ:Europe/Paris] [{data /data false}] [] has a user: false",
		"alone": "tool:1 [] map[TZ:Europe/Paris] [{data /data true}] [] has a user: false",
	} {
		w := app.Workload(name)
		got := fmt.Sprint(w.Program.Image, " ", w.Args, w.Env, w.Mounts, w.Devices, " has a user: ", w.User != nil)
		if got != want {
			t.Errorf("%s is\n%s, want\n%s", name, got, want)
		}
	}
	data, _ := app.Volume("data")
	out, _ := app.Volume("out")
	if data.Owner != nil || out.Owner == nil || *out.Owner != 33 {
		t.Errorf("the owners are %v of data, which two users write, and %v of out", data.Owner, out.Owner)
	}
}

func TestAJobCanDoWithoutWhatAnAppOfOnlyJobsHas(t *testing.T) {
	app := plannedApp(t, `
apps:
  chores:
    user: 1000
    resources: {cpu: 2}
    env: {A: app}
    volumes: {data: {path: /data}}
    jobs:
      all: {schedule: "@daily", image: "tool:1"}
      none: {schedule: "@daily", image: "tool:1", env: {}, volumes: {}}
`, "chores")
	for name, want := range map[string]string{"all": "map[A:app] 1 1000 2", "none": "map[] 0 1000 2"} {
		w := app.Workload(name)
		if got := fmt.Sprintf("%v %d %d %s", w.Env, len(w.Mounts), *w.User, w.Resources.CPU); got != want {
			t.Errorf("%s has %s, want %s", name, got, want)
		}
	}
}

func TestACallerGetsOnlyThePortsThatItNames(t *testing.T) {
	const git = `
apps:
  git: {image: "git:1", port: 3000, ports: {agents: 9000, ssh: 22}, services: {db: {image: "db:1", port: 3306}}}
  caller: {image: "caller:1", %s}
`
	for keys, want := range map[string][]string{
		`env: {A: ((apps.git.url))}`:                              {"http"},
		`env: {A: "((apps.git.host)):((apps.git.ports.agents))"}`: {"agents"},
		`env: {A: "grpc://((apps.git.host)):9000/a"}`:             {"agents"},
		`env: {A: ((apps.git.host)), B: ((apps.git.ports.ssh))}`:  {"http", "ssh"},
		`env: {A: ((apps.git.publicURL))}`:                        nil,
		`calls: [git]`:                                            {"agents", "http", "ssh"},
	} {
		var got []string
		for _, call := range plannedApp(t, fmt.Sprintf(git, keys), "caller").Reaches {
			got = append(got, call.Port)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", keys, diff)
		}
	}
}

func TestAReferenceIsCheckedForTheContainerThatReadsIt(t *testing.T) {
	const app = `apps: {a: {image: "a:1", port: 80, volumes: {v: {path: /v}}, %s}}`
	for keys, want := range map[string]string{
		`env: {A: ((services.dbs.host))}, services: {db: {image: "a:1", port: 1}}`: `(did you mean "db"?)`,
		`services: {db: {image: "a:1", env: {A: ((port))}}}`:                       "a.db has no port",
		`services: {db: {image: "a:1", args: [((volumes.v))]}}`:                    "a.db does not mount that volume",
		`env: {A: ((apps.a.ports.ssh))}`:                                           `a has no port named "ssh"`,

		`env: {A: ((volumes.v))}, jobs: {j: {schedule: "@daily", image: "b:1", volumes: {}}}`: "a.j does not mount",
	} {
		_, err := spec.Parse([]byte(beforeApps+fmt.Sprintf(app, keys)), t.TempDir(), platform.Check)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "croft.yaml:5:") || !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %q", keys, got, want)
		}
	}
}

func TestSlipsInAnAppAreWarnedOf(t *testing.T) {
	warnings := func(keys string) string {
		apps := `apps: {b: {image: "b:1", port: 8000, ports: {agents: 9001}}, a: {` + keys + `}}`
		apps += "\nfolders: {media: {host: /srv/media}}"
		return strings.Join(platform.Warnings(parse(t, beforeApps+apps)), "\n")
	}
	const exact = `image: "a:1", `
	const database = `volumes: {data: {path: /a}}, services: {db: {image: "db:1", volumes: {data: {path: /db%s}}}}`
	slips := map[string]string{
		exact + `env: {A: "((apps.b.host)):9000"}`:               "apps.a.env.A calls port 9000 of b, which is blocked",
		exact + `resources: {cpu: 500}`:                          "write 500m",
		exact + `env: {A: ` + strings.Repeat("x", 128<<10) + `}`: "apps.a.env.A has 131075 bytes",
		exact + `services: {db: {image: "db:lts"}}`:              `apps.a.services.db.image has the tag "lts"`,
		exact + fmt.Sprintf(database, ""):                        "is the same folder as volumes.data",
	}
	for keys, want := range map[string]string{
		`command: [serve --all]`:                              "which no shell splits",
		`volumes: {v: {path: "/v:ro"}}`:                       "write readOnly: true",
		`volumes: {media: {path: /media}}`:                    "add folder: media",
		`env: {A: "${DB_PASSWORD:?}"}`:                        "write ((secret.DB_PASSWORD))",
		`env: {A: "http://b:8000/api"}`:                       "write ((apps.b.host))",
		`env: {DB_HOST: db}, services: {db: {image: "db:1"}}`: "only once it has a port",
	} {
		slips[exact+keys] = want
	}
	for _, tag := range []string{"stable", "main", "alpine", "stable-alpine3.22", "release", "nightly-arm64", "edge"} {
		slips[`image: "a:`+tag+`"`] = "names no version"
	}
	for keys, want := range slips {
		if got := warnings(keys); !strings.Contains(got, want) {
			t.Errorf("%.80s gives %q, want %q", keys, got, want)
		}
	}
	for _, keys := range []string{
		`image: "a:v1.2-alpine"`, `image: "a:alpine-3.2.1"`, `image: "a:sha-1a2b3c4"`, `image: "a:RELEASE.2026-01-02"`,
		`image: "a:stable@sha256:` + strings.Repeat("0", 64) + `"`,
		exact + `env: {A: "((apps.b.host)):8000", B: "((apps.b.host)):9001"}, resources: {cpu: 500m}`,
		exact + fmt.Sprintf(database, ", readOnly: true"),
		exact + `command: [/opt/My App/run], env: {A: "${HOME}", DB_NAME: b, B: "http://b.lan:80", C: "//b:b@a:80"}`,
	} {
		if got := warnings(keys); got != "" {
			t.Errorf("%s gives %q", keys, got)
		}
	}
}
