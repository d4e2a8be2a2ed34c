package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/ops"
)

func newBootstrap() *cobra.Command {
	var options ops.BootstrapOptions
	cmd := &cobra.Command{
		Use:   "bootstrap",
		Short: "Take an empty cluster to a ready platform",
		Long: "Check the nodes and the repository, install Flux, give it its keys, and follow the rollout.\n" +
			"Bring Pocket ID's users and clients in step with croft.yaml.\n" +
			"Render, commit and push first. It is safe to interrupt, and to run again.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runBootstrap(cmd, options) },
	}
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 30*time.Minute, "how long to follow the rollout")
	cmd.Flags().DurationVar(&options.Patience, "patience", 3*time.Minute,
		"how long a failure may last while nothing else becomes ready")
	addKubeFlags(cmd, &options.Kube)
	return cmd
}

func runBootstrap(cmd *cobra.Command, options ops.BootstrapOptions) error {
	out := cmd.OutOrStdout()
	welcome, err := projectOf(cmd).Bootstrap(cmd.Context(), options, func(needs ops.Prerequisites) {
		printRecords(out, needs.Records)
		if needs.DeployKey != "" {
			fmt.Fprintf(out, "\n%s needs this deploy key, read-only:\n  %s\n", needs.GitURL, needs.DeployKey)
		}
		fmt.Fprintln(out)
	})
	if err != nil {
		return err
	}
	printClusterWelcome(out, croftOf(cmd), welcome)
	return nil
}

func printClusterWelcome(w io.Writer, croft string, welcome ops.ClusterWelcome) {
	bold := func(text string) string { return paletteFor(w).Paint(ansi.Bold, text) }
	fmt.Fprintln(w, bold("The platform is ready.")+"\n")
	printLinks(w, welcome.Links)
	user := welcome.User
	if welcome.Passkeys {
		fmt.Fprintf(w, "\nSign in as %s with a passkey, from your private network.\n", bold(user.Name))
		fmt.Fprintf(w, "  To add the passkey, open the link from: %s users link %s\n", croft, user.Name)
	} else {
		fmt.Fprintf(w, "\nSign in as %s, from your private network.\n", bold(user.Email))
		fmt.Fprintf(w, "  To print the password: %s secrets get %s --cluster\n", croft, user.PasswordSecret)
	}
	if ca := welcome.CASecret; ca != "" {
		fmt.Fprintf(w, "  To print the CA for your devices to trust: %s secrets get %s --cluster\n", croft, ca)
	}
}
