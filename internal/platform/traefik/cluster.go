package traefik

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/certmanager"
)

const (
	group      = "traefik.io"
	apiVersion = group + "/v1alpha1"
	// ownerLabel hides an object from the other ingress. Each needs a TLSStore named default, and may see only one.
	ownerLabel  = "croft/ingress"
	crdProvider = "@kubernetescrd"
	// loginAlias is in the ingress's file, and leads to the login. An IngressRoute may name a middleware of the file,
	// but no Middleware of another namespace.
	loginAlias = "platform-login"
)

// inCluster runs a Traefik that finds its routes in the API. Each route's objects go with its component. Only the
// routes to the ingresses themselves, which have no Service, stay in the file.
func (i ingress) inCluster() (plan.Body, error) {
	g, self, exposure, login := i.graph, i.self, i.exposure, i.platformLogin()
	body := plan.Body{Stages: []plan.Stage{{Objects: ownObjects(g.Site, self, exposure)}}}
	// A name whose DNS record is yet to come must not hold back its app, or what needs that.
	certificates := plan.Stage{Name: kube.CertificatesStage, Aside: true}
	var onHost []*plan.Component
	for _, c := range served(g, exposure) {
		if c.OnHost() {
			onHost = append(onHost, c)
			continue
		}
		stage := plan.Stage{For: c.Name, Objects: routeObjects(c, login)}
		if c.Route.Late {
			stage.Name = "route"
		}
		body.Stages = append(body.Stages, stage)
		certificates.Objects = append(certificates.Objects, i.certificateObjects(c)...)
		if c.Upstream() == nil {
			body.Calls = append(body.Calls, plan.Call{Component: c.Name, Port: c.Route.Port})
		}
	}
	if len(certificates.Objects) > 0 {
		body.Stages = append(body.Stages, certificates)
	}
	config := i.routes(onHost, i.dashboardLogin(append([]*plan.Component{self}, onHost...)))
	other := plan.Internal
	if exposure == plan.Internal {
		other = plan.Edge
		gate := g.Performer(plan.LoginGate)
		loginObjects := []plan.Object{middlewareObject(login)}
		body.Stages = append(body.Stages, plan.Stage{For: gate.Name, Objects: loginObjects})
		config.TCP = passToEdge(g)
		if slices.ContainsFunc(served(g, exposure), needsLoginAlias) {
			config.HTTP.Middlewares[loginAlias] = middleware{Chain: &sequence{[]string{login.id() + crdProvider}}}
		}
		i.passChallengesToEdge(&config)
	}
	i.shareAddress(&config, podSources(g.Site))
	relayArgs := i.addRelays(&config)
	file, err := plan.YAMLFile(routesFile, config)
	if err != nil {
		return plan.Body{}, err
	}

	class, read := plan.Text(exposure), []string{"get", "list", "watch"}
	body.Workloads = []plan.Workload{{
		Program: plan.Program{Pin: "traefik"},
		Files:   []plan.File{file},
		Args: append(append(i.commonArgs(), relayArgs...),
			"--providers.kubernetesIngress.ingressClass="+class,
			"--providers.kubernetesCRD.ingressClass="+class,
			"--providers.kubernetesCRD.labelSelector="+ownerLabel+"!="+plan.Text(other),
			// A backend that is down then gets its login and a 503, instead of losing its route.
			"--providers.kubernetesIngress.allowEmptyServices=true",
			"--providers.kubernetesCRD.allowEmptyServices=true",
		),
		Rules: []plan.Rule{
			{Resources: []string{"configmaps", "nodes", "secrets", "services"}, Verbs: read},
			{Group: "discovery.k8s.io", Resources: []string{"endpointslices"}, Verbs: read},
			{Group: "networking.k8s.io", Resources: []string{"ingressclasses", "ingresses"}, Verbs: read},
			{Group: group, Verbs: read, Resources: []string{
				"ingressroutes", "ingressroutetcps", "ingressrouteudps", "middlewares", "middlewaretcps",
				"serverstransports", "serverstransporttcps", "tlsoptions", "tlsstores", "traefikservices",
			}},
		},
	}}
	body.Workloads[0].Args = append(body.Workloads[0].Args, i.upstreamArgs()...)
	return body, i.addPlugin(&body.Workloads[0])
}

// podSources lists where the edge sees pods call from. Those of another node have that node's address.
func podSources(site plan.Site) []plan.Text {
	sources := []plan.Text{plan.Text(kube.PodNetwork().String())}
	for _, node := range site.Nodes {
		if !node.Ingress {
			sources = append(sources, plan.Ref("nodes", node.Name))
		}
	}
	return sources
}

// passToEdge lets the mesh address stand for the edge's hosts too, still encrypted. An edge that is on the mesh
// address needs no such help.
func passToEdge(g *plan.Graph) *tcp {
	edge := g.Performer(plan.EdgeIngress)
	if !g.Has(edge.Name) || edge.Ports[0].Network != plan.Public || g.Site.Ingress.SharedAddress {
		return nil
	}
	route := tcpRouter{
		EntryPoints: []string{websecure},
		Rule:        "HostSNIRegexp(`^[^.]+\\.\\Q((domain))\\E$`)",
		Service:     "edge",
	}
	// A list of the names would restart the ingress at each change. Its own routes, by their names, come before this.
	isBeyondWildcard := func(host plan.Hostname) bool { return !host.IsUnderWildcard(plan.Edge) }
	if slices.ContainsFunc(g.Hostnames(plan.Edge), isBeyondWildcard) {
		route.Rule = "HostSNIRegexp(`^.+$`) && !" + inInternalZone
	}
	route.TLS.Passthrough = true
	var backend tcpService
	backend.LoadBalancer.Servers[0].Address = edge.Address(websecure)
	return &tcp{Routers: map[string]tcpRouter{"edge": route}, Services: map[string]tcpService{"edge": backend}}
}

func ownObjects(site plan.Site, self *plan.Component, exposure plan.Exposure) []plan.Object {
	const secret = kube.IngressCertificate
	host := plan.Text("*.((domain))")
	if exposure == plan.Internal {
		host = "*.((internal.domain))"
	}
	var store struct {
		DefaultCertificate struct {
			SecretName string `json:"secretName"`
		} `json:"defaultCertificate"`
	}
	store.DefaultCertificate.SecretName = secret
	return []plan.Object{
		{
			APIVersion: "networking.k8s.io/v1", Kind: "IngressClass", Name: string(exposure),
			Spec: networkingv1.IngressClassSpec{Controller: group + "/ingress-controller"},
		},
		certmanager.Wildcard(site, self.Namespace, host),
		{
			APIVersion: apiVersion, Kind: "TLSStore", Namespace: self.Namespace, Name: "default",
			Labels: map[string]string{ownerLabel: string(exposure)}, Spec: store,
		},
	}
}

func middlewareObject(m namedMiddleware) plan.Object {
	return plan.Object{
		APIVersion: apiVersion, Kind: "Middleware", Namespace: m.namespace, Name: m.name, Spec: m.middleware,
	}
}

type ingressRouteSpec struct {
	Routes []ingressRoute `json:"routes"`
}

type ingressRoute struct {
	Kind        string            `json:"kind"`
	Match       plan.Text         `json:"match"`
	Middlewares []routeMiddleware `json:"middlewares,omitempty"`
	Services    []routeBackend    `json:"services"`
}

type routeMiddleware struct {
	Name string `json:"name"`
}

type routeBackend struct {
	Name      string `json:"name"`
	Port      int32  `json:"port"`
	Scheme    string `json:"scheme,omitempty"`
	Transport string `json:"serversTransport,omitempty"`
}

func routeObjects(c *plan.Component, login namedMiddleware) []plan.Object {
	backend, objects := backendObjects(c)
	class := string(c.Route.Exposure)

	paths := &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
		Path: "/", PathType: new(networkingv1.PathTypePrefix),
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
			Name: backend.Name, Port: networkingv1.ServiceBackendPort{Number: backend.Port},
		}},
	}}}
	var rules []networkingv1.IngressRule
	for _, host := range c.Route.Hostnames() {
		rule := networkingv1.IngressRule{Host: string(host.Text())}
		rule.HTTP = paths
		rules = append(rules, rule)
	}
	// The name is one that the app's own chart or manifests are unlikely to use.
	ingress := plan.Object{
		APIVersion: "networking.k8s.io/v1", Kind: "Ingress", Namespace: c.Namespace, Name: c.Name + "-" + class,
		Spec: networkingv1.IngressSpec{IngressClassName: &class, Rules: rules},
	}

	var ids []string
	for _, m := range guards(c, login) {
		ids = append(ids, m.id()+crdProvider)
		if m.namespace == c.Namespace {
			objects = append(objects, middlewareObject(m))
		}
	}
	if len(ids) > 0 {
		ingress.Annotations = map[string]string{
			"traefik.ingress.kubernetes.io/router.middlewares": strings.Join(ids, ","),
		}
	}
	// An Ingress cannot say which paths are not to match.
	byRule := func(name string, match plan.Text, middlewares ...namedMiddleware) plan.Object {
		route := ingressRoute{Kind: "Rule", Match: match, Services: []routeBackend{backend}}
		for _, m := range middlewares {
			reference := routeMiddleware{m.name}
			if m.id() == login.id() {
				reference.Name = loginAlias + "@file"
			}
			route.Middlewares = append(route.Middlewares, reference)
		}
		return plan.Object{
			APIVersion: apiVersion, Kind: "IngressRoute", Namespace: c.Namespace, Name: name,
			Annotations: map[string]string{"kubernetes.io/ingress.class": class},
			Spec:        ingressRouteSpec{[]ingressRoute{route}},
		}
	}
	if len(c.Route.Open) > 0 {
		objects = append(objects, byRule(c.Name+"-open", openRule(c)))
	}
	if needsIngressRoute(c) {
		ingress = byRule(ingress.Name, hostRule(c), guards(c, login)...)
	}
	return append(objects, ingress)
}

// needsIngressRoute reports whether an Ingress cannot describe c's route. A second route that refused a path would let
// it through whenever only the first was loaded. An Ingress takes a scheme only from its Service, which may be a
// chart's.
func needsIngressRoute(c *plan.Component) bool {
	backend, _ := backendObjects(c)
	return c.Route.Refused != "" || backend.Scheme != ""
}

func needsLoginAlias(c *plan.Component) bool {
	return !c.OnHost() && c.Route.Login == plan.ProxyLogin && needsIngressRoute(c)
}
