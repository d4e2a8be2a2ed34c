package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

type bootstrapOptions struct {
	kube
	cluster.Options
}

func newBootstrap(p *project) *cobra.Command {
	var options bootstrapOptions
	cmd := &cobra.Command{
		Use:   "bootstrap",
		Short: "Take an empty cluster to a ready platform",
		Long: "Check the nodes and the repository, install Flux, give it its keys, and follow the rollout.\n" +
			"Bring Pocket ID's users and clients in step with croft.yaml.\n" +
			"Render, commit and push first. It is safe to interrupt, and to run again.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runBootstrap(cmd, p, options) },
	}
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 30*time.Minute, "how long to follow the rollout")
	cmd.Flags().DurationVar(&options.Patience, "patience", 3*time.Minute, "how long a failure may last while nothing else becomes ready")
	options.addFlags(cmd)
	return cmd
}

func runBootstrap(cmd *cobra.Command, p *project, options bootstrapOptions) error {
	out, stderr := cmd.OutOrStdout(), cmd.ErrOrStderr()
	if _, err := p.repository(platform.CheckCluster, needsGit); err != nil {
		return err
	}
	d, err := p.deployment(options.kube)
	if err != nil {
		return err
	}
	if d.keyErr != nil {
		return d.keyErr
	}
	options.Entry, err = os.ReadFile(filepath.Join(p.dir, tree.Entry))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no tree yet; run %s render, then commit and push", p.croft())
	}
	if err != nil {
		return err
	}

	printRecords(out, d.repository.Disclosed(d.values))
	if key := d.platform.Repository.PublicKey(); key != "" {
		fmt.Fprintf(out, "\n%s needs this deploy key, read-only:\n  %s\n", d.platform.Repository.URL, key)
	}
	fmt.Fprintln(out)

	flux, err := obtain(cmd, "flux")
	if err != nil {
		return err
	}
	options.Flux = flux.Command
	var problems []string
	if problem := d.staleness(p); problem != "" {
		problems = append(problems, problem)
	} else if problems, err = infisicalProblems(cmd, p, d.repository, d.values); err != nil {
		// The cluster may reach what this machine cannot, and the rollout names a key that is missing.
		fmt.Fprintf(stderr, "warning: the secrets in Infisical were not checked: %v\n", err)
	}
	problems = append(problems, refusedIdentities(cmd, p, d)...)
	options.ClusterKey, options.Progress = d.values[sopsfile.ClusterKey], stderr
	status, err := d.client.Bootstrap(cmd.Context(), d.platform, options.Options, problems)
	if notReady, ok := errors.AsType[*cluster.NotReadyError](err); ok {
		return unhealthy(notReady.Error())
	}
	if err != nil {
		return err
	}
	welcomeToCluster(out, p.croft(), d.repository.Spec, status)
	return nil
}

// refusedIdentities tries each tier's credentials once. Its operator would try until Infisical locked the identity.
func refusedIdentities(cmd *cobra.Command, p *project, d *deployment) (problems []string) {
	tried := map[string]bool{}
	for _, unit := range d.repository.Plan.Units {
		if unit.Tier == nil || tried[unit.Tier.ID] {
			continue
		}
		tried[unit.Tier.ID] = true
		id, secret := d.values[unit.Tier.ID], d.values[unit.Tier.Secret]
		options := infisical.Options{Address: d.repository.Spec.Secrets.Address, ClientID: id, ClientSecret: secret, Progress: cmd.ErrOrStderr()}
		if id != "" && secret != "" && infisical.Refuses(cmd.Context(), options) {
			problems = append(problems, fmt.Sprintf("Infisical refuses %s and %s; correct them with %s secrets set, and let this machine's address use them",
				unit.Tier.ID, unit.Tier.Secret, p.croft()))
		}
	}
	return problems
}

func needsGit(s *spec.Spec, report func(spec.Path, string)) {
	if s.Git == nil {
		report(spec.Path{"git"}, "is missing; say which repository the cluster follows, as in git: {url: ssh://git@HOST/OWNER/NAME.git}")
	}
}

func welcomeToCluster(w io.Writer, croft string, s *spec.Spec, status cluster.Status) {
	colours := paletteFor(w)
	fmt.Fprintln(w, colours.paint(bold, "The platform is ready.")+"\n")
	links, _ := destinations(s, status.Components)
	printRows(w, "  ", links)
	user := firstUser(s)
	if s.Auth.Provider == spec.Dex {
		fmt.Fprintf(w, "\nSign in as %s, from a machine on the mesh.\n", colours.paint(bold, s.Users[user].Email))
		fmt.Fprintf(w, "  To print the password: %s secrets get %s --cluster\n", croft, plan.UserPassword(user).Name)
	} else {
		fmt.Fprintf(w, "\nSign in as %s with a passkey, from a machine on the mesh.\n", colours.paint(bold, user))
		fmt.Fprintf(w, "  To add the passkey, open the link from: %s users link %s\n", croft, user)
	}
	if s.Certificates == nil {
		fmt.Fprintf(w, "  To print the CA for your devices to trust: %s secrets get %s --cluster\n", croft, plan.AuthorityCertificate.Name)
	}
}
