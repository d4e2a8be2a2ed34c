package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newUsers() *cobra.Command {
	cmd := newGroup("users", "Help the users in croft.yaml to sign in, or sign them out")
	cmd.AddCommand(newUsersLink(), newUsersSignOut())
	return cmd
}

func newUsersLink() *cobra.Command {
	var options ops.LinkOptions
	cmd := &cobra.Command{
		Use:   "link NAME",
		Short: "Print a one-time sign-in link, for a new user or a lost passkey",
		Long: "Print a link that signs a user in to the cluster's Pocket ID once, where they can add a passkey.\n" +
			"Under croft up and croft serve, and with Dex, there are passwords instead: croft secrets get users/NAME",
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runUsersLink(cmd, args[0], options) },
	}
	cmd.Flags().DurationVar(&options.TTL, "ttl", time.Hour,
		"how long the link lasts, up to 744h; 1m to 15m is raised to 16m")
	addServerFlag(cmd, &options.Server)
	addKubeFlags(cmd, &options.Kube)
	return cmd
}

func runUsersLink(cmd *cobra.Command, user string, options ops.LinkOptions) error {
	link, err := projectOf(cmd).SignInLink(cmd.Context(), user, options)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), link.URL)
	expiry := time.Now().Add(link.TTL).Format("2 Jan 15:04 MST")
	fmt.Fprintf(cmd.ErrOrStderr(),
		"It works once, until %s, and whoever opens it is %s. They should then add a passkey.\n", expiry, user)
	return nil
}
