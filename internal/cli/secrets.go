package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/suggest"
)

func newSecrets(p *project) *cobra.Command {
	var choice target
	cmd := &cobra.Command{
		Use:   "secrets",
		Short: "List, show and set the platform's secrets",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	choice.addFlags(cmd)
	with := func(run func(*cobra.Command, secretsTarget, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			target, err := chooseSecrets(p, choice)
			if err != nil {
				return err
			}
			return run(cmd, target, args)
		}
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "list",
		Short: "List the secrets, without their values",
		Args:  takes(0, 0),
		RunE:  with(runSecretsList),
	}, &cobra.Command{
		Use:   "get NAME",
		Short: "Print a secret's value",
		Args:  takes(1, 1),
		RunE:  with(runSecretsGet),
	}, &cobra.Command{
		Use:   "set NAME",
		Short: "Set a secret from standard input or a prompt",
		Long:  "Set a secret from standard input or a prompt. A value of several lines is kept whole.",
		Args:  takes(1, 1),
		RunE:  with(runSecretsSet),
	})
	return cmd
}

// A secretsTarget is the secrets of the local platform or of the cluster.
type secretsTarget struct {
	store secretStore
	// planned returns the plan and every secret that it needs.
	planned func() (*plan.Plan, []plan.Secret, error)
	// flag chooses this target, and command makes and applies its secrets.
	flag, command string
}

type secretStore interface {
	Load() (secrets.Values, error)
	Update(func(secrets.Values) error) (secrets.Values, error)
	// Has needs no key.
	Has(name string) bool
}

func chooseSecrets(p *project, choice target) (secretsTarget, error) {
	state, cluster, err := choice.choose(p, sopsfile.FileName)
	if err != nil {
		return secretsTarget{}, err
	}
	if !cluster {
		return secretsTarget{store: state.Secrets(), flag: "--local", command: "up", planned: func() (*plan.Plan, []plan.Secret, error) {
			planned, err := p.localPlan()
			if err != nil {
				return nil, nil, err
			}
			return planned, planned.Secrets(), nil
		}}, nil
	}
	store, err := sopsfile.Open(p.dir)
	return secretsTarget{store: store, flag: "--cluster", command: "render", planned: func() (*plan.Plan, []plan.Secret, error) {
		repository, err := p.repository()
		if err != nil {
			return nil, nil, err
		}
		return repository.Plan, repository.Secrets(), nil
	}}, err
}

func runSecretsList(cmd *cobra.Command, target secretsTarget, _ []string) error {
	planned, all, err := target.planned()
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "KIND", "STATE", "READ BY"}}
	for _, secret := range all {
		set := "set"
		switch {
		case target.store.Has(secret.Name):
		case secret.Recipe == plan.Supplied:
			set = "missing"
		default:
			set = "not yet made"
		}
		var readers []string
		for _, unit := range planned.Units {
			if slices.Contains(unit.Reads, secret) {
				readers = append(readers, unit.Name)
			}
		}
		rows = append(rows, []string{secret.Name, string(secret.Recipe), set, strings.Join(readers, ", ")})
	}
	printRows(cmd.OutOrStdout(), "", rows)
	return nil
}

func runSecretsGet(cmd *cobra.Command, target secretsTarget, args []string) error {
	name := args[0]
	values, err := target.store.Load()
	if err != nil {
		return err
	}
	// A value that is there can be had whatever is wrong with croft.yaml.
	if value := values[name]; value != "" {
		fmt.Fprintln(cmd.OutOrStdout(), strings.TrimSuffix(value, "\n"))
		return nil
	}
	switch secret, _, err := target.find(name); {
	case err != nil:
		return err
	case secret.Recipe == plan.Supplied:
		return fmt.Errorf("%s is not set; run: croft secrets set %s %s", name, name, target.flag)
	}
	return fmt.Errorf("%s has not been made yet; croft %s makes it", name, target.command)
}

func runSecretsSet(cmd *cobra.Command, target secretsTarget, args []string) error {
	secret, all, err := target.find(args[0])
	if err != nil {
		return err
	}
	value, err := readSecret(cmd, secret.Name)
	if err != nil {
		return err
	}
	if _, err := target.store.Update(func(values secrets.Values) error { return values.Set(secret, value, all) }); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s is set. The next croft %s passes it on.\n", secret.Name, target.command)
	return nil
}

// find returns the secret with a name, and all of them.
func (t secretsTarget) find(name string) (plan.Secret, []plan.Secret, error) {
	_, all, err := t.planned()
	if err != nil {
		return plan.Secret{}, nil, err
	}
	var names []string
	for _, secret := range all {
		if secret.Name == name {
			return secret, all, nil
		}
		names = append(names, secret.Name)
	}
	hint := "; croft secrets list " + t.flag + " shows the names"
	if best, ok := suggest.Closest(name, names); ok {
		hint = fmt.Sprintf(" (did you mean %q?)", best)
	}
	return plan.Secret{}, nil, fmt.Errorf("nothing that croft %s runs reads a secret named %q%s", t.command, name, hint)
}
