package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

// The supplied secrets with which croft itself signs in to Infisical.
const (
	syncClientID     = "INFISICAL_SYNC_CLIENT_ID"
	syncClientSecret = "INFISICAL_SYNC_CLIENT_SECRET"
)

type syncOptions struct {
	check, overwrite bool
}

func newSecretsSync(p *project, choice *target) *cobra.Command {
	var options syncOptions
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Copy the cluster's secrets to Infisical",
		Long: "Make croft's folders in Infisical and file the secrets that they lack. A different value is overwritten only\n" +
			"if you agree, and nothing is deleted. Exits 1 if anything is left missing, different or held for approval.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if choice.local {
				fmt.Fprintln(cmd.OutOrStdout(), "There is nothing to sync: croft up keeps its secrets on this machine.")
				return nil
			}
			return runSecretsSync(cmd, p, options)
		},
	}
	cmd.Flags().BoolVar(&options.check, "check", false, "write nothing, and exit 1 if Infisical is not in step")
	cmd.Flags().BoolVar(&options.overwrite, "overwrite", false, "replace values that differ from "+sopsfile.FileName+" without asking")
	cmd.MarkFlagsMutuallyExclusive("check", "overwrite")
	return cmd
}

func runSecretsSync(cmd *cobra.Command, p *project, options syncOptions) error {
	out := cmd.OutOrStdout()
	repository, err := p.repository()
	if err != nil {
		return err
	}
	if repository.Spec.Secrets.Store != spec.Infisical {
		fmt.Fprintf(out, "There is nothing to sync: with the SOPS store, %s render writes the secrets into the tree.\n", p.croft())
		return nil
	}
	store, err := sopsfile.Open(p.dir)
	if err != nil {
		return err
	}
	values, err := store.Load()
	if err != nil {
		return err
	}
	client, survey, err := surveyInfisical(cmd, p, repository, values)
	if err != nil {
		return err
	}
	if !options.check {
		err = client.Sync(cmd.Context(), survey, func(entry *infisical.Entry) (bool, error) {
			if options.overwrite {
				return true, nil
			}
			return ask(cmd, fmt.Sprintf("%s has another value in Infisical, at %s.\nOverwrite it with the one in %s?",
				entry.Secret.Name, strings.Join(entry.Paths(infisical.Differs), " and "), sopsfile.FileName))
		})
	}
	settled := printSurvey(out, survey)
	if errors.Is(err, infisical.ErrSplit) {
		// Main would cut this down to one word after an interrupt.
		fmt.Fprintln(cmd.ErrOrStderr(), "croft:", err)
		return fmt.Errorf("to make the copies equal, run: %s secrets sync --overwrite", p.croft())
	}
	if err != nil {
		return err
	}
	if !settled {
		return unhealthy("Infisical is not in step:\n  " + strings.Join(remedies(p, survey.Entries), "\n  "))
	}
	fmt.Fprintln(out, "Infisical is in step.")
	return nil
}

// infisicalProblems says what in Infisical would keep the cluster from becoming ready. It writes nothing, and with
// the SOPS store it finds nothing. An error means that it could not look.
func infisicalProblems(cmd *cobra.Command, p *project, repository tree.Repository, values secrets.Values) ([]string, error) {
	if repository.Spec.Secrets.Store != spec.Infisical {
		return nil, nil
	}
	_, survey, err := surveyInfisical(cmd, p, repository, values)
	if err != nil {
		return nil, err
	}
	// A supplied value that was changed in the console, in every copy, serves the cluster as well as the file's.
	return remedies(p, slices.DeleteFunc(survey.Entries, func(e *infisical.Entry) bool {
		return e.Secret.Given() != "" && !e.Split() && len(e.Paths(infisical.Missing)) == 0
	})), nil
}

func surveyInfisical(cmd *cobra.Command, p *project, repository tree.Repository, values secrets.Values) (*infisical.Client, *infisical.Survey, error) {
	filings, err := repository.Filings()
	if err != nil {
		return nil, nil, p.locate(err)
	}
	for _, filing := range filings {
		if secret := filing.Secret; values[secret.Name] == "" && (secret.Given() == "" || values[secret.Given()] != "") {
			return nil, nil, fmt.Errorf("%s has not been made yet; run %s render first", secret.Name, p.croft())
		}
		if err := values.Check(filing.Secret); err != nil {
			return nil, nil, err
		}
	}
	var unset strings.Builder
	for _, name := range []string{syncClientID, syncClientSecret} {
		if values[name] == "" {
			fmt.Fprintf(&unset, "\n  %s secrets set %s --cluster", p.croft(), name)
		}
	}
	if unset.Len() > 0 {
		return nil, nil, errors.New("croft signs in to Infisical as a machine identity with Universal Auth; make one that may write, then run:" + unset.String())
	}
	store := repository.Spec.Secrets
	client, err := infisical.Connect(cmd.Context(), infisical.Options{
		Address: store.Address, Project: store.Project, Environment: store.Environment,
		ClientID: values[syncClientID], ClientSecret: values[syncClientSecret], Progress: cmd.ErrOrStderr(),
	})
	if errors.Is(err, infisical.ErrCredentials) {
		err = fmt.Errorf("%w, so check %s and %s first", err, syncClientID, syncClientSecret)
	}
	if err != nil {
		return nil, nil, err
	}
	survey, err := client.Survey(cmd.Context(), filings, values)
	return client, survey, err
}

// printSurvey lists every copy that was not in step, and reports whether all are now.
func printSurvey(w io.Writer, survey *infisical.Survey) (settled bool) {
	settled = true
	var rows [][]string
	for _, entry := range survey.Entries {
		for _, place := range entry.Copies {
			if settled = settled && place.State.Settled(); place.State != infisical.InStep {
				rows = append(rows, []string{string(place.State), place.Path()})
			}
		}
	}
	for _, key := range survey.Unread {
		rows = append(rows, []string{"read by nothing", key})
	}
	printRows(w, "", rows)
	return settled
}

// remedies says what to do about the entries that are not settled.
func remedies(p *project, entries []*infisical.Entry) []string {
	var lines, unfiled []string
	sync := p.croft() + " secrets sync"
	for _, entry := range entries {
		name := entry.Secret.Name
		set, entered := fmt.Sprintf("%s secrets set %s --cluster", p.croft(), entry.Secret.Given()), "it"
		if entry.Secret.Recipe != plan.Supplied {
			set, entered = set+", render", "what rclone obscure makes of "+entry.Secret.Given()
		}
		missing, differs := strings.Join(entry.Paths(infisical.Missing), " and "), strings.Join(entry.Paths(infisical.Differs), " and ")
		switch {
		case len(entry.Paths(infisical.Held)) > 0:
			lines = append(lines, fmt.Sprintf("%s is held for approval; approve it in Infisical's console, then run %s again", name, sync))
		case differs != "" && !entry.Known():
			lines = append(lines, fmt.Sprintf("%s has different values at %s; make them equal in Infisical's console, or run %s and sync", name, differs, set))
		case differs != "":
			lines = append(lines, fmt.Sprintf("%s has another value at %s; %s --overwrite replaces it", name, differs, sync))
			if entry.Secret.Recipe == plan.Supplied {
				lines[len(lines)-1] += ", or " + set + " changes the file's"
			}
		case missing != "" && !entry.Known():
			lines = append(lines, fmt.Sprintf("%s is missing at %s; enter %s in Infisical's console, or run %s and sync", name, missing, entered, set))
		case missing != "":
			unfiled = append(unfiled, name)
		}
	}
	switch len(unfiled) {
	case 0:
	case 1:
		lines = append(lines, fmt.Sprintf("%s is not in Infisical yet; run %s", unfiled[0], sync))
	default:
		lines = append(lines, fmt.Sprintf("%s and %d more are not in Infisical yet; run %s", unfiled[0], len(unfiled)-1, sync))
	}
	return lines
}
