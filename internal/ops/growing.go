package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

// serverIssuerNote is the entry of the secrets file in which a serve leaves its issuer, for a render on any machine to
// compare with. It is there because the domain may be a secret.
const serverIssuerNote = "croft/server-issuer"

// An issuer is what apps know their users by, together with each one's subject.
type issuer struct {
	Provider spec.Provider `json:"provider"`
	URL      string        `json:"url"`
}

// issuerOf takes the domain from a site that is disclosed. A server and a cluster both give the ingress's port the
// number that the plan has for it.
func issuerOf(s *spec.Spec, g *plan.Graph, site plan.Site) (issuer, error) {
	parts, err := g.ResolveFor(g.Performer(plan.IdentityProvider), nil, "((url))")
	var url strings.Builder
	for _, part := range parts {
		switch part.Kind {
		case plan.Domain:
			url.WriteString(string(site.Domain))
		case plan.InternalLabel:
			url.WriteString(string(site.Internal))
		case plan.OutsidePort:
			port, _ := g.Component(part.Component).Port(part.Name) // the plan has resolved it
			url.WriteString(strings.TrimSuffix(":"+strconv.Itoa(port.Number), ":443"))
		default:
			url.WriteString(part.Text)
		}
	}
	return issuer{s.Auth.Provider, url.String()}, err
}

// noteServerIssuer adds the note to a project's secrets, or brings it up to date.
func noteServerIssuer(s *spec.Spec, values secrets.Values) error {
	disclosed, err := platform.Disclosed(s, values)
	if err != nil {
		return err
	}
	planned, err := platform.Server(disclosed).Plan(plan.Local)
	if err != nil {
		return err
	}
	own, err := issuerOf(disclosed, planned.Graph, planned.Site)
	note, _ := json.Marshal(own) // strings always encode
	values[serverIssuerNote] = string(note)
	return err
}

// warnOfServersIssuer says so if the cluster's issuer is not the server's. Once the tree is committed the user has
// chosen, and only a render that changes the provider's files says it again.
func (r repository) warnOfServersIssuer(rendered repo.Result) {
	var served issuer
	if json.Unmarshal([]byte(rendered.Values[serverIssuerNote]), &served) != nil {
		return
	}
	own, err := issuerOf(r.spec, r.plan.Graph, r.tree.DisclosedSite(rendered.Values))
	if err != nil || own == served {
		return
	}
	folder := "infra/" + r.plan.Performer(plan.IdentityProvider).Name + "/"
	isProviders := func(change checkout.Change) bool { return strings.HasPrefix(change.Path, folder) }
	h := history.Open(r.Dir)
	if isCommitted := h.Readable && h.At("HEAD", tree.Entry).Text != ""; isCommitted &&
		!slices.ContainsFunc(rendered.Changes, isProviders) {
		return
	}
	change := fmt.Sprintf("the issuer's address would change from the server's %s to %s", served.URL, own.URL)
	if own.URL == served.URL {
		change = "the issuer keeps the server's address"
	}
	if own.Provider != served.Provider {
		r.Frontend.Warn(fmt.Sprintf("%s, and is %s where the server has %s. Everyone is a new person to the apps "+
			"that you restore. To keep their accounts, keep auth.provider", change, own.Provider, served.Provider))
		return
	}
	r.Frontend.Warn(change + ". Passwords still work, but an app that was told the old address in its own settings, " +
		"or that knows its users by it, has to be told. docs/growing.md in croft's manual says how to keep it")
}

// checkServersSetWins reports whether a cluster's repository was last a server's, and then fails if the cluster has
// backed up its own data since. The server's last backup may well be younger than the cluster.
func (b *Backups) checkServersSetWins(ctx context.Context) (wasServers bool, err error) {
	last, later, err := b.engine.LastOfServer(ctx)
	wasGrownBefore := len(later) > 0 && later[0].Time.Before(b.clusterCreated)
	if last == nil || wasGrownBefore {
		return false, err
	}
	if len(later) == 0 {
		return true, nil
	}
	return true, fmt.Errorf("the newest snapshots are this cluster's own, and may be empty; say which to restore: "+
		"--snapshot %s takes the server's last backup, of %s, and %s backup list shows all",
		last.Set(), prose.Time(last.Time), b.project.Croft)
}
