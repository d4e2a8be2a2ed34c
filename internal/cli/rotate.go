package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/tree/checkout"
)

func newSecretsRotate(p *project, choice *target) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "rotate NAME",
		Short: "Replace a generated secret everywhere that it is used",
		Long: "Replace a database's password, an OIDC client's secret, the cookie secret or a ((random.NAME)). Under croft up its\n" +
			"readers restart at once. For a cluster this renders the tree, and they restart when you push.",
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runRotate(cmd, p, *choice, args[0], yes) },
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask before replacing an app's own value")
	return cmd
}

func runRotate(cmd *cobra.Command, p *project, choice target, name string, yes bool) error {
	target, err := chooseSecrets(p, choice)
	if err != nil {
		return err
	}
	secret, needed, err := target.find(name)
	if err != nil {
		return err
	}
	if err := secrets.CheckRotation(secret); err != nil {
		return err
	}
	if secret.Recipe == plan.Random && !yes {
		if err := confirm(cmd, "replace "+name+", and if the app encrypts data with it, that data can no longer be read"); err != nil {
			return err
		}
	}
	rotate := func(values secrets.Values) error { return values.Rotate(secret, needed.all) }
	if target.command == "up" {
		return rotateLocally(cmd, p, name, rotate)
	}
	return rotateInCluster(cmd, p, secret, needed, rotate)
}

func rotateLocally(cmd *cobra.Command, p *project, name string, rotate func(secrets.Values) error) error {
	state, err := p.state()
	if err != nil {
		return err
	}
	if _, err := state.Secrets().Update(rotate); err != nil {
		return err
	}
	if _, err := state.Status(cmd.Context()); errors.Is(err, local.ErrNotRunning) {
		fmt.Fprintf(cmd.OutOrStdout(), "%s has a new value, which the next %s up passes on.\n", name, p.croft())
		return nil
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s has a new value.\n", name)
	return runUp(cmd, p, true)
}

func rotateInCluster(cmd *cobra.Command, p *project, secret plan.Secret, needed inventory, rotate func(secrets.Values) error) error {
	out := cmd.OutOrStdout()
	repository, err := p.repository()
	if err != nil {
		return err
	}
	// A render would bring any other edit along.
	if stale := (&deployment{repository: repository}).staleness(p); stale != "" {
		return errors.New("nothing was changed: " + stale)
	}
	result, err := repository.RenderWith(rotate, checkout.Options{})
	if err != nil {
		return p.locate(err)
	}
	var readers []string
	for _, unit := range needed.plan.Units {
		if slices.ContainsFunc(unit.Reads, func(read plan.Secret) bool { return read == secret || read.From == secret.Name }) {
			readers = append(readers, unit.Name)
		}
	}
	fmt.Fprintf(out, "%s has a new value, and the tree is rendered.\n", secret.Name)
	printHosts(out, repository, result)
	if needed.filed != nil {
		client, survey, err := surveyInfisical(cmd, p, repository, result.Values)
		if err == nil {
			survey.Entries = slices.DeleteFunc(survey.Entries, func(e *infisical.Entry) bool { return e.Secret != secret && e.Secret.From != secret.Name })
			survey.Unread, err = nil, client.Sync(cmd.Context(), survey, func(*infisical.Entry) (bool, error) { return true, nil })
		}
		if err != nil || !printSurvey(out, survey) {
			return errors.Join(err, fmt.Errorf("it is not in Infisical yet; before you push, run: %s secrets sync --overwrite", p.croft()))
		}
	}
	if readers != nil {
		fmt.Fprintf(out, "Commit and push, and it reaches %s.\n", strings.Join(readers, ", "))
	}
	if provider := needed.plan.Running(plan.IdentityProvider); provider != nil && provider.Directory != nil && strings.HasPrefix(secret.Name, "oidc/") {
		fmt.Fprintf(out, "Straight after that, give it to %s with: %s bootstrap\n", provider.Title, p.croft())
	}
	return nil
}
