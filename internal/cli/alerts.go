package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/ops"
)

func newAlerts() *cobra.Command {
	var selection ops.Selection
	cmd := newGroup("alerts", "Test the receivers of alerts")
	addTargetFlags(cmd, &selection)
	cmd.AddCommand(&cobra.Command{
		Use:   "test",
		Short: "Send a test message to each receiver of alerts",
		Long: "Send a test message to each receiver in monitoring.alerts, and call the heartbeat. " +
			"Exit 1 if one fails.\n" +
			"A server sends it as it would an alert. For a cluster this machine sends it, and Grafana has no part.\n" +
			"croft up sends nothing.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runAlertsTest(cmd, selection) },
	})
	return cmd
}

func runAlertsTest(cmd *cobra.Command, selection ops.Selection) error {
	target, err := projectOf(cmd).Target(selection)
	if err != nil {
		return err
	}
	test, err := target.TestAlerts(cmd.Context())
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	var rows [][]string
	for _, result := range test.Results {
		outcome := paletteFor(out).Paint(ansi.Green, "sent")
		if result.Failure != "" {
			outcome = paletteFor(out).Paint(ansi.Red, "failed") + ": " + asCell(result.Failure)
		}
		rows = append(rows, []string{result.Channel, outcome})
	}
	printRows(out, "", rows)
	return test.Verdict
}
