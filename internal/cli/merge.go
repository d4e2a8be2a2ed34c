package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newSecretsMerge(selection *ops.Selection) *cobra.Command {
	var options ops.MergeOptions
	cmd := &cobra.Command{
		Use:   "merge [COMMIT]",
		Short: "Join both sides of the secrets file, or bring lost secrets back from git",
		Long: "During or after a merge, rebase, cherry-pick or stash pop, join both sides of secrets.sops.yaml.\n" +
			"Then bring back the file, or any secret that was in use and is gone, from the last commit that had it.\n" +
			"Given a commit, take from it every secret that the file lacks. A removed operator never comes back.",
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Selection, options.Commit = *selection, optional(args)
			return runSecretsMerge(cmd, options)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Ours, "ours", nil, "take the secret `NAME` from the side that git calls ours")
	flags.StringArrayVar(&options.Theirs, "theirs", nil, "take the secret `NAME` from the other side, or from COMMIT")
	return cmd
}

func runSecretsMerge(cmd *cobra.Command, options ops.MergeOptions) error {
	out, croft := cmd.OutOrStdout(), croftOf(cmd)
	steps, err := projectOf(cmd).MergeSecrets(options)
	for _, step := range steps {
		printMergeStep(out, croft, step)
	}
	switch {
	case err != nil:
		return err
	case len(steps) == 0:
		fmt.Fprintf(out, "%s lacks nothing, and is left as it is.\n", ops.SecretsFile)
	default:
		fmt.Fprintf(out, "Next, run %s render and git add --all, and commit or let git continue.\n", croft)
	}
	return nil
}

func printMergeStep(w io.Writer, croft string, step ops.MergeStep) {
	switch {
	case step.WholeFile:
		fmt.Fprintf(w, "%s is back, from %s.\n", ops.SecretsFile, step.From)
	case step.From != "":
		printNames(w, "Brought back from "+step.From, step.Taken)
	default:
		fmt.Fprintf(w, "Merged %s.\n", prose.List(step.Files))
		printNames(w, "Taken from the other side", step.Taken)
	}
	printNames(w, "Left out of the damaged file, since no key opens them", step.Unreadable)
	printNames(w, "The operators are now", step.Operators)
	printNames(w, "A removed operator can read these in the history, so rotate or replace them", step.Exposed)
	if step.NewClusterKey {
		fmt.Fprintf(w, "The sides had different keys for the cluster. Before you push, run: %s operators sync\n", croft)
	}
}

func printNames(w io.Writer, heading string, names []string) {
	if len(names) > 0 {
		fmt.Fprintf(w, "%s:\n  %s\n", heading, strings.Join(names, "\n  "))
	}
}
