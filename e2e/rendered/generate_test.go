package rendered

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/croft/croft/internal/secrets"
)

// awkward holds what some layer between croft.yaml and a process might take for its own syntax.
var awkward = []string{
	"$", "$$", "$$$", "$X", "${X}", "${DOMAIN}", "$${DOMAIN}", "${X:=d}", "${", "${}",
	"$(E0)", "$$(E0)", "$(", "$(CROFT_SECRET_S0)",
	"(", "((", "((((", "((url))", ")", "))", "{{ .Values.x }}", "{{", "}", "%{X}", "%s",
	`"`, "'", "`", `\`, `\n`, `\u0000`, `\$`,
	"yes", "No", "on", "y", "true", "null", "~",
	"0123", "0o17", "0x1F", "1e3", "1.10", "1_000", "1:30", ".inf", "-", "2001-12-14", "=", "<<",
	"a: b", ":", "#", " #", "- ", "? ", "[a]", "{a}", "*a", "&a", "!a", "|", ">", "@", ",", "---", "...", "ENC[x]",
	" ", "  ", "\n", "\n\n", "\r", "\r\n", "\t", "\x1b", "\x7f",
	"\u0085", "\u009f", "\u00a0", "\u2028", "\ufeff", "\uffff", "é", "🦀",
	"word", strings.Repeat("long line ", 12),
}

// A text is what croft.yaml says, and what the process should receive.
type text struct{ typed, received string }

// A writer draws the texts of one file.
type writer struct {
	t *rapid.T
	// pieces are literal, and references are what the texts may refer to.
	pieces     []string
	references []text
}

func (w writer) literal() string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(w.pieces), 0, 4).Draw(w.t, "literal"), "")
}

func (w writer) text() (out text) {
	for i := range rapid.SampledFrom([]int{1, 1, 2, 3}).Draw(w.t, "literals") {
		if i > 0 {
			reference := rapid.SampledFrom(w.references).Draw(w.t, "reference")
			out = text{out.typed + reference.typed, out.received + reference.received}
		}
		literal := w.literal()
		out = text{out.typed + strings.ReplaceAll(literal, "((", "(((("), out.received + literal}
	}
	return out
}

// A drawnFile is a random valid croft.yaml, and what follows from it.
type drawnFile struct {
	strings.Builder
	secrets secrets.Values
	// hidden holds what the tree must not show.
	hidden []string
	calls  []call
	// processes holds what each app with an image receives, and inits the words of its init step.
	processes map[string]process
	inits     map[string][]string
	// envs holds the Secret of each app without an image, and values the values of each chart.
	envs, values map[string]map[string]string

	writer
	nodes          []string
	domain, inside string
	provider       string
}

func (f *drawnFile) line(format string, args ...any) { fmt.Fprintf(f, format+"\n", args...) }

func (f *drawnFile) maybe(what string) bool { return rapid.Bool().Draw(f.t, what) }

func pick[T any](t *rapid.T, what string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, what)
}

func pickSome(t *rapid.T, what string, least, most int, choices ...string) []string {
	return rapid.Permutation(choices).Draw(t, what)[:rapid.IntRange(least, most).Draw(t, "count")]
}

// identifying writes a value either in croft.yaml or as a secret.
func (f *drawnFile) identifying(name, value string) string {
	f.hidden = append(f.hidden, value)
	if f.maybe(name + " is a secret") {
		f.secrets[name] = value
		return "((secret." + name + "))"
	}
	// Typed anywhere else, the label stays in the clear, and so does an address that ends in a colon.
	if strings.ContainsAny(value, ".:") && !strings.HasSuffix(value, ":") {
		f.pieces = append(f.pieces, value, value, value)
	}
	return value
}

func drawFile(t *rapid.T) *drawnFile {
	f := drawPlatform(t)
	f.drawComponents()
	f.drawShared()
	f.drawApps()
	t.Logf("secrets: %+q\ncroft.yaml:\n%s", f.secrets, f)
	return f
}

func drawPlatform(t *rapid.T) *drawnFile {
	f := &drawnFile{
		writer:    writer{t: t, pieces: slices.Clone(awkward)},
		secrets:   secrets.Values{},
		hidden:    []string{hush},
		processes: map[string]process{},
		inits:     map[string][]string{},
		envs:      map[string]map[string]string{},
		values:    map[string]map[string]string{},
	}
	f.domain = pick(t, "domain", "example.com", "a.b-c.example.org", "0x1f.example")
	f.inside = pick(t, "internal", "inner-zone", "90210733")
	f.line("version: 1\ndomain: %q\ninternal: %q", f.identifying("DOMAIN", f.domain), f.identifying("LABEL", f.inside))
	f.line("users:\n  admin: {email: admin@mail.test, groups: [administrators, family]}\nnodes:")
	f.nodes = pickSome(t, "nodes", 1, 3, "core", "no", "1", "1e3", "a-b", "null", strings.Repeat("n", 63))
	public := rapid.IntRange(-1, len(f.nodes)-1).Draw(t, "public node")
	for i, node := range f.nodes {
		address := func(key string, forms ...string) {
			f.line("    %s: %q", key, f.identifying(fmt.Sprint(key, i), fmt.Sprintf(pick(t, key, forms...), i+1)))
		}
		f.line("  %q:\n    server: %t", node, i == 0)
		address("mesh", "100.64.0.%d", "fd7a:115c::%d", "fd7a:%d::")
		if i == public {
			address("public", "203.0.113.%d", "2001:db8:%d::")
			if f.maybe("NAT") {
				address("bind", "192.168.1.%d", "fd00::%d")
			}
		}
	}
	for i := range 3 {
		name := fmt.Sprint("S", i)
		f.secrets[name] = f.literal() + pick(t, "core", hush, pick(t, "piece", awkward...)) + f.literal()
		f.references = append(f.references, text{"((secret." + name + "))", f.secrets[name]})
	}
	return f
}

func (f *drawnFile) drawComponents() {
	if f.maybe("ACME") {
		f.line("certificates: {email: admin@mail.test, dns: cloudflare}")
	}
	f.provider = pick(f.t, "provider", "pocket-id", "dex")
	f.line("auth: {provider: %s}\ncomponents:", f.provider)
	optional := []string{"glance", "gatus", "copyparty", "node-exporter", "kube-state-metrics", "vmagent"}
	for _, name := range pickSome(f.t, "components", 0, 4, optional...) {
		if name == "node-exporter" || f.maybe("off") {
			f.line("  %s: {enabled: false}", name)
		} else {
			f.line("  %s: {node: %q}", name, pick(f.t, "node", f.nodes...))
		}
	}
}

// A drawnApp is what other apps need to know of one.
type drawnApp struct {
	name, source string
	port         int
}

func (f *drawnFile) drawApps() {
	var apps []drawnApp
	names := []string{
		"notes", "open-webui", "a", "no", "true", "null", "2fauth", "123", "1e3",
		"app", "config", "tmp", "files", "database", strings.Repeat("x", 40),
	}
	for _, name := range pickSome(f.t, "apps", 1, 5, names...) {
		source := pick(f.t, "source", "image", "image", "image", "chart", "manifests")
		app := drawnApp{name: name, source: source, port: 8000}
		if app.source != "manifests" {
			app.port = pick(f.t, "port", 8080, 80, 443, 5432, 65535, 0)
		}
		apps = append(apps, app)
	}
	f.line("apps:")
	for _, app := range apps {
		f.drawApp(app, apps)
	}
	// A call to an app does not reach its services.
	for i, c := range f.calls {
		isCallee := func(app drawnApp) bool { return app.name == c.to && app.source == "image" }
		if slices.ContainsFunc(apps, isCallee) {
			f.calls[i].to += "/" + c.to
		}
	}
}

func (f *drawnFile) drawApp(app drawnApp, all []drawnApp) {
	w := f.writer
	w.references = append(slices.Clone(w.references), text{"((random.R))", madeUp("random/" + app.name + "/R")})
	f.line("  %q:\n    node: %q", app.name, pick(f.t, "node", f.nodes...))
	if app.port != 0 {
		w.references = append(w.references, f.drawRoute(app)...)
	}
	if f.maybe("database") {
		f.line("    database: true")
		f.calls = append(f.calls, call{app.name, "postgres", 5432})
		w.references = append(w.references, text{"((database.password))", madeUp("database/" + app.name)})
	}

	env := map[string]string{}
	f.line("    env:")
	for _, name := range []string{"E0", "a.b-c", "no", "Z"} {
		value := w.text()
		f.line("      %q: %+q", name, value.typed)
		env[name] = value.received
	}
	var called []string
	for i, other := range all {
		if other.port == 0 || other == app {
			continue
		}
		switch pick(f.t, "call", "none", "none", "calls", "reference") {
		case "none":
			continue
		case "calls":
			called = append(called, fmt.Sprintf("%q", other.name))
		default:
			f.line("      PEER%d: ((apps.%s.url))", i, other.name)
		}
		f.calls = append(f.calls, call{app.name, other.name, other.port})
	}
	f.line("    calls: [%s]", strings.Join(called, ", "))

	switch app.source {
	case "image":
		f.drawContainer(app.name, w, env)
	case "manifests":
		f.line("    manifests: manifests\n    service: {name: web, port: 80}")
		f.envs[app.name] = env
	default:
		if app.name[0] <= '9' {
			f.line("    service: {name: web}")
		}
		f.drawChart(app.name, w)
		f.envs[app.name] = env
	}
}

func (f *drawnFile) drawRoute(app drawnApp) []text {
	f.line("    port: %d", app.port)
	f.calls = append(f.calls, call{"gatus", app.name, app.port})
	if f.maybe("metrics") {
		f.line("    metrics: /metrics")
		f.calls = append(f.calls, call{"vmagent", app.name, app.port})
	}
	expose := pick(f.t, "expose", "internal", "edge", "none")
	f.line("    expose: %s", expose)
	if expose == "none" {
		return nil
	}
	f.calls = append(f.calls, call{fromIngress, app.name, app.port})
	logins, zone := []string{"none"}, f.domain
	if f.provider == "dex" || len(app.name) > 1 {
		logins = append(logins, "oidc\n    oidc: {callback: /back}")
	}
	if expose == "internal" {
		logins, zone = append(logins, "proxy", "proxy\n    groups: [family]\n    open: [/api]"), f.inside+"."+zone
	}
	f.line("    host: %q\n    login: %s", app.name+"0", pick(f.t, "login", logins...))
	return []text{{"((host))", app.name + "0." + zone}}
}

func (f *drawnFile) drawContainer(name string, w writer, env map[string]string) {
	want := process{Env: env, Files: map[string]string{}}
	words := func(format string, first ...string) []string {
		typed := slices.Clone(first)
		for range 3 {
			word := w.text()
			typed, first = append(typed, fmt.Sprintf("%+q", word.typed)), append(first, word.received)
		}
		f.line(format, strings.Join(typed, ", "))
		return first
	}
	f.line("    image: registry.test/app:1.0.0%s", f.drawGrants("    "))
	want.Command = words("    command: [%s]", "run")
	want.Args = words("    args: [%s]")
	f.inits[name] = words("    init: [[%s]]", "prepare")
	f.line("    files:")
	paths := []string{
		"a.conf", "/etc/a.conf", "/srv/a.conf", "0123", "no", ".env", "S0", "ca.crt", "/etc/a b/$x", "/etc/..a",
	}
	for _, file := range pickSome(f.t, "files", 1, 5, paths...) {
		content := w.text()
		f.line("      %q: %+q", file, content.typed)
		if file[0] != '/' {
			file = "/etc/croft/files/" + file
		}
		want.Files[file] = content.received
	}
	f.line("    volumes:")
	volumes := []string{"common", "tmp", "files", "croft-tmp", "device-1", "no", "1", strings.Repeat("v", 63)}
	for _, volume := range pickSome(f.t, "volumes", 0, 3, volumes...) {
		kind := pick(f.t, "kind", "size: 1Gi", "scratch: true", "host: /srv/shared", "host: /run/a.sock",
			"folder: media", "folder: media, readOnly: true", "host: /srv/shared, readOnly: true")
		if volume == "common" {
			kind = "size: 1Gi" // its services mount it too
		}
		f.line("      %q: {path: /%[1]s, %s}", volume, kind)
	}
	f.processes[name] = want
	f.drawServices(name, w)
}

func (f *drawnFile) drawChart(name string, w writer) {
	// Values in the clear cannot hold these, and croft says so.
	w.pieces = slices.DeleteFunc(slices.Clone(w.pieces), func(piece string) bool {
		return strings.ContainsAny(piece, uncarried)
	})
	address := pick(f.t, "repository", "https://charts.test", "oci://charts.test/all")
	f.line("    chart:\n      repository: %s\n      name: app\n      version: 1.0.0\n      values:", address)
	f.values[name] = map[string]string{}
	for _, key := range []string{"a", "b", "on"} {
		value := w.text()
		f.line("        %q: %+q", key, value.typed)
		f.values[name][key] = value.received
	}
}

// uncarried holds characters that Flux loses or refuses in a string.
const uncarried = "\x7f\u0085\u009f\ufeff\uffff"
