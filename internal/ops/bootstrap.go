package ops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

// BootstrapOptions says which cluster to bootstrap, and how long to wait for it.
type BootstrapOptions struct {
	Kube Kube
	// Timeout bounds the rollout, and Patience how long a failure may last while nothing else becomes ready.
	Timeout, Patience time.Duration
}

// Prerequisites are what the user has to set up outside the cluster.
type Prerequisites struct {
	Records []DNSRecord
	// DeployKey, if there is one, is the public key that the repository at GitURL has to accept.
	GitURL, DeployKey string
}

// A ClusterWelcome says where to go on a cluster that is ready, and how to sign in.
type ClusterWelcome struct {
	Links []Link
	User  Account
	// Passkeys is set if users sign in with those, and have no passwords.
	Passkeys bool
	// CASecret names the certificate that devices have to trust, if the platform has a private CA.
	CASecret string
}

// Bootstrap takes an empty cluster to a ready platform. It calls announce before it asks the cluster anything.
func (p Project) Bootstrap(
	ctx context.Context, options BootstrapOptions, announce func(Prerequisites),
) (ClusterWelcome, error) {
	r, err := p.loadRepository(platform.CheckCluster, requireGit)
	if err != nil {
		return ClusterWelcome{}, err
	}
	if err := r.checkSecrets(); err != nil {
		return ClusterWelcome{}, err
	}
	d, err := r.connect(options.Kube)
	if err != nil {
		return ClusterWelcome{}, err
	}
	if d.keyErr != nil {
		return ClusterWelcome{}, d.keyErr
	}
	entry, err := r.readEntry()
	if err != nil {
		return ClusterWelcome{}, err
	}
	announce(Prerequisites{
		Records:   r.dnsRecords(d.values),
		GitURL:    d.platform.Repository.URL,
		DeployKey: d.platform.Repository.PublicKey(),
	})

	flux, err := p.obtain(ctx, "flux")
	if err != nil {
		return ClusterWelcome{}, err
	}
	problems := d.preflight(ctx)
	rollout := cluster.Options{
		Flux:       flux.Command,
		ClusterKey: d.values[sopsfile.ClusterKey],
		Entry:      entry,
		Timeout:    options.Timeout,
		Patience:   options.Patience,
		Progress:   p.Frontend.Progress,
	}
	status, err := d.client.Bootstrap(ctx, d.platform, rollout, problems)
	if notReady, ok := errors.AsType[*cluster.NotReadyError](err); ok {
		return ClusterWelcome{}, UnhealthyError(notReady.Error())
	}
	if err != nil {
		return ClusterWelcome{}, err
	}
	return r.welcome(status), d.noteClaims(ctx)
}

func requireGit(s *spec.Spec, report func(spec.Path, string)) {
	if s.Git == nil {
		report(spec.Path{"git"},
			"is missing; say which repository the cluster follows, as in git: {url: ssh://git@HOST/OWNER/NAME.git}")
	}
}

// readEntry returns the Kustomization that applies the tree.
func (r repository) readEntry() ([]byte, error) {
	entry, err := os.ReadFile(filepath.Join(r.Dir, tree.Entry))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no tree yet; run %s render, then commit and push", r.Croft)
	}
	return entry, err
}

// preflight lists what, outside the cluster, would keep the platform from becoming ready.
func (d *deployment) preflight(ctx context.Context) (problems []string) {
	if stale := d.staleness(); stale != "" {
		problems = []string{stale}
	} else {
		problems = d.infisicalProblems(ctx, d.values)
	}
	return append(problems, d.refusedIdentities(ctx, d.values)...)
}

func (r repository) welcome(status cluster.Status) ClusterWelcome {
	w := ClusterWelcome{
		Links:    links(r.spec, status.Components),
		User:     firstUser(r.spec),
		Passkeys: r.spec.Auth.Provider != spec.Dex,
	}
	if r.spec.UsesPrivateCA() {
		w.CASecret = plan.AuthorityCertificate.Name
	}
	return w
}
