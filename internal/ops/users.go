package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/croft/croft/internal/cluster/pocketid"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
	"github.com/croft/croft/internal/tree"
)

// LinkOptions says which cluster makes a sign-in link, and how long the link lasts.
type LinkOptions struct {
	Kube Kube
	// Server asks for the server's, which has none, and says what it has instead.
	Server bool
	TTL    time.Duration
}

// A SignInLink signs a user in to the cluster's Pocket ID once.
type SignInLink struct {
	URL string
	// TTL may be longer than was asked for.
	TTL time.Duration
}

// SignInLink makes a link for a user. It warns if the link has to last longer than options says.
func (p Project) SignInLink(ctx context.Context, user string, options LinkOptions) (SignInLink, error) {
	if options.TTL < time.Minute || options.TTL > pocketid.MaxLinkLife {
		return SignInLink{}, UsageError("--ttl must be from 1m to 744h, which is 31 days")
	}
	noLinks := func(where string, target TargetKind) error {
		return fmt.Errorf("%s there are passwords, and no links; print one with: %s secrets get %s %s",
			where, p.Croft, plan.UserPassword(user).Name, target.Flag())
	}
	if hasOnlyServer := p.isServed() && !p.hasFile(tree.Entry); options.Server || hasOnlyServer {
		return SignInLink{}, noLinks("on a server", Server)
	}
	if p.hasOnlyLocalPlatform(options.Kube) {
		return SignInLink{}, noLinks("under croft up", Local)
	}
	r, err := p.loadRepository()
	if err != nil {
		return SignInLink{}, err
	}
	if _, ok := r.spec.Users[user]; !ok {
		hint := suggest.Hint(user, r.spec.UserOrder)
		return SignInLink{}, fmt.Errorf("%s has no user named %q%s", spec.FileName, user, hint)
	}
	if r.spec.Auth.Provider == spec.Dex {
		return SignInLink{}, noLinks("with Dex", Cluster)
	}
	d, err := r.connect(options.Kube)
	if err != nil {
		return SignInLink{}, err
	}
	if d.keyErr != nil {
		return SignInLink{}, d.keyErr
	}
	link := SignInLink{TTL: pocketid.LinkLife(options.TTL)}
	if link.TTL != options.TTL {
		p.Frontend.Warn(fmt.Sprintf("--ttl is raised to %.0fm, because Pocket ID does not accept its own links "+
			"of 15m or less", link.TTL.Minutes()))
	}
	link.URL, err = d.client.Link(ctx, d.platform, user, link.TTL)
	return link, err
}

// hasOnlyLocalPlatform reports whether the user must mean the platform on this machine.
func (p Project) hasOnlyLocalPlatform(kube Kube) bool {
	target, _ := p.Target(Selection{Kube: kube}) // only a cluster has links, so any doubt is decided for it
	onThisMachine, isLocal := target.(localTarget)
	return isLocal && onThisMachine.state.Exists()
}
