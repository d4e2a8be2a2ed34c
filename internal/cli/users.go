package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/cluster/pocketid"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
	"github.com/croft/croft/internal/tree"
)

type linkOptions struct {
	kube
	ttl time.Duration
}

func newUsers(p *project) *cobra.Command {
	var options linkOptions
	link := &cobra.Command{
		Use:   "link NAME",
		Short: "Print a one-time sign-in link, for a new user or a lost passkey",
		Long: "Print a link that signs a user in to the cluster's Pocket ID once, where they can add a passkey.\n" +
			"Under croft up, and with Dex, there are passwords instead: croft secrets get users/NAME",
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runLink(cmd, p, args[0], options) },
	}
	link.Flags().DurationVar(&options.ttl, "ttl", time.Hour, "how long the link lasts, from 1m to 744h")
	options.addFlags(link)

	cmd := newGroup("users", "Help the users in croft.yaml to sign in")
	cmd.AddCommand(link)
	return cmd
}

func runLink(cmd *cobra.Command, p *project, name string, options linkOptions) error {
	if options.ttl < time.Minute || options.ttl > pocketid.MaxLinkLife {
		return usageError{errors.New("--ttl must be from 1m to 744h, which is 31 days")}
	}
	if state, onCluster, err := (target{cluster: options.given()}).choose(p, tree.Entry); err == nil && !onCluster && state.Exists() {
		return fmt.Errorf("under croft up there are passwords, and no links; print one with: %s secrets get %s --local", p.croft(), plan.UserPassword(name).Name)
	}
	repository, err := p.repository()
	if err != nil {
		return err
	}
	s := repository.Spec
	if _, ok := s.Users[name]; !ok {
		return fmt.Errorf("%s has no user named %q%s", spec.FileName, name, suggest.Hint(name, s.UserOrder))
	}
	if s.Auth.Provider == spec.Dex {
		return fmt.Errorf("with Dex there are passwords, and no links; print one with: %s secrets get %s --cluster", p.croft(), plan.UserPassword(name).Name)
	}
	d, err := p.deployment(options.kube)
	if err != nil {
		return err
	}
	if d.keyErr != nil {
		return d.keyErr
	}
	link, err := d.client.Link(cmd.Context(), d.platform, name, options.ttl)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), link)
	fmt.Fprintf(cmd.ErrOrStderr(), "It works once, until %s, and whoever opens it is %s. They should then add a passkey.\n",
		time.Now().Add(options.ttl).Format("2 Jan 15:04 MST"), name)
	return nil
}
