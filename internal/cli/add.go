package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newAdd() *cobra.Command {
	var options ops.AddOptions
	cmd := &cobra.Command{
		Use:   "add [NAME]",
		Short: "Add an app from the catalogue to croft.yaml, or list the catalogue",
		Long: "Write an app from the catalogue into croft.yaml, with its login, database, backups and health check.\n" +
			"It is plain text, and yours to edit. Without NAME, list the catalogue.",
		Args:              takes(0, 1),
		ValidArgsFunction: completeEntry,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				options.Entry = args[0]
				return runAdd(cmd, options)
			}
			if options != (ops.AddOptions{}) {
				return ops.UsageError("--name and --print go with the NAME of an app in the catalogue")
			}
			return runCatalogue(cmd)
		},
	}
	cmd.Flags().StringVar(&options.Name, "name", "", "call the app `APP`, which is also its hostname")
	cmd.Flags().BoolVar(&options.Print, "print", false, "only show the text, and leave croft.yaml alone")
	return cmd
}

func completeEntry(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	entries, err := ops.Catalogue()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var choices []cobra.Completion
	for _, entry := range entries {
		choices = append(choices, cobra.CompletionWithDesc(entry.Name, entry.Description))
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

func runCatalogue(cmd *cobra.Command) error {
	entries, err := ops.Catalogue()
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "DESCRIPTION", "PROGRAM"}}
	for _, entry := range entries {
		program := "never run"
		if entry.Tested {
			program = "run by the tests"
		}
		rows = append(rows, []string{entry.Name, entry.Description, program})
	}
	printRows(cmd.OutOrStdout(), "", rows)
	fmt.Fprintf(cmd.ErrOrStderr(),
		"\ncroft's tests run a program from an image that they pack themselves, and never a project's own image.\n"+
			"Add one with: %s add NAME\n", croftOf(cmd))
	return nil
}

func runAdd(cmd *cobra.Command, options ops.AddOptions) error {
	project := projectOf(cmd)
	result, err := project.Add(options)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if options.Print {
		fmt.Fprint(out, result.Text)
		return nil
	}
	printAdded(out, result.Added.Name, result.IsNewFile)
	fmt.Fprintf(out, "Whatever would widen access to it is commented out there.\n\n%s\n",
		withTargetFlags(result.Notes, project, result.Added))
	printStepsToStart(cmd.ErrOrStderr(), project, result.Added)
	return nil
}
