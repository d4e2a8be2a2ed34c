package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newSecretsRotate(selection *ops.Selection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate NAME",
		Short: "Replace a generated secret everywhere that it is used",
		Long: "Replace a database's password, an OIDC client's secret, the cookie secret or a ((random.NAME)). " +
			"Under croft up its\n" +
			"readers restart at once. For a cluster this renders the tree, and they restart when you push.",
		Args: takes(1, 1),
		RunE: withSecrets(selection, runRotate),
	}
	addYesFlag(cmd, "do not ask before replacing an app's own value")
	return cmd
}

func runRotate(cmd *cobra.Command, secrets ops.Secrets, name string) error {
	out, croft := cmd.OutOrStdout(), croftOf(cmd)
	rotation, err := secrets.Rotate(cmd.Context(), name, ops.RotateEvents{
		Stored: func(running bool) {
			if running {
				fmt.Fprintf(out, "%s has a new value.\n", name)
			} else {
				fmt.Fprintf(out, "%s has a new value, which the next %s %s passes on.\n",
					name, croft, secrets.Target().Command())
			}
		},
		Up: upEvents(cmd),
		Rendered: func(hosts ops.ChangedHosts) {
			fmt.Fprintf(out, "%s has a new value, and the tree is rendered.\n", name)
			printChangedHosts(out, hosts)
		},
		Synced: func(survey ops.Survey) { printSurvey(out, survey) },
	})
	if err != nil {
		return err
	}
	if len(rotation.Readers) > 0 {
		fmt.Fprintf(out, "Commit and push, and it reaches %s.\n", strings.Join(rotation.Readers, ", "))
	}
	if rotation.Provider != "" {
		fmt.Fprintf(out, "Straight after that, give it to %s with: %s bootstrap\n", rotation.Provider, croft)
	}
	return nil
}
