package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/croft/croft/internal/cluster/pocketid"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
)

// LinkOptions says which cluster makes a sign-in link, and how long the link lasts.
type LinkOptions struct {
	Kube Kube
	TTL  time.Duration
}

// SignInLink returns a URL that signs a user in to the cluster's Pocket ID once.
func (p Project) SignInLink(ctx context.Context, user string, options LinkOptions) (string, error) {
	if options.TTL < time.Minute || options.TTL > pocketid.MaxLinkLife {
		return "", UsageError("--ttl must be from 1m to 744h, which is 31 days")
	}
	noLinks := func(where string, target TargetKind) error {
		return fmt.Errorf("%s there are passwords, and no links; print one with: %s secrets get %s %s",
			where, p.Croft, plan.UserPassword(user).Name, target.Flag())
	}
	if p.hasOnlyLocalPlatform(options.Kube) {
		return "", noLinks("under croft up", Local)
	}
	r, err := p.loadRepository()
	if err != nil {
		return "", err
	}
	if _, ok := r.spec.Users[user]; !ok {
		return "", fmt.Errorf("%s has no user named %q%s", spec.FileName, user, suggest.Hint(user, r.spec.UserOrder))
	}
	if r.spec.Auth.Provider == spec.Dex {
		return "", noLinks("with Dex", Cluster)
	}
	d, err := r.connect(options.Kube)
	if err != nil {
		return "", err
	}
	if d.keyErr != nil {
		return "", d.keyErr
	}
	return d.client.Link(ctx, d.platform, user, options.TTL)
}

// hasOnlyLocalPlatform reports whether the user must mean the platform on this machine.
func (p Project) hasOnlyLocalPlatform(kube Kube) bool {
	target, _ := p.Target(Selection{Kube: kube}) // only a cluster has links, so any doubt is decided for it
	onThisMachine, isLocal := target.(localTarget)
	return isLocal && onThisMachine.state.Exists()
}
