package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const serverFlags = "init --server --domain example.com --email kim@example.com --address "

// newEmptyFolder returns a folder with nothing in it, and a key and a state of the test's own.
func newEmptyFolder(t *testing.T) folder {
	t.Helper()
	f := newFolder(t)
	f.dir = t.TempDir()
	return f
}

func (f folder) spec() string {
	f.t.Helper()
	content, err := os.ReadFile(filepath.Join(f.dir, "croft.yaml"))
	if err != nil {
		f.t.Fatal(err)
	}
	return string(content)
}

func (f folder) writeSpec(text string) {
	f.t.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, "croft.yaml"), []byte(text), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

func TestInitWritesAServerAndPrintsItsRecords(t *testing.T) {
	for flags, want := range map[string]struct{ file, output []string }{
		"192.168.77.10": {
			[]string{"{mesh: 192.168.77.10}", "private: [192.168.77.0/24]", "provider: dex", "name: example\n"},
			[]string{"auth.example.com", "*.in.example.com", "192.168.77.10", "answer only 192.168.77.0/24"},
		},
		"203.0.113.10": {
			[]string{"{public: 203.0.113.10}", "private: [203.0.113.10/32]", "\ncertificates:", "http: true"},
			[]string{"203.0.113.10"},
		},
		"203.0.113.10 --private 198.51.100.7,2001:db8::/48 --email o'brien@example.com --domain 123.example": {
			[]string{"198.51.100.7/32, ", "2001:db8::/48", "o'brien@example.com"},
			[]string{"*.in.123.example"},
		},
	} {
		t.Run(flags, func(t *testing.T) {
			f := newEmptyFolder(t)
			result := f.run(serverFlags + flags)
			for _, text := range want.output {
				result.expect(exitOK, text)
			}
			for _, text := range want.file {
				if !strings.Contains(f.spec(), text) {
					t.Errorf("%q is missing from:\n%s", text, f.spec())
				}
			}
			f.run("secrets list --server").expect(exitOK, "users/admin")
		})
	}
}

func TestTheSuggestionsInAServersFileWork(t *testing.T) {
	f := newEmptyFolder(t)
	f.run(serverFlags+"192.168.77.10").expect(exitOK, "wrote croft.yaml")
	uncomment := strings.NewReplacer(
		"\n# certificates:", "\ncertificates:", "\n# backup:", "\nbackup:", "\n# monitoring:", "\nmonitoring:",
		"\n#   ", "\n  ", "{mesh: 192.168.77.10}", "{mesh: 192.168.77.10, public: 203.0.113.10, bind: 192.168.77.10}")
	f.writeSpec(uncomment.Replace(f.spec()))
	refusal := f.run("serve --detach")
	refusal.expect(exitCannotRun, "secrets set NTFY_URL --server")
	refusal.expect(exitCannotRun, "secrets set CLOUDFLARE_API_TOKEN --server")
}

func TestInitOfAServerWritesNothingUnlessAllIsWell(t *testing.T) {
	f := newEmptyFolder(t)
	for line, text := range map[string]string{
		"init --server --domain example.com":     "needs --address and --email",
		"init --domain example.com":              "go with --server",
		serverFlags + "box":                      `--address: expected an IP address, not "box"`,
		serverFlags + "10.0.0.2 --private 10.0":  "--private: expected",
		serverFlags + "10.0.0.2 --email a:b,c:d": "--email: expected",
	} {
		f.run(line).expect(exitCannotRun, text)
	}
	if entries, err := os.ReadDir(f.dir); err != nil || len(entries) > 0 {
		t.Fatalf("the folder holds %v (%v)", entries, err)
	}
	f.run(serverFlags+"10.0.0.2").expect(exitOK, "wrote croft.yaml")
	f.run(serverFlags+"10.0.0.3").expect(exitCannotRun, "croft.yaml exists")
	f.run("init --server").expect(exitOK, "10.0.0.2")
	f.run("init").expect(exitOK, "wrote .github/workflows/croft.yaml")
}

func TestServeRefusesWhatNeedsACluster(t *testing.T) {
	const head = "version: 1\ndomain: example.com\nusers: {kim: {email: kim@example.com, groups: [administrators]}}\n"
	const dex = "auth: {provider: dex}\n"
	const node = "nodes: {core: {mesh: 10.0.0.2}}\ningress: {private: [10.0.0.0/24]}\n"
	const server = head + dex + node
	f := newFolder(t)
	for want, text := range map[string]string{
		"auth.provider: Pocket ID":   head + node,
		"ingress.private is missing": head + dex + "nodes: {core: {mesh: 10.0.0.2}}",
		"nodes: croft serve runs on one machine": head + dex +
			"nodes: {a: {mesh: 10.0.0.2, server: true}, b: {mesh: 10.0.0.3, public: 203.0.113.10}}",
		"apps.a.chart: a chart needs a cluster": server +
			`apps: {a: {chart: {repository: "https://example.com", name: a, version: 1.0.0}}}`,
		"apps.a.manifests: manifests need a cluster": server + "apps: {a: {manifests: .github}}",
		"apps.a.local: croft serve runs only images": server + "apps: {a: {local: {command: [a]}}}",
		"apps.a.services.b.local: croft serve runs only images": server +
			"apps: {a: {image: example.org/a:1.0, services: {b: {local: {command: [b]}}}}}",
		"patches.dex: patches need a cluster": server + `patches: {dex: [{patch: "{}"}]}`,
		"remotes.far: a remote needs a cluster": server +
			"remotes: {far: {type: sftp, options: {host: example.org}}}",
		"versions.dex: another version needs a cluster": server + "versions: {dex: v2.44.0}",
		"secrets.store: Infisical needs a cluster": server +
			`secrets: {store: infisical, address: "https://example.com", project: a, environment: b}`,
	} {
		f.writeSpec(text)
		f.run("serve --detach").expect(exitCannotRun, want)
	}
	if _, err := os.Stat(os.Getenv("CROFT_STATE")); err == nil {
		t.Error("a refused serve has made a state")
	}
}
