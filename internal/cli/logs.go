package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newLogs() *cobra.Command {
	var selection ops.Selection
	var options ops.LogOptions
	cmd := &cobra.Command{
		Use:   "logs [NAME]...",
		Short: "Show what the programs have printed",
		Long: "Show the newest output of the named components, or of all. " +
			"An app's include those of its services and jobs, and APP.NAME shows one of these.\n" +
			"On this machine it works while the platform is down too.",
		RunE: func(cmd *cobra.Command, names []string) error {
			options.Components = names
			return runLogs(cmd, selection, options)
		},
	}
	cmd.Flags().IntVarP(&options.Last, "lines", "n", 200, "show the last `N` lines, or all if N is -1")
	cmd.Flags().BoolVarP(&options.Follow, "follow", "f", false, "go on showing new lines")
	addTargetFlags(cmd, &selection)
	addKubeFlags(cmd, &selection.Kube)
	return cmd
}

func runLogs(cmd *cobra.Command, selection ops.Selection, options ops.LogOptions) error {
	target, err := projectOf(cmd).Target(selection)
	if err != nil {
		return err
	}
	logs, err := target.Logs()
	if err != nil {
		return err
	}
	width := 0
	for _, name := range logs.Components {
		width = max(width, len(name))
	}
	out := cmd.OutOrStdout()
	colours := paletteFor(out)
	asked := options.Components
	isOneProgram := len(asked) == 1 && len(logs.Under(asked[0])) == 1
	return logs.Read(cmd.Context(), options, func(line ops.Line) error {
		// Lines say whose they are unless just one program was asked for.
		prefix := ""
		if !isOneProgram || line.Component != asked[0] {
			prefix = colours.Paint(ansi.Faint, fmt.Sprintf("%-*s | ", width, line.Component))
		}
		_, err := fmt.Fprintln(out, prefix+prose.Printable(ansi.Strip(line.Text)))
		return err
	})
}
