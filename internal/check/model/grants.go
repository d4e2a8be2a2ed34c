package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

const referenceGrantType = "ReferenceGrant" + GatewayGroup

// MayAdmit reports whether a listener's allowedRoutes may admit the routes of a namespace.
func (c *Cluster) MayAdmit(gateway *fluxbuild.Object, listener fluxbuild.Value, namespace string) bool {
	choice := listener.Get("allowedRoutes", "namespaces")
	if !listener.Get("allowedRoutes").Known() || listener.Type() != fluxbuild.Map || !LiteralIn(namespace) {
		return true
	}
	switch choice.Get("from").Text() {
	case "", "Same":
		return fluxbuild.MayEqual(namespace, gateway.Namespace)
	case "Selector":
		space := c.Network().Spaces[SpaceID{gateway.Target, namespace}]
		return space == nil || selectorFrom(choice.Get("selector")).Matches(space.labels) != Never ||
			c.UnseenEditor(fluxbuild.ID{Target: gateway.Target, Type: "Namespace", Name: namespace}).Exists()
	}
	return true
}

// LacksGrant reports whether a route of the Gateway API has a backend in another namespace, and no ReferenceGrant
// there, seen or unseen, may allow that.
func (c *Cluster) LacksGrant(r Reference) bool {
	route := r.By
	crosses := route.Namespace != "" && !fluxbuild.MayEqual(route.Namespace, r.To.Namespace)
	if !crosses || !slices.Contains(gatewayRouteTypes, route.Type) {
		return false
	}
	// A mesh asks for no grant.
	isOfMesh := slices.ContainsFunc(route.Select("spec.parentRefs.*.kind"), func(kind fluxbuild.Value) bool {
		return kind.Text() == ServiceType
	})
	is := func(v fluxbuild.Value, text string) bool { return fluxbuild.MayEqual(v.Text(), text) }
	fromRoute := func(from fluxbuild.Value) bool {
		return is(from.Get("kind"), route.Kind) && is(from.Get("namespace"), route.Namespace)
	}
	toBackend := func(to fluxbuild.Value) bool {
		return is(to.Get("kind"), kindOf(r.To)) && (to.Get("name").Text() == "" || is(to.Get("name"), r.To.Name))
	}
	grants := func(grant *fluxbuild.Object) bool {
		beside := grant.Target == r.To.Target && fluxbuild.MayEqual(grant.Namespace, r.To.Namespace)
		return beside && (!grant.Spec().Known() || slices.ContainsFunc(grant.Select("spec.from.*"), fromRoute) &&
			slices.ContainsFunc(grant.Select("spec.to.*"), toBackend))
	}
	return !isOfMesh && !slices.ContainsFunc(c.OfType(referenceGrantType), grants) && !c.mayHaveUnseenGrant(r.To)
}

// mayHaveUnseenGrant cannot go by a name, since a grant may have any.
func (c *Cluster) mayHaveUnseenGrant(backend fluxbuild.ID) bool {
	grant := fluxbuild.ID{Target: backend.Target, Type: referenceGrantType, Namespace: backend.Namespace}
	inValues := func(r *charts.Release) bool {
		if r.Rendered() || r.InstallNamespace != grant.Namespace && len(r.Values.Strings(grant.Namespace)) == 0 {
			return false
		}
		return !r.ValuesKnown || r.TurnsOn("referencegrant", "grant") || r.Embeds("ReferenceGrant")
	}
	inScript := func(s script) bool { return strings.Contains(s.text, "referencegrant") }
	isUnseen := c.MayBeUnseen("ReferenceGrant", grant.Namespace) || c.makers().deploys || !c.fillsNamespace(grant)
	return isUnseen || c.generatorOf(grant) != nil || slices.ContainsFunc(c.Releases(), inValues) ||
		slices.ContainsFunc(c.scripts(), inScript)
}
