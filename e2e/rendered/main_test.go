// Package rendered tests the repository that croft render writes, by reading it as Flux and the kubelet would.
//
// The reader shares no code with the renderer, and holds no key but the cluster's.
package rendered

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sopsage "github.com/getsops/sops/v3/age"
	"pgregory.net/rapid"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

// A tester is a test, a benchmark or one case of a property.
type tester = rapid.TB

var (
	// sharedStore encrypts for every render that stays in memory, and sharedKey is its cluster's key.
	sharedStore *sopsfile.Store
	sharedKey   string
	// userFolders holds the variables that TestMain points away from the user's keys, as they were.
	userFolders = map[string]string{}
)

func TestMain(m *testing.M) {
	flag.Parse()
	dir, err := os.MkdirTemp("", "croft-rendered-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = makeKeys(dir)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func makeKeys(dir string) (err error) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME"} {
		userFolders[name] = os.Getenv(name)
		err = errors.Join(err, os.Setenv(name, filepath.Join(dir, "home")))
	}
	repository := filepath.Join(dir, "repository")
	err = errors.Join(err, os.Unsetenv(sopsage.SopsAgeKeyEnv), os.Unsetenv(sopsage.SopsAgeKeyFileEnv))
	err = errors.Join(err, os.Mkdir(repository, 0o700))
	if err != nil {
		return err
	}
	if _, err := sopsfile.Init(repository); err != nil {
		return err
	}
	if sharedStore, err = sopsfile.Open(repository); err != nil {
		return err
	}
	values, err := sharedStore.Load()
	sharedKey = values[sopsfile.ClusterKey]
	return err
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mentions reports whether there is an error, with each of the phrases in its message.
func mentions(err error, phrases ...string) bool {
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(err), phrase) {
			return false
		}
	}
	return err != nil
}

// hush is in every secret that a test does not choose, so that a leak is easy to find.
const hush = "hush"

// madeUp is the value of a secret that a test does not choose. It has the form of a token.
func madeUp(name string) string { return fmt.Sprintf("%s%.14x", hush, sha256.Sum256([]byte(name))) }

// A fixedVault encrypts for real, but its values and revisions are the same in every run.
type fixedVault struct {
	*sopsfile.Store
	values secrets.Values
}

func (v fixedVault) Load() (secrets.Values, error) { return v.values, nil }

func (v fixedVault) Revision(name string) string {
	if v.values[name] == "" {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(v.values[name])))
}

// planned plans a croft.yaml as croft render does. The files that it names are in testdata.
func planned(source string) (tree.Cluster, error) {
	return planOf(specFrom(source))
}

func specFrom(source string) (*spec.Spec, error) {
	return spec.Parse([]byte(source), "testdata", platform.CheckCluster, platform.Check)
}

func planOf(s *spec.Spec, err error) (tree.Cluster, error) {
	if err != nil {
		return tree.Cluster{}, err
	}
	p, err := platform.Production(s).Plan(plan.Cluster)
	if err != nil {
		return tree.Cluster{}, err
	}
	return repo.Describe(p), nil
}

func renderFiles(source string, chosen secrets.Values) ([]checkout.File, error) {
	c, err := planned(source)
	if err != nil {
		return nil, err
	}
	return filesOf(c, chosen)
}

func filesOf(c tree.Cluster, chosen secrets.Values) ([]checkout.File, error) {
	vault := fixedVault{sharedStore, secrets.Values{}}
	for _, secret := range c.Secrets() {
		vault.values[secret.Name] = madeUp(secret.Name)
	}
	maps.Copy(vault.values, chosen)
	return c.Files(vault, nil)
}

// A repository holds files' content by path.
type repository map[string][]byte

// render returns what an operator would push: the generated files, and their own manifests.
func render(t tester, source string, chosen secrets.Values) repository {
	t.Helper()
	files, err := renderFiles(source, chosen)
	check(t, err)
	return pushed(t, files)
}

func pushed(t tester, files []checkout.File) repository {
	t.Helper()
	r := readFolder(t, "testdata", "manifests")
	for _, file := range files {
		if r[file.Path] != nil {
			t.Fatalf("%s is rendered twice", file.Path)
		}
		r[file.Path] = file.Content
		if file.Seal != nil {
			var err error
			r[file.Path], err = file.Seal()
			check(t, err)
		}
	}
	return r
}

// deploy returns the cluster that a croft.yaml leads to.
func deploy(t tester, source string) *cluster {
	t.Helper()
	return reconcile(t, render(t, source, nil), sharedKey)
}

func readFolder(t tester, root, folder string) repository {
	t.Helper()
	r, files := repository{}, os.DirFS(root)
	check(t, fs.WalkDir(files, folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			r[path], err = fs.ReadFile(files, path)
		}
		return err
	}))
	return r
}

// oneNode is a croft.yaml that uses most keys.
func oneNode(t tester) string {
	t.Helper()
	source, err := os.ReadFile("testdata/one-node.yaml")
	check(t, err)
	return string(source)
}

func twoNodes() string { return string(spec.Starter()) }

// bare is a platform with no apps.
const bare = `version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11, server: true}
  gate: {mesh: 100.64.0.12, public: 203.0.113.10}
users:
  admin: {email: admin@example.com, groups: [administrators]}
`

// edit replaces text that has to be there.
func edit(t tester, source, old, replacement string) string {
	t.Helper()
	if !strings.Contains(source, old) {
		t.Fatalf("croft.yaml has no %q", old)
	}
	return strings.ReplaceAll(source, old, replacement)
}
