package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newRun() *cobra.Command {
	var selection ops.Selection
	cmd := &cobra.Command{
		Use:   "run APP JOB",
		Short: "Run one of an app's jobs now",
		Long: "Run a job now, as its schedule would, and show what it prints. Ctrl-C ends the run.\n" +
			"Exit 1 if the run fails, and 2 if none is started, as when the job is running already.",
		Example: "  croft run cloud cron\n  croft run cloud.cron",
		Args:    func(cmd *cobra.Command, args []string) error { return takes(2, 2)(cmd, splitJobName(args)) },
		RunE: func(cmd *cobra.Command, args []string) error {
			names := splitJobName(args)
			return runJob(cmd, selection, names[0], names[1])
		},
	}
	addTargetFlags(cmd, &selection)
	addKubeFlags(cmd, &selection.Kube)
	return cmd
}

// splitJobName takes APP.JOB, as status and logs call a job, for APP JOB.
func splitJobName(args []string) []string {
	if len(args) != 1 {
		return args
	}
	return strings.SplitN(args[0], ".", 2)
}

func runJob(cmd *cobra.Command, selection ops.Selection, app, job string) error {
	target, err := projectOf(cmd).Target(selection)
	if err != nil {
		return err
	}
	output := func(line string) error {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), prose.Printable(ansi.Strip(line)))
		return err
	}
	if err := target.Run(cmd.Context(), ops.RunOptions{App: app, Job: job, Output: output}); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s.%s has succeeded.\n", app, job)
	return nil
}
