package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// Secrets returns the store of the platform's local secrets.
// A server's are those of its current [Config], and are only to be read.
func (s State) Secrets() Secrets {
	if s.Server {
		return Secrets{secrets.File(s.path(configsDir, currentConfig, secretsFile)), s, io.Discard}
	}
	return Secrets{secrets.File(s.path(secretsFile)), s, io.Discard}
}

// Secrets is a file of secrets in a state that may not exist yet. A second file records their names, so that a secret
// that is gone is not taken for one that was never made.
type Secrets struct {
	secrets.File
	state State
	// progress gets lines while many passwords are hashed.
	progress io.Writer
}

// secretNames is the content of that second file.
type secretNames struct {
	Names []string `json:"names"`
	// Digests has one for each generated secret, of the value that croft last stored.
	Digests map[string]string `json:"digests,omitempty"`
}

// Update is [secrets.File.Update], after making the state. A change that makes secrets goes through [Secrets.Fill].
func (s Secrets) Update(change func(secrets.Values) error) (secrets.Values, error) {
	if err := s.state.Create(); err != nil {
		return nil, err
	}
	if !s.state.has(secretsFile) {
		// A daemon that is asked puts back a deleted file, which it would not do over a new one.
		_, _ = s.state.status(context.Background(), false)
	}
	var changed []string
	values, err := s.File.Update(func(values secrets.Values) error {
		before := maps.Clone(values)
		err := change(values)
		for name, value := range values {
			if value != before[name] {
				changed = append(changed, name)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return values, s.Accept(changed...)
}

// Lost lists the plan's generated secrets that were in use and are gone.
func (s Secrets) Lost(p *plan.Plan) ([]string, error) {
	values, err := s.Load()
	if err != nil {
		return nil, err
	}
	used, err := s.namesInUse(p, values)
	return lostSecrets(p, values, used), err
}

// Fill applies change, if there is one, and makes the plan's secrets that have no value. It changes nothing if one of
// those was in use, unless renew names it. It also returns the names of those that were never made before.
func (s Secrets) Fill(
	p *plan.Plan, renew []string, change func(secrets.Values) error,
) (values secrets.Values, added []string, err error) {
	values, err = s.Update(func(values secrets.Values) error {
		used, err := s.namesInUse(p, values)
		if err != nil {
			return err
		}
		// Recording them now keeps what was only inferred, while the user sets the lost ones one at a time.
		if err := s.recordNames(used); err != nil {
			return err
		}
		if err := s.refuseLoss(lostSecrets(p, values, used), renew); err != nil {
			return err
		}
		if change != nil {
			if err := change(values); err != nil {
				return err
			}
		}
		err = values.FillWithProgress(SecretsOf(p), s.progress)
		added = slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool {
			return slices.Contains(used, name)
		})
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	// A name is recorded only once its value is stored, so a kill in between raises no alarm.
	_, err = s.File.Update(func(stored secrets.Values) error {
		used, err := s.namesInUse(p, stored)
		if err != nil {
			return err
		}
		if err := s.recordNames(used); err != nil {
			return err
		}
		return s.addDigests(p, stored)
	})
	return values, added, err
}

// withBackupPassword returns the values of a platform that is running. The up that started it made the password of
// the backups, so one that is missing is lost.
func (s Secrets) withBackupPassword() (secrets.Values, error) {
	if s.state.Server {
		return s.Load()
	}
	return s.Update(func(values secrets.Values) error {
		if values[plan.BackupPassword.Name] == "" {
			return s.refuseLoss([]string{plan.BackupPassword.Name}, nil)
		}
		return values.Check(plan.BackupPassword)
	})
}

func lostSecrets(p *plan.Plan, values secrets.Values, used []string) (lost []string) {
	for _, secret := range SecretsOf(p) {
		if secrets.IsGenerated(secret) && values[secret.Name] == "" && slices.Contains(used, secret.Name) {
			lost = append(lost, secret.Name)
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost)
}

// namesInUse lists, in order, the secrets that this state has or has had, less the passwords of removed users.
func (s Secrets) namesInUse(p *plan.Plan, values secrets.Values) ([]string, error) {
	var recorded secretNames
	err := s.state.readJSON(secretNamesFile, &recorded)
	if errors.Is(err, fs.ErrNotExist) {
		recorded.Names = s.inferNames(p, values)
	} else if err != nil {
		return nil, err
	}
	names := recorded.Names
	if s.state.has(filepath.Join(backupsDir, "repository", "config")) {
		names = append(names, plan.BackupPassword.Name)
	}
	for name, value := range values {
		if value != "" {
			names = append(names, name, secrets.SourceOf(name))
		}
	}
	names = slices.DeleteFunc(names, values.WasRemoved)
	slices.Sort(names)
	return slices.Compact(names), nil
}

// inferNames stands in for a record that is missing. An app that has run may have been given a new secret since, so
// its secrets count only if one is gone that the platform's own components have from their first start.
func (s Secrets) inferNames(p *plan.Plan, values secrets.Values) []string {
	var certain, likely []string
	for _, unit := range p.Units {
		if !s.state.hasRun(unit.Name) {
			continue
		}
		certain = append(certain, plan.BackupPassword.Name)
		for _, secret := range slices.Concat(unit.Secrets, unit.Reads) {
			isOwn := strings.HasPrefix(secret.Name, "random/"+unit.Name+"/") || secret.Name == "database/"+unit.Name
			switch {
			case !secrets.IsGenerated(secret):
			case isOwn && !unit.App:
				certain = append(certain, secret.Name)
			default:
				likely = append(likely, secret.Name)
			}
		}
	}
	if slices.ContainsFunc(certain, func(name string) bool { return values[name] == "" }) {
		return append(certain, likely...)
	}
	return certain
}

// hasRun reports whether a component has left a folder in the state.
func (s State) hasRun(component string) bool {
	return slices.ContainsFunc([]string{dataDir, homeDir, configDir}, func(dir string) bool {
		return s.has(filepath.Join(dir, component))
	})
}

// recordNames writes the record unless it says the same already. The caller holds the lock of the secrets.
func (s Secrets) recordNames(names []string) error {
	var recorded secretNames
	if s.state.readJSON(secretNamesFile, &recorded) == nil && slices.Equal(recorded.Names, names) {
		return nil
	}
	if err := s.state.writeJSON(secretNamesFile, secretNames{names, recorded.Digests}); err != nil {
		return fmt.Errorf("record the secrets' names: %w", err)
	}
	return nil
}

// refuseLoss fails unless renew names exactly the secrets that are lost.
func (s Secrets) refuseLoss(lost, renew []string) error {
	if err := secrets.CheckRenewal(lost, renew); err != nil {
		return err
	}
	unaccepted := slices.DeleteFunc(slices.Clone(lost), func(name string) bool { return slices.Contains(renew, name) })
	if len(unaccepted) == 0 {
		return nil
	}
	return LostSecretsError{File: string(s.File), Names: unaccepted, Renew: lost}
}

// A LostSecretsError says that secrets that were in use are gone from the state.
type LostSecretsError struct {
	File  string
	Names []string
	// Renew also has those for which the user has accepted a new value already.
	Renew []string
}

func (e LostSecretsError) Error() string {
	return fmt.Sprintf("secrets that were in use are gone from %s:\n  %s", e.File, strings.Join(e.Names, "\n  "))
}
