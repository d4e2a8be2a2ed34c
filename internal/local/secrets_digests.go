package local

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

func digestOf(name, value string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name+"\x00"+value)))
}

// Accept records that the named secrets are meant to have the values that they have now.
func (s Secrets) Accept(names ...string) error {
	if len(names) == 0 {
		return nil
	}
	_, err := s.File.Update(func(values secrets.Values) error {
		return s.updateDigests(func(digests map[string]string) {
			for _, name := range names {
				if digests[name] != "" {
					digests[name] = digestOf(name, values[name])
				}
			}
		})
	})
	return err
}

// addDigests records one for each of the plan's generated secrets that has none.
func (s Secrets) addDigests(p *plan.Plan, values secrets.Values) error {
	return s.updateDigests(func(digests map[string]string) {
		for _, secret := range SecretsOf(p) {
			if secrets.IsGenerated(secret) && digests[secret.Name] == "" {
				digests[secret.Name] = digestOf(secret.Name, values[secret.Name])
			}
		}
	})
}

// updateDigests does nothing until the names are recorded. The caller holds the lock of the secrets.
func (s Secrets) updateDigests(change func(digests map[string]string)) error {
	var recorded secretNames
	if err := s.state.readJSON(secretNamesFile, &recorded); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	digests := map[string]string{}
	maps.Copy(digests, recorded.Digests)
	change(digests)
	if maps.Equal(digests, recorded.Digests) {
		return nil
	}
	if err := s.state.writeJSON(secretNamesFile, secretNames{recorded.Names, digests}); err != nil {
		return fmt.Errorf("record the secrets' digests: %w", err)
	}
	return nil
}

// altered names the plan's generated secrets that have other values than croft last stored.
func (s Secrets) altered(p *plan.Plan, values secrets.Values) (names []string) {
	var recorded secretNames
	_ = s.state.readJSON(secretNamesFile, &recorded) // Fill has just read it
	for _, secret := range SecretsOf(p) {
		digest, isRecorded := recorded.Digests[secret.Name]
		if isRecorded && digest != digestOf(secret.Name, values[secret.Name]) {
			names = append(names, secret.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
