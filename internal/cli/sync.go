package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newSecretsSync(selection *ops.Selection) *cobra.Command {
	var options ops.SyncOptions
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Copy the cluster's secrets to Infisical",
		Long: "Make croft's folders in Infisical and file the secrets that they lack. " +
			"A different value is overwritten only\n" +
			"if you agree, and nothing is deleted. " +
			"Exits 1 if anything is left missing, different or held for approval.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Selection = *selection
			return runSecretsSync(cmd, options)
		},
	}
	cmd.Flags().BoolVar(&options.Check, "check", false, "write nothing, and exit 1 if Infisical is not in step")
	cmd.Flags().BoolVar(&options.Overwrite, "overwrite", false,
		"replace values that differ from "+ops.SecretsFile+" without asking")
	cmd.MarkFlagsMutuallyExclusive("check", "overwrite")
	return cmd
}

func runSecretsSync(cmd *cobra.Command, options ops.SyncOptions) error {
	out := cmd.OutOrStdout()
	result, err := projectOf(cmd).SyncSecrets(cmd.Context(), options)
	printSurvey(out, result.Survey)
	if result.CopiesDiffer != nil {
		// Main would cut this down to one word after an interrupt.
		fmt.Fprintln(cmd.ErrOrStderr(), "croft:", result.CopiesDiffer)
	}
	switch {
	case err != nil:
		return err
	case result.Skipped != "":
		fmt.Fprintf(out, "There is nothing to sync: %s.\n", result.Skipped)
	default:
		fmt.Fprintln(out, "Infisical is in step.")
	}
	return nil
}

func printSurvey(w io.Writer, survey ops.Survey) {
	var rows [][]string
	for _, place := range survey.Copies {
		rows = append(rows, []string{place.State, place.Path})
	}
	for _, key := range survey.Unread {
		rows = append(rows, []string{"read by nothing", key})
	}
	printRows(w, "", rows)
}
