package ops

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/tree/checkout"
)

// isRoute reports whether a file of the tree holds a route, and so hostnames.
func isRoute(change checkout.Change) bool {
	kind, _, _ := strings.Cut(path.Base(change.Path), "-")
	return kind == "ingress" || kind == "ingressroute"
}

func isNewCertificate(change checkout.Change) bool {
	return change.Kind == checkout.Added && strings.HasPrefix(path.Base(change.Path), "certificate-")
}

// routedHost finds the first hostname in an Ingress or an IngressRoute.
var routedHost = regexp.MustCompile("(?:host: |Host\\(`)([^\\s`]+)")

// warnOfNewIssuer says what ends when a render gives the identity provider another hostname.
func (r repository) warnOfNewIssuer(changes []checkout.Change) {
	provider := r.plan.Performer(plan.IdentityProvider)
	movesProvider := func(change checkout.Change) bool {
		isProviders := isRoute(change) && strings.HasPrefix(change.Path, "infra/"+provider.Name+"/")
		return isProviders && change.Kind == checkout.Changed &&
			!bytes.Equal(routedHost.Find(change.Old), routedHost.Find(change.New))
	}
	if !slices.ContainsFunc(changes, movesProvider) {
		return
	}
	warning := provider.Title + " has a new hostname, and so is a new issuer; " +
		"an app that was told the old one in its own settings, or that knows its users by it, has to be told"
	if provider.Directory != nil {
		warning += ". Every passkey belongs to the old name and stops working with the push; " +
			"give each person a link to add a new one with: " + r.Croft + " users link NAME"
	}
	r.Frontend.Warn(warning)
}
