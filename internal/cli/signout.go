package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newUsersSignOut() *cobra.Command {
	var selection ops.Selection
	cmd := &cobra.Command{
		Use:   "sign-out",
		Short: "Sign everyone out, as after a device is lost",
		Long: "End every session of the login, and list what a lost device may still be able to do.\n" +
			"Under croft up and croft serve this takes effect at once, and applies any other edit to croft.yaml.\n" +
			"For a cluster it needs your key and renders the tree, and the sessions end when you push.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runUsersSignOut(cmd, selection) },
	}
	addTargetFlags(cmd, &selection)
	return cmd
}

func runUsersSignOut(cmd *cobra.Command, selection ops.Selection) error {
	out, croft := cmd.OutOrStdout(), croftOf(cmd)
	restart := upEvents(cmd)
	restart.Started = func(ops.Welcome) {}
	result, err := projectOf(cmd).SignOut(cmd.Context(), selection, ops.RotateEvents{
		Stored:   func(bool) {},
		Up:       restart,
		Rendered: func(hosts ops.ChangedHosts) { printChangedHosts(out, hosts) },
		Synced:   func(survey ops.Survey) { printSurvey(out, survey) },
	})
	if err != nil {
		return err
	}
	if result.NeedsPush {
		fmt.Fprintf(out, "The tree has a new session key, but nobody is signed out yet. Commit and push it now.\n"+
			"Flux looks every minute, and everyone is signed out once this passes: %s status --cluster\n", croft)
	} else {
		fmt.Fprintln(out, "Everyone is signed out.")
	}
	fmt.Fprintln(out, "\nOn a lost device:")
	for _, sentence := range result.Remaining {
		fmt.Fprintf(out, "  - %s\n", sentence)
	}
	return nil
}
