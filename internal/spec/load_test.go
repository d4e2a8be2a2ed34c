package spec

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/croft/croft/internal/plan"
)

func parse(t *testing.T, text string) *Spec {
	t.Helper()
	s, err := Parse([]byte(text), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLoadTellsAMissingFile(t *testing.T) {
	if _, err := Load(t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
}

func TestStarterIsTheMinimalExampleWithImages(t *testing.T) {
	equal(t, parse(t, readFile(t, "testdata/minimal.yaml")+"up: {images: true}\n"), parse(t, string(Starter())))
	first, _, _ := strings.Cut(string(Starter()), "\n")
	equal(t, "# yaml-language-server: $schema="+SchemaFileName, first)
}

func TestFullExample(t *testing.T) {
	s := parse(t, readFile(t, "testdata/full.yaml"))
	equal(t, "core gate", s.Server()+" "+s.IngressNode())
	equal(t, Remote{
		Type: "sftp", Files: ReadWrite,
		Options: map[string]plan.Text{"host": "box.example.com", "user": "home", "key_pem": "((secret.BOX_KEY))"},
	}, s.Remotes["box"])
	equal(t, App{
		Node: "core", Host: "chat",
		Expose: plan.Internal, Login: plan.ProxyLogin, Groups: []string{Administrators},
		Listener: Listener{Port: 8080, Health: Health{Path: "/health", Start: 10 * time.Minute}}, Database: &Database{},
		Container: Container{
			Image: "ghcr.io/open-webui/open-webui:v0.11.0",
			Volumes: map[string]Volume{
				"data":    {Path: "/app/backend/data", Size: "5Gi", Backup: VolumeBackup{Exclude: []string{"cache"}}},
				"uploads": {Path: "/app/backend/data/uploads", Remote: "box"},
			},
			Env: map[string]plan.Text{
				"DATABASE_URL":                    "((database.url))",
				"SEARXNG_QUERY_URL":               "((apps.search.url))/search?q=<query>",
				"WEBUI_AUTH_TRUSTED_EMAIL_HEADER": "X-Auth-Request-Email",
			},
		},
	}, s.Apps["open-webui"])
	equal(t, "# ${THIS} and $$ reach the program as typed\n"+
		"use_default_settings: true\nsearch: {formats: [html, json]}\n",
		s.Apps["search"].Files["/etc/searxng/settings.yml"].Content)
	equal(t, &PatchTarget{Kind: "Deployment"}, s.Patches["links"][0].Target)
}

func TestDefaults(t *testing.T) {
	equal(t, &Spec{
		Version: 1, Name: "croft", Domain: "example.com", Internal: "in", Auth: Auth{Provider: "pocket-id"},
		Nodes:      map[string]Node{"core": {Mesh: "100.64.0.11", Server: true}},
		Users:      map[string]User{"admin": {Email: "admin@example.com", Groups: []string{Administrators}}},
		UserOrder:  []string{"admin"},
		Ingress:    Ingress{RateLimit: RateLimit{Average: 200, Burst: 1000}},
		Secrets:    Secrets{Store: "sops"},
		Postgres:   Postgres{Node: "core", Size: "10Gi"},
		Monitoring: Monitoring{Metrics: Store{"30d", "10Gi"}, Logs: Store{"14d", "10Gi"}},
		Status:     Status{Interval: 30 * time.Second},
	}, parse(t, head+"git:\napps:\n  # none yet\n"))
}

func TestDefaultsInsideWhatIsWritten(t *testing.T) {
	s := parse(t, head+`
git: {url: https://example.com/home.git}
backup: {endpoint: https://s3.example.com, bucket: b, keyID: ((secret.A)), key: ((secret.B)), keep: {weekly: 0}}
components: {gatus: {enabled: false}}
monitoring:
  logs: {size: 1Gi}
  scrape: [{name: nas, targets: [nas.lan:9100, "((apps.a.host)):((apps.a.port))"]}]
status:
  interval: 1m
  endpoints:
    - {name: web, url: https://example.com}
    - {name: app, url: ((apps.a.url))/ready, interval: 5s}
    - {name: mail, url: tcp://((secret.MAIL)):25}
apps:
  a: {image: a:1, port: 80, volumes: {data: {path: /data, scratch: false}, tmp: {path: /t, scratch: true}}}
  worker: {local: {command: [work]}, volumes: {data: {}}}
`)
	equal(t, "main", s.Git.Branch)
	equal(t, Keep{Daily: 14, Monthly: 6}, s.Backup.Keep)
	equal(t, Component{Enabled: new(false)}, s.Components["gatus"])
	equal(t, Store{"14d", "1Gi"}, s.Monitoring.Logs)
	equal(t, []ScrapeJob{{
		Name:    "nas",
		Targets: []plan.Text{"nas.lan:9100", "((apps.a.host)):((apps.a.port))"},
		Scheme:  "http", Path: "/metrics",
	}}, s.Monitoring.Scrape)
	equal(t, []Endpoint{
		{Name: "web", URL: "https://example.com", Conditions: []string{"[STATUS] == 200"}, Interval: time.Minute},
		{Name: "app", URL: "((apps.a.url))/ready", Conditions: []string{"[STATUS] == 200"}, Interval: 5 * time.Second},
		{
			Name:       "mail",
			URL:        "tcp://((secret.MAIL)):25",
			Conditions: []string{"[CONNECTED] == true"},
			Interval:   time.Minute,
		},
	}, s.Status.Endpoints)
	equal(t, App{
		Node: "core", Listener: Listener{Port: 80}, Host: "a", Expose: plan.Internal, Login: plan.ProxyLogin,
		Container: Container{
			Image:   "a:1",
			Volumes: map[string]Volume{"data": {Path: "/data", Size: "1Gi"}, "tmp": {Path: "/t", Scratch: true}},
		},
	}, s.Apps["a"])
	equal(t, plan.Unexposed, s.Apps["worker"].Expose)
}

func TestShortFormsMeanTheLongOnes(t *testing.T) {
	app := func(keys string) App { return parse(t, head+"apps: {a: {image: a:1, port: 80, "+keys+"}}").Apps["a"] }
	for short, long := range map[string]string{
		"health: /ready":                         "health: {path: /ready}",
		"database: true":                         "database: {extensions: []}",
		"database: false":                        "",
		"user: root":                             "user: 0",
		"init: [migrate, --all]":                 "init: [[migrate, --all]]",
		"login: oidc, oidc: {callback: /cb}":     "login: oidc, oidc: {callback: [/cb]}",
		"volumes: {v: {path: /v, backup: true}}": "volumes: {v: {path: /v}}",
	} {
		t.Run(short, func(t *testing.T) { equal(t, app(long), app(short)) })
	}
	equal(t, &Account{}, app("user: root").User)
	equal(t, [][]plan.Text{{"a"}, {"b", "c"}}, app("init: [[a], [b, c]]").Init)
	equal(t, VolumeBackup{Off: true}, app("volumes: {v: {path: /v, backup: false}}").Volumes["v"].Backup)
	equal(t, []string{"/cb", "app.immich:///oauth-callback"},
		app("login: oidc, oidc: {callback: [/cb, app.immich:///oauth-callback]}").OIDC.Callback)
}

func TestTextArrivesAsTyped(t *testing.T) {
	for _, value := range []string{
		"1", "true", "True", "1.10", "0755", "0x1F", "1e3", "1_000", "yes", "no", "12:30", "2026-01-02", ".inf", "<<",
		"$X ${X} $$ $(X)", "a {{ x }}", "((((", "é",
	} {
		app := parse(t, head+"apps:\n  a:\n    image: a:1\n    env:\n      A: "+value+"\n").Apps["a"]
		equal(t, plan.Text(value), app.Env["A"])
	}
	equal(t, "1.10", parse(t, head+"versions: {gatus: 1.10}").Versions["gatus"])
}

func TestAddressesAreNormalised(t *testing.T) {
	s := parse(t, `
version: 1
domain: Bücher.Example.
internal: ((secret.LABEL))
nodes:
  core: {mesh: "FD7A:0:0::0011", public: ((secret.PUBLIC)), bind: 192.168.1.2}
users:
  zoe: {email: Zoe@example.com, groups: [administrators]}
  al.b: {email: al@example.com}
git: {url: git@git.example.com:ops/home.git}
`)
	equal(t, "xn--bcher-kva.example", s.Domain)
	equal(t, "((secret.LABEL))", s.Internal)
	equal(t, Node{Mesh: "fd7a::11", Public: "((secret.PUBLIC))", Bind: "192.168.1.2", Server: true}, s.Nodes["core"])
	equal(t, "ssh://git@git.example.com/ops/home.git", s.Git.URL)
	equal(t, []string{"zoe", "al.b"}, s.UserOrder)
}

func TestAGitURLIsReadAsItIsCopied(t *testing.T) {
	for typed, want := range map[string]string{
		"git@git.example.com:ops/home.git":       "ssh://git@git.example.com/ops/home.git",
		"git@git.example.com:/srv/home.git":      "ssh://git@git.example.com/srv/home.git",
		"git@git.example.com:~/home.git":         "ssh://git@git.example.com/~/home.git",
		"git@[fd7a::1]:ops/home.git":             "ssh://git@[fd7a::1]/ops/home.git",
		"git@Bücher.example:ops/home.git":        "ssh://git@xn--bcher-kva.example/ops/home.git",
		"https://bücher.example:8443/bücher.git": "https://xn--bcher-kva.example:8443/bücher.git",
		"ssh://git@[fd7a::1]:2222/ops/home.git":  "ssh://git@[fd7a::1]:2222/ops/home.git",
	} {
		equal(t, want, parse(t, head+"git:\n  url: "+typed).Git.URL)
	}
}

func TestAnAddressThatIsNearlyRightIsCorrected(t *testing.T) {
	for _, test := range []struct{ old, typed, meant string }{
		{"100.64.0.11", "100.64.0.11/32", "100.64.0.11"},
		{"100.64.0.11", "'[FD7A::1]'", "fd7a::1"},
		{"100.64.0.11", "fd7a::1%wg0", "fd7a::1"},
		{"admin@example.com", "admin@Bücher.example", "admin@xn--bcher-kva.example"},
		{"admin@example.com", "admin@example.com.", "admin@example.com"},
	} {
		got := report(t, strings.Replace(head, test.old, test.typed, 1))
		if !strings.HasSuffix(got, didYouMean(test.meant)) {
			t.Errorf("%s gives %s", test.typed, got)
		}
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	equal(t, parse(t, head+`apps:
  a: {image: a:1, port: 80, env: {A: 1, B: 1}}
  b: {image: a:1, port: 81, env: {A: 1, B: 2, C: 3}, args: [2]}
`), parse(t, head+`apps:
  a: &app {image: a:1, port: 80, env: &env {A: 1, B: 1}}
  b:
    port: 81
    <<: *app
    env: {<<: [{B: &two 2}, *env], C: 3}
    args: [*two]
`))
}

func TestEncodingsGiveTheCleanResult(t *testing.T) {
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	good := readFile(t, "testdata/full.yaml")
	bad := "extra: é\n" + head + "apps:\n  a:\n    files:\n      f: |\n        é ((\n"
	for name, save := range map[string]func(string) string{
		"CRLF":      crlf,
		"CR":        strings.NewReplacer("\n", "\r").Replace,
		"BOM":       func(text string) string { return "\ufeff" + text },
		"UTF-16 LE": func(text string) string { return utf16(unicode.LittleEndian, crlf(text)) },
		"UTF-16 BE": func(text string) string { return utf16(unicode.BigEndian, text) },
		"markers":   func(text string) string { return text + "...\n---\n" },
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, parse(t, good), parse(t, save(good)))
			equal(t, report(t, bad), report(t, save(bad)))
		})
	}
}

func TestFileFromTheFolder(t *testing.T) {
	load := func(t *testing.T, create func(name string)) (*Spec, error) {
		t.Helper()
		dir := t.TempDir()
		create(filepath.Join(dir, "my app.conf"))
		return Parse([]byte(head+"apps: {a: {image: a:1, files: {conf: {from: ./my app.conf}}}}"), dir)
	}
	t.Run("as Windows saves it", func(t *testing.T) {
		s, err := load(t, func(name string) { writeFile(t, name, "\ufeffkey = ((secret.KEY))\r\n") })
		if err != nil {
			t.Fatal(err)
		}
		equal(t, File{From: "my app.conf", Content: "key = ((secret.KEY))\n"}, s.Apps["a"].Files["conf"])
	})
	t.Run("not text", func(t *testing.T) {
		_, err := load(t, func(name string) { writeFile(t, name, "a\nb\x00") })
		equal(t, "my app.conf:2:2: apps.a.files.conf: this is not UTF-8 text; save the file as UTF-8",
			problemsOf(t, err).Error())
	})
	t.Run("a link out of the folder", func(t *testing.T) {
		outside := filepath.Join(t.TempDir(), "outside")
		writeFile(t, outside, "private")
		_, err := load(t, func(name string) {
			if err := os.Symlink(outside, name); err != nil {
				t.Fatal(err)
			}
		})
		equal(t, `croft.yaml:5:39: apps.a.files.conf.from: cannot read "my app.conf": path escapes from parent`,
			problemsOf(t, err).Error())
	})
}

const withChart = head + `apps:
  b:
    chart:
      repository: oci://example.com/charts
      name: b
      version: 1.2.3
      values:
        replicas: 2
        base: &base {url: ((url)), tag: "1.10"}
        more: [{<<: *base, debug: true, extra: null}]
  a: {image: a:1, init: [i], env: {Z: z, EMPTY: ""}, files: {f: text}, local: {command: [run]}}
`

func TestChartValuesKeepTheirTypesAndLoseTheirAliases(t *testing.T) {
	values, err := yaml.Marshal(&parse(t, withChart).Apps["b"].Chart.Values)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, `replicas: 2
base: {url: ((url)), tag: "1.10"}
more: [{debug: true, extra: null, url: ((url)), tag: "1.10"}]
`, string(values))
}

func TestAChartValueThatCouldBeReadInTwoWaysIsRefused(t *testing.T) {
	with := func(value string) string { return strings.Replace(withChart, "replicas: 2", "replicas: "+value, 1) }
	for want, values := range map[string][]string{
		"write true or false": {"yes", "No", "ON", "off", "y"},
		"respelled as a number": {
			"1.10", "2.0", "0755", "089", "0x1F", "1e3", "12e45", "1_000", "+1", ".5", ".inf", "123456789012345678901",
		},
	} {
		for _, value := range values {
			const place = "croft.yaml:12:19: apps.b.chart.values.replicas: "
			if got := report(t, with(value)); !strings.HasPrefix(got, place) || !strings.Contains(got, want) {
				t.Errorf("%s gives %s", value, got)
			}
		}
	}
	for value, want := range map[string]any{
		"0": 0, "-12": -12, "1.5": 1.5, "0.05": 0.05, "0o755": 0o755, "!!float 2.0": 2.0, "True": true,
		`"1.10"`: plan.Text("1.10"), "'no'": plan.Text("no"),
		"1.10.0": plan.Text("1.10.0"), "2026-01-02": plan.Text("2026-01-02"),
	} {
		values, err := plan.Value(new(parse(t, with(value)).Apps["b"].Chart.Values))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, want, values.(map[string]any)["replicas"])
	}
}

func TestTexts(t *testing.T) {
	s := parse(t, withChart)
	var all []string
	for at, text := range s.Texts() {
		all = append(all, at.String()+"="+string(text))
	}
	equal(t, []string{
		"domain=example.com", "internal=in", "nodes.core.mesh=100.64.0.11",
		"apps.a.local.command[0]=run", "apps.a.init[0][0]=i",
		"apps.a.env.EMPTY=", "apps.a.env.Z=z", "apps.a.files.f=text",
		"apps.b.chart.values.base.url=((url))", "apps.b.chart.values.base.tag=1.10",
		"apps.b.chart.values.more[0].url=((url))", "apps.b.chart.values.more[0].tag=1.10",
	}, all)

	for stop := 1; stop <= len(all); stop++ {
		var calls int
		s.Texts()(func(Path, plan.Text) bool { calls++; return calls < stop })
		equal(t, stop, calls)
	}
}

func FuzzParse(f *testing.F) {
	seeds, err := filepath.Glob("testdata/problems/*.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for _, name := range seeds {
		f.Add(txtar.Parse([]byte(readFile(f, name))).Files[0].Data)
	}
	texts := []string{readFile(f, "testdata/full.yaml"), starter, withChart, "a: &a [*a]", "\xff\xfea\x00", "\t{"}
	for _, text := range texts {
		f.Add([]byte(text))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		// The check refuses only references to volumes, so that files with other references are still accepted.
		s, err := Parse(data, dir, func(s *Spec, report func(Path, string)) {
			refuseReferences(s, func(at Path, message string) {
				if strings.HasPrefix(message, "((volumes.") {
					report(at, message)
				}
			})
		})
		if err != nil {
			for _, p := range problemsOf(t, err) {
				if p.Line < 1 || p.Column < 1 || p.Message == "" || strings.Contains(p.String(), "\n") {
					t.Errorf("malformed problem %#v", p)
				}
			}
			return
		}
		if s.Version != 1 || s.Domain == "" || s.Server() == "" || len(s.UserOrder) == 0 {
			t.Errorf("accepted without what is required: %+v", s)
		}
		for at, text := range s.Texts() {
			if _, err := text.Segments(); err != nil {
				t.Errorf("accepted %s: %v", at, err)
			}
		}
	})
}
