package ops

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
)

// takenSecrets tells whether croft.yaml reads a secret, or a store has another value under its name. So an app that was
// removed and is imported again finds its own secrets.
func (p Project) takenSecrets(s *spec.Spec) func(name, value string) bool {
	stores := sync.OnceValue(func() (stores []secretStore) {
		if store, err := sopsfile.Open(p.Dir); err == nil {
			stores = append(stores, store)
		}
		if state, err := p.state(); err == nil {
			stores = append(stores, state.Secrets())
		}
		return stores
	})
	inUse := map[plan.Text]bool{}
	for _, text := range s.Texts() {
		for _, reference := range text.References() {
			inUse[plan.Ref(string(reference))] = true
		}
	}
	return func(name, value string) bool {
		if inUse[plan.Ref("secret", name)] {
			return true
		}
		return value != "" && slices.ContainsFunc(stores(), func(store secretStore) bool {
			if !store.Has(name) {
				return false
			}
			values, _ := store.Load() // a value that cannot be compared is another
			return values[name] != value
		})
	}
}

// storeImportedSecrets puts the values in the encrypted file, for a server or a cluster, and in the store of croft up,
// which never reads that file. undo takes them out again, and is also for when it fails.
func (p Project) storeImportedSecrets(result *ImportResult) (undo func() error, err error) {
	given := secrets.Values{}
	for _, secret := range result.Secrets {
		if secret.Value != "" {
			given[secret.Name] = secret.Value
		}
	}
	result.Stored = slices.Sorted(maps.Keys(given))
	result.Added.Secrets = slices.DeleteFunc(result.Added.Secrets, func(name string) bool { return given[name] != "" })
	var steps []func() error
	undo = func() (err error) {
		for _, step := range slices.Backward(steps) {
			err = errors.Join(err, step())
		}
		return err
	}
	if len(given) == 0 {
		return undo, nil
	}

	if !p.hasFile(SecretsFile) {
		if err := repo.CheckSecretsFile(p.Dir, p.Croft); err != nil {
			return undo, err
		}
		created, err := sopsfile.Init(p.Dir)
		for _, name := range created.Wrote {
			steps = append(steps, func() error { return os.Remove(filepath.Join(p.Dir, name)) })
		}
		if result.KeyPath = created.KeyPath; err != nil {
			return undo, err
		}
	}
	encrypted, err := repo.OpenSecrets(p.Dir, p.Croft)
	if err != nil {
		return undo, err
	}
	path := filepath.Join(p.Dir, SecretsFile)
	before, err := os.ReadFile(path)
	if err != nil {
		return undo, err
	}
	if _, err := addSecrets(encrypted, given); err != nil {
		return undo, fmt.Errorf("store the app's passwords in %s: %w", SecretsFile, err)
	}
	steps = append(steps, func() error { return replaceFile(path, before) })
	result.Stores = []string{SecretsFile}

	// Making a state for croft up beside a server or a cluster would leave every later command to ask which is meant.
	if !slices.Contains(result.Added.Platforms, Local) {
		return undo, nil
	}
	state, err := p.state()
	if err != nil {
		return undo, err
	}
	added, err := addSecrets(state.Secrets(), given)
	if err != nil {
		return undo, fmt.Errorf("store the app's passwords for croft up: %w", err)
	}
	steps = append(steps, func() error {
		_, err := state.Secrets().Update(func(values secrets.Values) error {
			maps.DeleteFunc(values, func(name, _ string) bool { return slices.Contains(added, name) })
			return nil
		})
		return err
	})
	result.Stores = append(result.Stores, "the secrets of croft up")
	return undo, nil
}

// addSecrets replaces no value, and returns the names that are new.
func addSecrets(store secretStore, given secrets.Values) (added []string, err error) {
	_, err = store.Update(func(values secrets.Values) error {
		for name, value := range given {
			switch values[name] {
			case value:
				continue
			case "":
				added = append(added, name)
			default:
				return fmt.Errorf("%s was set meanwhile; try again", name)
			}
			if err := values.Set(plan.Secret{Name: name, Recipe: plan.Supplied}, value, nil); err != nil {
				return err
			}
		}
		return nil
	})
	return added, err
}
