package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// The types that references lead to.
const (
	ServiceType            = "Service"
	ClaimType              = "PersistentVolumeClaim"
	GatewayType            = "Gateway" + GatewayGroup
	TraefikServiceType     = "TraefikService.traefik.io"
	IssuerType             = "Issuer.cert-manager.io"
	ClusterIssuerType      = "ClusterIssuer.cert-manager.io"
	SecretStoreType        = "SecretStore.external-secrets.io"
	ClusterSecretStoreType = "ClusterSecretStore.external-secrets.io"
)

// The types of some objects that hold references.
const (
	IngressType     = "Ingress.networking.k8s.io"
	CertificateType = "Certificate.cert-manager.io"
)

// A Family is the types that one field may refer to, and that are mistaken for each other. The first is the default.
type Family []string

// The families.
var (
	Gateways     = Family{GatewayType}
	Services     = Family{ServiceType, TraefikServiceType, "TraefikService.traefik.containo.us"}
	Claims       = Family{ClaimType}
	Issuers      = Family{IssuerType, ClusterIssuerType}
	SecretStores = Family{SecretStoreType, ClusterSecretStoreType}
)

// A Reference is an object's need for another, which it names. ConfigMaps and Secrets are a [Use] instead.
type Reference struct {
	By *fluxbuild.Object
	// From is the namespace that refers, which for a release's values is that of its chart's objects.
	From string
	// To has no namespace if its type has none, or if it may be in any.
	To fluxbuild.ID
	// Name is where it is named.
	Name fluxbuild.Value
	// Port is the number or the name of a Service's port, or the number of a Gateway's. Section names a listener.
	Port, Section fluxbuild.Value
	// Hosts are those that a route asks of a Gateway.
	Hosts []fluxbuild.Value
}

// A referencePattern says where objects of some types refer to a family. Each path leads from the spec to a map with a
// name, and perhaps a kind, a group, a namespace and a port.
type referencePattern struct {
	to    Family
	from  []string
	paths []string
}

var (
	gatewayRouteTypes = []string{
		"HTTPRoute" + GatewayGroup, "GRPCRoute" + GatewayGroup, "TCPRoute" + GatewayGroup, "TLSRoute" + GatewayGroup,
		"UDPRoute" + GatewayGroup,
	}

	referencePatterns = []referencePattern{
		{Gateways, gatewayRouteTypes, []string{"parentRefs.*"}},
		{Services, gatewayRouteTypes, []string{"rules.*.backendRefs.*", "rules.*.filters.*.requestMirror.backendRef"}},
		{Services, []string{IngressType}, []string{"defaultBackend.service", "rules.*.http.paths.*.backend.service"}},
		{Services, TraefikTypes("IngressRoute", "IngressRouteTCP", "IngressRouteUDP"), []string{"routes.*.services.*"}},
		{Services, TraefikTypes("TraefikService"), []string{"weighted.services.*", "mirroring", "mirroring.mirrors.*"}},
		{Services, TraefikTypes("Middleware"), []string{"errors.service"}},
		{Issuers, []string{CertificateType}, []string{"issuerRef"}},
		{SecretStores, []string{"ExternalSecret.external-secrets.io"}, []string{
			"secretStoreRef", "data.*.sourceRef.storeRef", "dataFrom.*.sourceRef.storeRef",
		}},
		{SecretStores, []string{"ClusterExternalSecret.external-secrets.io"}, []string{
			"externalSecretSpec.secretStoreRef", "externalSecretSpec.*.*.sourceRef.storeRef",
		}},
		{SecretStores, []string{"PushSecret.external-secrets.io"}, []string{"secretStoreRefs.*"}},
		{SecretStores, []string{"ClusterPushSecret.external-secrets.io"}, []string{"pushSecretSpec.secretStoreRefs.*"}},
	}
)

// References lists the references to a family's types, less those whose names are not known.
func (c *Cluster) References(to Family) []Reference {
	var found []Reference
	for _, pattern := range referencePatterns {
		if !slices.Equal(pattern.to, to) {
			continue
		}
		for _, o := range c.OfType(pattern.from...) {
			for _, path := range pattern.paths {
				for _, entry := range o.Spec().Select(path) {
					found = append(found, referrerOf(o).entry(to, entry, o.Get("spec", "hostnames")))
				}
			}
		}
	}
	switch to[0] {
	case GatewayType:
		found = append(found, c.gatewaysInValues()...)
	case IssuerType:
		found = append(found, c.issuersInAnnotations()...)
	case ClaimType:
		found = append(found, c.claimReferences()...)
	}
	return slices.DeleteFunc(found, func(r Reference) bool {
		// Traefik writes name@provider for what is not an object.
		isName := r.To.Name != "" && LiteralIn(r.To.Name+r.To.Namespace) && !strings.Contains(r.To.Name, "@")
		// An Ingress of AWS's controller has this port where the name is that of an annotation.
		return !isName || !slices.Contains(to, r.To.Type) || r.Port.Text() == "use-annotation"
	})
}

// A referrer is an object, with the place where its references are looked up.
type referrer struct {
	by                *fluxbuild.Object
	target, namespace string
}

func referrerOf(o *fluxbuild.Object) referrer {
	// A ClusterExternalSecret makes its objects in many namespaces, whichever kustomize has given it.
	if strings.HasPrefix(o.Kind, "Cluster") {
		return referrer{o, o.Target, ""}
	}
	return referrer{o, o.Target, o.Namespace}
}

func referrerOfValues(r *charts.Release) referrer {
	return referrer{r.Object, r.InstallTarget, cmp.Or(r.Value("namespaceOverride").Text(), r.InstallNamespace)}
}

func (f referrer) named(objectType string, name fluxbuild.Value) Reference {
	id := fluxbuild.ID{Target: f.target, Type: objectType, Namespace: f.namespace, Name: name.Text()}
	if objectType == ClusterIssuerType || objectType == ClusterSecretStoreType {
		id.Namespace = ""
	}
	return Reference{By: f.by, From: f.namespace, To: id, Name: name}
}

func (f referrer) entry(to Family, entry, hosts fluxbuild.Value) Reference {
	objectType := to.typeOf(entry.Get("kind"), entry.Get("group"))
	if objectType == TraefikServiceType {
		objectType = "TraefikService." + f.by.Group
	}
	there := referrer{f.by, f.target, cmp.Or(entry.Get("namespace").Text(), f.namespace)}
	r := there.named(objectType, entry.Get("name"))
	r.From = f.namespace
	r.Port = firstWritten(entry.Get("port", "number"), entry.Get("port", "name"), entry.Get("port"))
	r.Section, r.Hosts = entry.Get("sectionName"), hosts.Items()
	return r
}

// typeOf returns the family's type of a kind and a group, either of which may be left out, or "" if it has none.
func (f Family) typeOf(kind, group fluxbuild.Value) string {
	for _, objectType := range f {
		ownKind, ownGroup, _ := strings.Cut(objectType, ".")
		if cmp.Or(kind.Text(), ownKind) == ownKind && cmp.Or(group.Text(), ownGroup) == ownGroup {
			return objectType
		}
	}
	return ""
}

// appTemplateEntries visits the routes or the Ingresses that the values of app-template releases turn on.
func (c *Cluster) appTemplateEntries(section string, visit func(referrer, ValueScope)) {
	for _, r := range c.Releases() {
		if r.Chart != "app-template" || r.Rendered() || !r.ValuesKnown || r.Patches("Route", "Ingress", "parentRefs") {
			continue
		}
		entries := ValueScope{Release: r}.In(section)
		for _, name := range entries.Names() {
			if entry := entries.In(name); entry.On("enabled", true) {
				visit(referrerOfValues(r), entry)
			}
		}
	}
}

func (c *Cluster) gatewaysInValues() []Reference {
	var found []Reference
	c.appTemplateEntries("route", func(from referrer, route ValueScope) {
		for _, parent := range route.Get("parentRefs").Items() {
			found = append(found, from.entry(Gateways, parent, route.Get("hostnames")))
		}
	})
	return found
}

func (c *Cluster) issuersInAnnotations() []Reference {
	var found []Reference
	add := func(from referrer, annotations fluxbuild.Value) {
		get := func(key string) fluxbuild.Value { return annotations.Get("cert-manager.io/" + key) }
		found = append(found, from.named(ClusterIssuerType, get("cluster-issuer")),
			from.named(Issuers.typeOf(get("issuer-kind"), get("issuer-group")), get("issuer")))
	}
	for _, o := range c.OfType(IngressType, GatewayType) {
		// An Ingress without TLS asks for no certificate, whatever its annotations.
		if o.Type == GatewayType || o.Get("spec", "tls").Exists() {
			add(referrerOf(o), o.Get("metadata", "annotations"))
		}
	}
	c.appTemplateEntries("ingress", func(from referrer, ingress ValueScope) {
		if ingress.Get("tls").Exists() {
			add(from, ingress.Get("annotations"))
		}
	})
	return found
}

func (c *Cluster) claimReferences() []Reference {
	var found []Reference
	for _, w := range c.Workloads() {
		templates := w.Select("spec.volumeClaimTemplates.*.metadata.name")
		for _, volume := range w.pod().Get("volumes").Items() {
			// A StatefulSet's template takes the place of a volume of its name.
			if !slices.ContainsFunc(templates, volume.Get("name").Equal) {
				name := volume.Get("persistentVolumeClaim", "claimName")
				found = append(found, referrerOf(w.Object).named(ClaimType, name))
			}
		}
	}
	for _, o := range c.OfType("ReplicationSource.volsync.backube") {
		found = append(found, referrerOf(o).named(ClaimType, o.Get("spec", "sourcePVC")))
	}
	for _, r := range c.Releases() {
		if r.Rendered() {
			continue
		}
		for _, pods := range c.Network().podsOf[r.Object] {
			for _, volume := range pods.Volumes {
				claim := referrer{r.Object, pods.Target, pods.Namespace}.named(ClaimType, volume.At)
				claim.To.Name = volume.Name
				found = append(found, claim)
			}
		}
	}
	return found
}

// Resolve returns what a reference leads to. That is nil, though it may exist, if it is declared as outside git or a
// name is unknown.
func (c *Cluster) Resolve(id fluxbuild.ID) (found *fluxbuild.Object, mayExist bool) {
	if o := c.Find(id); o != nil {
		return o, true
	}
	if id.Namespace == "" {
		// Kustomize gives a namespace to a custom resource that has none, and the API server drops it.
		for _, o := range c.OfType(id.Type) {
			if o.Target == id.Target && fluxbuild.MayEqual(o.Name, id.Name) {
				return nil, true
			}
		}
	}
	// An object that lacks its namespace has that mistake, and no other.
	unplaced := fluxbuild.ID{Target: id.Target, Type: id.Type, Name: id.Name}
	return nil, c.MayExist(id) || c.Find(unplaced) != nil
}

// PortsInValues returns the ports of all the Services of the app-template release that seems to make a Service. Which
// of them gets which name depends on the chart's version.
func (c *Cluster) PortsInValues(id fluxbuild.ID) []ServicePort {
	n := c.Network()
	s := n.services[id]
	if s == nil || len(s.pods) == 0 {
		return nil
	}
	release := s.pods[0].By
	if !slices.ContainsFunc(c.Releases(), func(r *charts.Release) bool {
		return r.Object == release && r.Chart == "app-template" && !r.Rendered()
	}) {
		return nil
	}
	var ports []ServicePort
	for _, pods := range n.podsOf[release] {
		for _, offered := range pods.Services {
			ports = append(ports, offered.Ports...)
		}
	}
	return ports
}
