package rendered

import (
	"bytes"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	sopsage "github.com/getsops/sops/v3/age"
	sopsyaml "github.com/getsops/sops/v3/stores/yaml"
	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/tree/checkout"
)

// A folder is a repository on disk, with a real secrets file and keys of its own.
type folder struct {
	t        tester
	dir, key string
}

func newFolder(tb testing.TB, source string) folder {
	tb.Helper()
	f := folder{t: tb, dir: tb.TempDir()}
	check(tb, os.CopyFS(filepath.Join(f.dir, "manifests"), os.DirFS("testdata/manifests")))
	_, err := sopsfile.Init(f.dir)
	check(tb, err)
	c, err := planned(source)
	check(tb, err)
	supplied := secrets.Values{}
	for _, secret := range c.Secrets() {
		if secret.Recipe == plan.Supplied {
			supplied[secret.Name] = madeUp(secret.Name)
		}
	}
	f.key = f.set(supplied)[sopsfile.ClusterKey]
	return f
}

// set stores some values, and returns them all.
func (f folder) set(changed secrets.Values) secrets.Values {
	store, err := sopsfile.Open(f.dir)
	check(f.t, err)
	values, err := store.Update(func(values secrets.Values) error { maps.Copy(values, changed); return nil })
	check(f.t, err)
	return values
}

func (f folder) render(source string) []checkout.Change {
	c, err := planned(source)
	check(f.t, err)
	result, err := repo.Repository{Cluster: c, Dir: f.dir, Croft: "croft"}.Render(checkout.Options{Verify: findNothing})
	check(f.t, err)
	return result.Changes
}

func (f folder) deploy(source string) *cluster {
	f.render(source)
	return reconcile(f.t, readFolder(f.t, f.dir, "."), f.key)
}

func TestAChangeRestartsAndEncryptsOnlyWhatReadsIt(t *testing.T) {
	source := oneNode(t)
	f := newFolder(t, source)
	before := f.deploy(source)
	// Each change comes on top of the one before.
	for _, change := range []struct {
		name, old, replacement, secret string
		restarted, encrypted           []string
	}{
		{name: "nothing"},
		{name: "a value", old: "GREETING: hello", replacement: "GREETING: hi", restarted: []string{"photos"}},
		{name: "a file", old: "{from: photos.conf}", replacement: "new", restarted: []string{"photos"}},
		{
			name: "a file with a secret", old: "password = ", replacement: "pass = ",
			restarted: []string{"photos"}, encrypted: []string{"photos"},
		},
		{
			name: "a setting in the ingresses' file", old: "average: 50", replacement: "average: 60",
			restarted: []string{"traefik-edge", "traefik-internal"},
		},
		{
			name: "a secret in a file and a chart", secret: "SMTP_PASSWORD",
			restarted: []string{"photos", "wiki"}, encrypted: []string{"photos", "wiki-values"},
		},
		{
			name: "a shared secret", secret: "random/cache/PASSWORD",
			restarted: []string{"cache", "photos"}, encrypted: []string{"cache", "photos"},
		},
		{
			name: "a database's password", secret: "database/gatus",
			restarted: []string{"gatus"}, encrypted: []string{"gatus", "tenant-gatus"},
		},
		{
			name: "the secret of an app's manifests", secret: "random/board/KEY",
			restarted: []string{"web"}, encrypted: []string{"board-env"},
		},
		{
			name: "Copyparty's header", secret: "random/copyparty/PROOF",
			restarted: []string{"copyparty"}, encrypted: []string{"cluster-values", "copyparty"},
		},
		{name: "the bucket's key", secret: "S3_KEY", restarted: []string{"k8up"}, encrypted: []string{"restic"}},
		{name: "a secret that no pod is given", secret: "CLOUDFLARE_API_TOKEN", encrypted: []string{"dns-credentials"}},
		{name: "an unused secret", secret: "UNUSED"},
		{name: "an address that is only printed", old: "203.0.113.10", replacement: "203.0.113.20"},
		{
			name: "a substituted address", old: "100.64.0.11", replacement: "100.64.0.21",
			restarted: []string{"gatus", "traefik-internal"}, encrypted: []string{"cluster-values"},
		},
	} {
		if change.secret != "" {
			f.set(secrets.Values{change.secret: madeUp("another " + change.secret)})
		} else if change.old != "" {
			source = edit(t, source, change.old, change.replacement)
		}
		after := f.deploy(source)
		equal(t, change.name+" restarts", restarted(before, after), change.restarted)
		equal(t, change.name+" encrypts", encrypted(before.files, after.files), change.encrypted)
		before = after
	}
}

// A stale pod is as wrong as a needless restart, whichever pods the domain reaches.
func TestANewDomainRestartsExactlyThePodsThatReceiveIt(t *testing.T) {
	source := edit(t, oneNode(t), "domain: example.com", "domain: ((secret.DOMAIN))")
	deployAt := func(domain string) *cluster {
		return reconcile(t, render(t, source, secrets.Values{"DOMAIN": domain}), sharedKey)
	}
	before, after := deployAt("example.org"), deployAt("example.net")
	want := []string{"grafana", "wiki"} // these are charts
	for _, p := range after.pods() {
		if name := p.owner.Name; !reflect.DeepEqual(before.run(name), after.run(name)) {
			want = append(want, name)
		}
	}
	slices.Sort(want)
	includes(t, "pods that receive the domain", want, "gatus", "glance", "dex", "oauth2-proxy")
	equal(t, "restarted", restarted(before, after), want)
}

// restarted lists the workloads whose pod template differs, and the releases that would be upgraded.
func restarted(before, after *cluster) (names []string) {
	for _, p := range after.pods() {
		if !reflect.DeepEqual(p.PodTemplateSpec, before.pod(p.owner.Name).PodTemplateSpec) {
			names = append(names, p.owner.Name)
		}
	}
	for _, o := range after.all("HelmRelease") {
		if !bytes.Equal(o.json, before.byID[o.String()].json) {
			names = append(names, o.Name)
		}
	}
	slices.Sort(names)
	return names
}

func encrypted(before, after repository) (names []string) {
	for file, content := range after {
		name, isSecret := strings.CutPrefix(path.Base(file), "secret-")
		if isSecret && !bytes.Equal(content, before[file]) {
			names = append(names, strings.TrimSuffix(name, ".sops.yaml"))
		}
	}
	slices.Sort(names)
	return names
}

func TestNothingThatGitWouldCommitGivesASecretAway(t *testing.T) {
	f := newFolder(t, twoNodes())
	f.render(twoNodes())
	values := slices.Collect(maps.Values(f.set(nil)))
	f.committed().checkHidden(t, append(values, "example.com", "100.64.0.1", "203.0.113.10")...)
}

func TestTheClustersKeyDoesNotOpenTheOperatorsFile(t *testing.T) {
	f := newFolder(t, bare)
	files := f.deploy(bare).files
	var key sopsage.ParsedIdentities
	check(t, key.Import(f.key))
	opens := map[string]bool{
		"infra/pocket-id/app/secret-pocket-id.sops.yaml": true,
		sopsfile.FileName: false,
	}
	for name, want := range opens {
		document, err := new(sopsyaml.Store).LoadEncryptedFile(files[name])
		check(t, err)
		_, err = openDataKey(document.Metadata, key)
		equal(t, "the key opens "+name, err == nil, want)
	}
}

func TestADaemonSetAmongAnAppsManifestsRestartsWithItsSecretAndStaysOnEveryNode(t *testing.T) {
	agent := func(key string) corev1.PodTemplateSpec {
		files := render(t, bare+"apps:\n  board: {manifests: manifests, env: {KEY: "+key+"}}\n", nil)
		files["manifests/agent.yaml"] = []byte("{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, " +
			"spec: {template: {spec: {containers: []}}}}")
		return reconcile(t, files, sharedKey, "board.manifests").pod("agent").PodTemplateSpec
	}
	before, after := agent("((random.ONE))"), agent("((random.OTHER))")
	equal(t, "it restarts", maps.Equal(before.Annotations, after.Annotations), false)
	equal(t, "its nodes", after.Spec.NodeSelector, nil)
}
