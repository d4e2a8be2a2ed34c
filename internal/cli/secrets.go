package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/suggest"
)

func newSecrets(p *project) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secrets",
		Short: "List, show and set the platform's secrets",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	addTargetFlags(cmd)
	cmd.AddCommand(&cobra.Command{
		Use:   "list",
		Short: "List the secrets, without their values",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return runSecretsList(cmd, p) },
	}, &cobra.Command{
		Use:   "get NAME",
		Short: "Print a secret's value",
		Args:  takes(1, 1),
		RunE:  func(cmd *cobra.Command, args []string) error { return runSecretsGet(cmd, p, args[0]) },
	}, &cobra.Command{
		Use:   "set NAME",
		Short: "Set a secret from standard input or a prompt",
		Long:  "Set a secret from standard input or a prompt. A value of several lines is kept whole.",
		Args:  takes(1, 1),
		RunE:  func(cmd *cobra.Command, args []string) error { return runSecretsSet(cmd, p, args[0]) },
	})
	return cmd
}

func (p *project) localPlan() (*plan.Plan, local.State, error) {
	s, _, err := p.localSpec()
	if err != nil {
		return nil, local.State{}, err
	}
	state, err := p.state()
	if err != nil {
		return nil, state, err
	}
	planned, err := plan.New(platform.Definitions(s), plan.Local)
	return planned, state, err
}

func runSecretsList(cmd *cobra.Command, p *project) error {
	planned, state, err := p.localPlan()
	if err != nil {
		return err
	}
	values, err := state.Secrets().Load()
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "KIND", "STATE", "READ BY"}}
	for _, secret := range planned.Secrets() {
		set := "set"
		switch {
		case values[secret.Name] != "":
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

func runSecretsGet(cmd *cobra.Command, p *project, name string) error {
	state, err := p.state()
	if err != nil {
		return err
	}
	values, err := state.Secrets().Load()
	if err != nil {
		return err
	}
	// A value that is there can be had whatever is wrong with croft.yaml.
	if value := values[name]; value != "" {
		fmt.Fprintln(cmd.OutOrStdout(), strings.TrimSuffix(value, "\n"))
		return nil
	}
	planned, _, err := p.localPlan()
	if err != nil {
		return err
	}
	secret, err := findSecret(planned, name)
	switch {
	case err != nil:
		return err
	case secret.Recipe == plan.Supplied:
		return fmt.Errorf("%s is not set; run: croft secrets set %s --local", name, name)
	}
	return fmt.Errorf("%s has not been made yet; croft up makes it", name)
}

func runSecretsSet(cmd *cobra.Command, p *project, name string) error {
	planned, state, err := p.localPlan()
	if err != nil {
		return err
	}
	secret, err := findSecret(planned, name)
	if err != nil {
		return err
	}
	value, err := readSecret(cmd, name)
	if err != nil {
		return err
	}
	if err := state.Create(); err != nil {
		return err
	}
	if _, err := state.Secrets().Update(func(values secrets.Values) error { return values.Set(secret, value, planned.Secrets()) }); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s is set. The next croft up passes it on.\n", name)
	return nil
}

func findSecret(planned *plan.Plan, name string) (plan.Secret, error) {
	var names []string
	for _, secret := range planned.Secrets() {
		if secret.Name == name {
			return secret, nil
		}
		names = append(names, secret.Name)
	}
	if best, ok := suggest.Closest(name, names); ok {
		return plan.Secret{}, fmt.Errorf("nothing that runs here reads a secret named %q (did you mean %q?)", name, best)
	}
	return plan.Secret{}, fmt.Errorf("nothing that runs here reads a secret named %q; croft secrets list shows the names", name)
}
