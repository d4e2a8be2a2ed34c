package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
)

func newSecrets(p *project) *cobra.Command {
	var choice target
	cmd := newGroup("secrets", "List, show, set, rotate and sync the platform's secrets")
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
	var yes bool
	set := &cobra.Command{
		Use:   "set NAME",
		Short: "Set a secret from standard input or a prompt",
		Long:  "Set a secret from standard input or a prompt. A value of several lines is kept whole.",
		Args:  takes(1, 1),
		RunE: with(func(cmd *cobra.Command, target secretsTarget, args []string) error {
			return runSecretsSet(cmd, target, args[0], yes)
		}),
	}
	set.Flags().BoolVar(&yes, "yes", false, "do not ask before replacing a key that data is encrypted with")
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
	}, set, newSecretsRotate(p, &choice), newSecretsSync(p, &choice))
	return cmd
}

// A secretsTarget is the secrets of the local platform or of the cluster.
type secretsTarget struct {
	store   secretStore
	planned func() (inventory, error)
	// flag chooses this target, and command makes and applies its secrets.
	flag, command string
	// croft spells the command for this folder.
	croft string
}

// An inventory is a plan and every secret that it needs.
type inventory struct {
	plan *plan.Plan
	all  []plan.Secret
	// filed names those that the cluster reads from Infisical, in any form. It is nil with any other store.
	filed map[string]bool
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
		return secretsTarget{store: state.Secrets(), flag: "--local", command: "up", croft: p.croft(), planned: func() (inventory, error) {
			planned, err := p.localPlan()
			if err != nil {
				return inventory{}, err
			}
			return inventory{plan: planned, all: local.SecretsOf(planned)}, nil
		}}, nil
	}
	store, err := sopsfile.Open(p.dir)
	return secretsTarget{store: store, flag: "--cluster", command: "render", croft: p.croft(), planned: p.clusterInventory}, err
}

func (p *project) clusterInventory() (inventory, error) {
	repository, err := p.repository()
	if err != nil {
		return inventory{}, err
	}
	needed := inventory{plan: repository.Plan, all: repository.Secrets()}
	if repository.Spec.Secrets.Store != spec.Infisical {
		return needed, nil
	}
	filings, err := repository.Filings()
	needed.filed = map[string]bool{}
	for _, filing := range filings {
		needed.filed[filing.Secret.Name], needed.filed[filing.Secret.Given()] = true, true
	}
	return needed, p.locate(err)
}

func runSecretsList(cmd *cobra.Command, target secretsTarget, _ []string) error {
	needed, err := target.planned()
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "KIND", "STATE", "READ BY"}}
	for _, secret := range needed.all {
		set := "set"
		switch {
		case target.store.Has(secret.Name):
		case secret.Recipe == plan.Supplied && needed.filed[secret.Name]:
			set = "left to Infisical"
		case secret.Recipe == plan.Supplied:
			set = "missing"
		default:
			set = "not yet made"
		}
		var readers []string
		for _, unit := range needed.plan.Units {
			if slices.Contains(unit.Reads, secret) {
				readers = append(readers, unit.Name)
			}
		}
		rows = append(rows, []string{secret.Name, string(secret.Recipe), set, strings.Join(readers, ", ")})
	}
	printRows(cmd.OutOrStdout(), "", rows)
	if needed.filed != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "These are the states in %s. To compare Infisical's: %s secrets sync --check\n", sopsfile.FileName, target.croft)
	}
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
	switch secret, needed, err := target.find(name); {
	case err != nil:
		return err
	case secret.Recipe == plan.Supplied && needed.filed[secret.Name]:
		return fmt.Errorf("%s is not in %s; look in Infisical's console, or run: %s secrets set %s %s", name, sopsfile.FileName, target.croft, name, target.flag)
	case secret.Recipe == plan.Supplied:
		return fmt.Errorf("%s is not set; run: %s secrets set %s %s", name, target.croft, name, target.flag)
	}
	return fmt.Errorf("%s has not been made yet; croft %s makes it", name, target.command)
}

func runSecretsSet(cmd *cobra.Command, target secretsTarget, name string, yes bool) error {
	secret, needed, err := target.find(name)
	if err != nil {
		return err
	}
	value, err := readSecret(cmd, secret.Name)
	if err != nil {
		return fmt.Errorf("cannot set %s: %w", secret.Name, err)
	}
	_, err = target.store.Update(func(values secrets.Values) error {
		if old := values[secret.Name]; secret.Fixed != "" && old != "" && old != value && !yes {
			if err := confirm(cmd, "replace "+name+", although "+secret.Fixed); err != nil {
				return err
			}
		}
		return values.Set(secret, value, needed.all)
	})
	if err != nil {
		return err
	}
	if !strings.Contains(value, "\n") && strings.TrimSpace(value) != value {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: the value starts or ends with a space, which is kept")
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s is set. %s\n", secret.Name, target.nextStep(secret, needed))
	return nil
}

// nextStep says how a new value takes effect.
func (t secretsTarget) nextStep(secret plan.Secret, needed inventory) string {
	derivedIsFiled := slices.ContainsFunc(needed.all, func(other plan.Secret) bool { return other.From == secret.Name && needed.filed[other.Name] })
	switch {
	case derivedIsFiled:
		return "The next croft render, and then croft secrets sync, pass it on."
	case needed.filed[secret.Name]:
		return "The next croft secrets sync passes it on."
	case needed.filed != nil && (secret.Name == syncClientID || secret.Name == syncClientSecret):
		return "The next croft secrets sync signs in with it."
	}
	return "The next croft " + t.command + " passes it on."
}

// find returns the secret with a name, and all of them.
func (t secretsTarget) find(name string) (plan.Secret, inventory, error) {
	needed, err := t.planned()
	if err != nil {
		return plan.Secret{}, inventory{}, err
	}
	var names []string
	for _, secret := range needed.all {
		if secret.Name == name {
			return secret, needed, nil
		}
		names = append(names, secret.Name)
	}
	hint := "; " + t.croft + " secrets list " + t.flag + " shows the names"
	if best, ok := suggest.Closest(name, names); ok {
		hint = fmt.Sprintf(" (did you mean %q?)", best)
	}
	return plan.Secret{}, inventory{}, fmt.Errorf("nothing that croft %s runs reads a secret named %q%s", t.command, name, hint)
}
