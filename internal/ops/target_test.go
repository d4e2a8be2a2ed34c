package ops

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newProject returns an empty folder, whose state and key are the test's own.
func newProject(t *testing.T) Project {
	t.Helper()
	t.Setenv("CROFT_STATE", filepath.Join(t.TempDir(), "state"))
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("SOPS_AGE_KEY", "")
	t.Setenv("SOPS_AGE_KEY_FILE", "")
	return Project{Dir: t.TempDir(), Croft: "croft"}
}

// A step leaves behind what one command would.
type step func(Project) error

func initialise(p Project) error {
	_, err := p.Init(nil)
	return err
}

func makeState(p Project) error {
	state, err := p.state()
	if err != nil {
		return err
	}
	return state.Create()
}

func makeTree(p Project) error {
	entry := filepath.Join(p.Dir, tree.Entry)
	return errors.Join(os.MkdirAll(filepath.Dir(entry), 0o755), os.WriteFile(entry, nil, 0o644))
}

func setClusterSecret(p Project) error {
	store, err := sopsfile.Open(p.Dir)
	if err != nil {
		return err
	}
	_, err = store.Update(func(values secrets.Values) error {
		values["API_KEY"] = "hunter2"
		return nil
	})
	return err
}

func damageSecretsFile(p Project) error {
	return os.WriteFile(filepath.Join(p.Dir, SecretsFile), []byte("<<<<<<<\n"), 0o644)
}

const ambiguous TargetKind = "ambiguous"

func chosen(t *testing.T, p Project, selection Selection) TargetKind {
	t.Helper()
	target, err := p.Target(selection)
	if errors.Is(err, errAmbiguousTarget) || errors.Is(err, errAmbiguousSecrets) {
		return ambiguous
	}
	must(t, err)
	return target.Kind()
}

func TestTargetIsChosen(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "kubeconfig"))
	byFlags := map[Selection]TargetKind{
		{Local: true}: Local,
		{Local: true, Kube: Kube{Config: "file"}}: Local,
		{Local: true, Kube: Kube{Context: "lab"}}: Local,
		{Local: true, ForSecrets: true}:           Local,
		{Cluster: true}:                           Cluster,
		{Cluster: true, ForSecrets: true}:         Cluster,
		{Kube: Kube{Config: "file"}}:              Cluster,
		{Kube: Kube{Context: "lab"}}:              Cluster,
	}
	for _, test := range []struct {
		after string
		steps []step
		// These are chosen when no flag is given.
		platform, secrets TargetKind
	}{
		{"nothing", nil, Local, Local},
		{"up", []step{makeState}, Local, Local},
		{"init", []step{initialise}, Local, Cluster},
		{"init and up", []step{initialise, makeState}, Local, Local},
		{"init and set", []step{initialise, setClusterSecret}, Local, Cluster},
		{"init, set and up", []step{initialise, setClusterSecret, makeState}, Local, ambiguous},
		{"init, up and a bad merge", []step{initialise, makeState, damageSecretsFile}, Local, ambiguous},
		{"init and render", []step{initialise, makeTree}, Cluster, Cluster},
		{"init, render and up", []step{initialise, makeTree, makeState}, ambiguous, ambiguous},
		{"render and losing the secrets file", []step{makeTree}, Cluster, Cluster},
	} {
		t.Run("after "+test.after, func(t *testing.T) {
			p := newProject(t)
			for _, step := range test.steps {
				must(t, step(p))
			}
			byFlags[Selection{}] = test.platform
			byFlags[Selection{ForSecrets: true}] = test.secrets
			for selection, want := range byFlags {
				if got := chosen(t, p, selection); got != want {
					t.Errorf("%+v chooses %s, want %s", selection, got, want)
				}
			}
		})
	}
}

func TestClusterIsChosenWhateverIsWrongWithTheLocalState(t *testing.T) {
	p := newProject(t)
	state := os.Getenv("CROFT_STATE")
	must(t, os.Mkdir(state, 0o700))
	must(t, os.WriteFile(filepath.Join(state, "croft-state.json"), []byte(`{"version": 999}`), 0o600))
	if _, err := p.Target(Selection{Local: true}); err == nil {
		t.Error("the state of a newer croft is accepted")
	}
	if got := chosen(t, p, Selection{Cluster: true}); got != Cluster {
		t.Errorf("chose %s", got)
	}
}
