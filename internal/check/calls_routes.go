package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A netCall is a connection that something in git asks for. It works if any of its callers can reach any of its ends.
type netCall struct {
	at fluxbuild.Value
	// why is the start of a sentence, up to what is called: "Ingress web/site routes to".
	why string
	// from is empty if the caller is not in git.
	from []*podSet
	// callee names what is called.
	callee string
	ends   []podEnd
}

func callTo(s *service, port string, at fluxbuild.Value, why string, from []*podSet) []netCall {
	if s == nil {
		return nil
	}
	return []netCall{{at, why, from, s.String(), s.ends(port)}}
}

func traefikTypes(kinds ...string) []string {
	var types []string
	for _, kind := range kinds {
		types = append(types, kind+".traefik.io", kind+".traefik.containo.us")
	}
	return types
}

const (
	gatewayGroup    = ".gateway.networking.k8s.io"
	classAnnotation = "kubernetes.io/ingress.class"
)

func ingressClassOf(o *fluxbuild.Object) string {
	return cmp.Or(o.Get("spec", "ingressClassName").Text(), o.Annotation(classAnnotation).Text())
}

// routeCalls lists the connections from ingress controllers and gateways to their backends.
func (p *Pass) routeCalls() []netCall {
	n := p.network()
	var calls []netCall
	add := func(o *fluxbuild.Object, backend fluxbuild.Value, port string, from []*podSet) {
		if kind := backend.Get("kind").Text(); kind == "" || kind == "Service" {
			id := o.Refer("Service", backend)
			callee := n.service(id.Target, id.Namespace, id.Name)
			calls = append(calls, callTo(callee, port, backend.Get("name"), o.String()+" routes to", from)...)
		}
	}
	for _, o := range p.OfType("Ingress.networking.k8s.io") {
		from := p.ingressControllers(o.Target, ingressClassOf(o))
		backends := append(o.Select("spec.defaultBackend.service"),
			o.Select("spec.rules.*.http.paths.*.backend.service")...)
		for _, backend := range backends {
			add(o, backend, cmp.Or(backend.Get("port", "number").Text(), backend.Get("port", "name").Text()), from)
		}
	}
	traefikRoutes := traefikTypes("IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "TraefikService", "Middleware")
	for _, o := range p.OfType(traefikRoutes...) {
		from := preferClass(n.withRole(o.Target, traefikRole), ingressClassOf(o))
		for _, path := range []string{
			"routes.*.services.*", "weighted.services.*", "mirroring", "mirroring.mirrors.*", "errors.service",
		} {
			for _, backend := range o.Spec().Select(path) {
				add(o, backend, backend.Get("port").Text(), from)
			}
		}
		calls = append(calls, n.callsIn(addressesIn(o.Get("spec", "forwardAuth", "address"), false), o, from)...)
	}
	gatewayRoutes := p.OfType("HTTPRoute"+gatewayGroup, "GRPCRoute"+gatewayGroup,
		"TCPRoute"+gatewayGroup, "TLSRoute"+gatewayGroup, "UDPRoute"+gatewayGroup)
	for _, o := range gatewayRoutes {
		for _, parent := range o.Select("spec.parentRefs.*") {
			from := p.gatewayPods(o.Refer(cmp.Or(parent.Get("kind").Text(), "Gateway")+gatewayGroup, parent))
			for _, backend := range o.Select("spec.rules.*.backendRefs.*") {
				add(o, backend, backend.Get("port").Text(), from)
			}
		}
	}
	for _, r := range p.releases() {
		calls = append(calls, p.chartRouteCalls(r)...)
	}
	return calls
}

// chartRouteCalls reads the routes that a release's values turn on. Which of its ports each leads to is left open.
func (p *Pass) chartRouteCalls(r *release) []netCall {
	top := valueScope{release: r}
	scopes, byDefault := []valueScope{top.in("ingress"), top.in("route", "main"), top.in("grafana", "ingress")}, false
	if r.chart == "app-template" {
		scopes, byDefault = nil, true
		for _, kind := range []string{"ingress", "route"} {
			for _, name := range top.in(kind).names() {
				scopes = append(scopes, top.in(kind, name))
			}
		}
	}
	var calls []netCall
	for _, v := range scopes {
		backends := append(v.get("rules").Select("*.backendRefs.*.name"),
			v.get("hosts").Select("*.paths.*.service.name")...)
		elsewhere := slices.ContainsFunc(backends, func(name fluxbuild.Value) bool {
			return !strings.HasPrefix(name.Text(), r.name)
		})
		if !v.on("enabled", byDefault) || !r.valuesKnown || elsewhere {
			continue
		}
		class := firstWritten(v.get("ingressClassName"), v.get("className"), v.get("annotations").Get(classAnnotation))
		call := netCall{
			at:     firstWritten(class, v.get("enabled")),
			why:    "a route in the values leads to",
			callee: "the pods of " + r.String(),
		}
		for _, parent := range v.get("parentRefs").Items() {
			gateway := fluxbuild.ID{
				Target:    r.target,
				Type:      "Gateway" + gatewayGroup,
				Namespace: cmp.Or(parent.Get("namespace").Text(), r.namespace),
				Name:      parent.Get("name").Text(),
			}
			call.at, call.from = parent.Get("name"), slices.Concat(call.from, p.gatewayPods(gateway))
		}
		if class.Exists() {
			call.from = p.ingressControllers(r.target, class.Text())
		}
		for _, s := range p.network().podsOf[r.Object] {
			if v.keys[0] == "grafana" && s.labels.values[appNameLabel] != "grafana" {
				continue
			}
			if len(s.services) == 0 {
				call.ends = append(call.ends, podEnd{pods: s})
			}
			for _, offered := range s.services {
				call.ends = append(call.ends, offered.ends("")...)
			}
		}
		calls = append(calls, call)
	}
	return calls
}

func (n *network) withRole(target string, role podRole) []*podSet {
	return slices.DeleteFunc(slices.Clone(n.byRole[role]), func(s *podSet) bool { return s.target != target })
}

func servingClass(sets []*podSet, class string) []*podSet {
	return slices.DeleteFunc(slices.Clone(sets), func(s *podSet) bool {
		return class == "" || !slices.ContainsFunc(s.classes, func(own string) bool {
			return fluxbuild.MayEqual(own, class)
		})
	})
}

// preferClass narrows controllers to those that are told to serve a class, if any is.
func preferClass(sets []*podSet, class string) []*podSet {
	if serving := servingClass(sets, class); len(serving) > 0 {
		return serving
	}
	return sets
}

var controllerRoles = map[string]podRole{
	"traefik.io/ingress-controller": traefikRole,
	"k8s.io/ingress-nginx":          nginxRole,
}

// ingressControllers returns the pods that may serve an Ingress of some class.
func (p *Pass) ingressControllers(target, class string) []*podSet {
	n := p.network()
	all := append(n.withRole(target, traefikRole), n.withRole(target, nginxRole)...)
	for _, o := range p.OfType("IngressClass.networking.k8s.io") {
		isDefault := o.Annotation("ingressclass.kubernetes.io/is-default-class").True()
		chosen := o.Name == class || class == "" && isDefault
		if o.Target == target && chosen {
			if serving := servingClass(all, o.Name); len(serving) > 0 {
				return serving
			}
			if role, ok := controllerRoles[o.Get("spec", "controller").Text()]; ok {
				return n.withRole(target, role)
			}
			return nil
		}
	}
	switch {
	case !fluxbuild.Known(class):
		return nil
	case class == "":
		return all
	}
	return servingClass(all, class)
}

// gatewayPods returns the pods that may carry a Gateway's traffic.
func (p *Pass) gatewayPods(id fluxbuild.ID) []*podSet {
	n, gateway := p.network(), p.Find(id)
	if gateway == nil {
		// Traefik's chart makes a Gateway of this name.
		return slices.DeleteFunc(n.withRole(id.Target, traefikRole), func(s *podSet) bool {
			return id.Name != "traefik-gateway" || s.namespace != id.Namespace
		})
	}
	controller := gateway.Get("spec", "gatewayClassName").Text()
	// Kustomize gives a namespace to a class, since it does not know that the kind has none.
	for _, class := range p.OfType("GatewayClass" + gatewayGroup) {
		if class.Target == id.Target && class.Name == controller {
			controller = class.Get("spec", "controllerName").Text()
			break
		}
	}
	besideGateway := &podSet{by: gateway, target: id.Target, namespace: id.Namespace, labels: labelSet{open: true}}
	isIstio := controller == "istio" || controller == "istio.io/gateway-controller"
	switch {
	case strings.HasPrefix(controller, "traefik"):
		return n.withRole(id.Target, traefikRole)
	case strings.HasPrefix(controller, "gateway.envoyproxy.io/"):
		// The proxies run beside the controller, unless it is told to put them beside each Gateway.
		controllers := n.withRole(id.Target, envoyRole)
		if slices.ContainsFunc(controllers, func(s *podSet) bool {
			return s.by.Get("spec", "valuesFrom").Exists() || len(s.by.Spec().Strings("GatewayNamespace")) > 0
		}) {
			return append(controllers, besideGateway)
		}
		return controllers
	case isIstio && !gateway.Get("spec", "addresses").Exists():
		return []*podSet{besideGateway}
	}
	return nil
}
