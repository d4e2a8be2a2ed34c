package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// A NetCall is a connection that something in git asks for. It works if any of its callers can reach any of its ends.
type NetCall struct {
	At fluxbuild.Value
	// Why is the start of a sentence, up to what is called: "Ingress web/site routes to".
	Why string
	// From is empty if the caller is not in git.
	From []*PodSet
	// Callee names what is called.
	Callee string
	Ends   []PodEnd
}

func callTo(s *Service, port string, at fluxbuild.Value, why string, from []*PodSet) []NetCall {
	if s == nil {
		return nil
	}
	return []NetCall{{at, why, from, s.String(), s.ends(port)}}
}

// TraefikTypes returns the types of some of Traefik's kinds, in each API group that it has had.
func TraefikTypes(kinds ...string) []string {
	var types []string
	for _, kind := range kinds {
		types = append(types, kind+".traefik.io", kind+".traefik.containo.us")
	}
	return types
}

// GatewayGroup ends the type of each kind of the Gateway API.
const (
	GatewayGroup    = ".gateway.networking.k8s.io"
	classAnnotation = "kubernetes.io/ingress.class"
)

// IngressClassOf returns the class that an Ingress asks for, or "".
func IngressClassOf(o *fluxbuild.Object) string {
	return cmp.Or(o.Get("spec", "ingressClassName").Text(), o.Annotation(classAnnotation).Text())
}

// RouteCalls lists the connections from ingress controllers and gateways to their backends.
func (c *Cluster) RouteCalls() []NetCall {
	n := c.Network()
	var calls []NetCall
	add := func(o *fluxbuild.Object, backend fluxbuild.Value, port string, from []*PodSet) {
		if kind := backend.Get("kind").Text(); kind == "" || kind == "Service" {
			id := o.Refer("Service", backend)
			callee := n.service(id.Target, id.Namespace, id.Name)
			calls = append(calls, callTo(callee, port, backend.Get("name"), o.String()+" routes to", from)...)
		}
	}
	for _, o := range c.OfType("Ingress.networking.k8s.io") {
		from := c.IngressControllers(o.Target, IngressClassOf(o))
		backends := append(o.Select("spec.defaultBackend.service"),
			o.Select("spec.rules.*.http.paths.*.backend.service")...)
		for _, backend := range backends {
			add(o, backend, cmp.Or(backend.Get("port", "number").Text(), backend.Get("port", "name").Text()), from)
		}
	}
	traefikRoutes := TraefikTypes("IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "TraefikService", "Middleware")
	for _, o := range c.OfType(traefikRoutes...) {
		from := preferClass(n.withRole(o.Target, TraefikRole), IngressClassOf(o))
		for _, path := range []string{
			"routes.*.services.*", "weighted.services.*", "mirroring", "mirroring.mirrors.*", "errors.service",
		} {
			for _, backend := range o.Spec().Select(path) {
				add(o, backend, backend.Get("port").Text(), from)
			}
		}
		calls = append(calls, n.callsIn(addressesIn(o.Get("spec", "forwardAuth", "address"), false), o, from)...)
	}
	gatewayRoutes := c.OfType("HTTPRoute"+GatewayGroup, "GRPCRoute"+GatewayGroup,
		"TCPRoute"+GatewayGroup, "TLSRoute"+GatewayGroup, "UDPRoute"+GatewayGroup)
	for _, o := range gatewayRoutes {
		for _, parent := range o.Select("spec.parentRefs.*") {
			from := c.gatewayPods(o.Refer(cmp.Or(parent.Get("kind").Text(), "Gateway")+GatewayGroup, parent))
			for _, backend := range o.Select("spec.rules.*.backendRefs.*") {
				add(o, backend, backend.Get("port").Text(), from)
			}
		}
	}
	for _, r := range c.Releases() {
		if !r.Rendered() {
			calls = append(calls, c.chartRouteCalls(r)...)
		}
	}
	return calls
}

// chartRouteCalls reads the routes that a release's values turn on. Which of its ports each leads to is left open.
func (c *Cluster) chartRouteCalls(r *charts.Release) []NetCall {
	top := ValueScope{Release: r}
	scopes, byDefault := []ValueScope{top.In("ingress"), top.In("route", "main"), top.In("grafana", "ingress")}, false
	if r.Chart == "app-template" {
		scopes, byDefault = nil, true
		for _, kind := range []string{"ingress", "route"} {
			for _, name := range top.In(kind).Names() {
				scopes = append(scopes, top.In(kind, name))
			}
		}
	}
	var calls []NetCall
	for _, v := range scopes {
		backends := append(v.Get("rules").Select("*.backendRefs.*.name"),
			v.Get("hosts").Select("*.paths.*.service.name")...)
		elsewhere := slices.ContainsFunc(backends, func(name fluxbuild.Value) bool {
			return !strings.HasPrefix(name.Text(), r.HelmName)
		})
		if !v.On("enabled", byDefault) || !r.ValuesKnown || elsewhere {
			continue
		}
		class := firstWritten(v.Get("ingressClassName"), v.Get("className"), v.Get("annotations").Get(classAnnotation))
		call := NetCall{
			At:     firstWritten(class, v.Get("enabled")),
			Why:    "a route in the values leads to",
			Callee: "the pods of " + r.String(),
		}
		for _, parent := range v.Get("parentRefs").Items() {
			gateway := fluxbuild.ID{
				Target:    r.InstallTarget,
				Type:      "Gateway" + GatewayGroup,
				Namespace: cmp.Or(parent.Get("namespace").Text(), r.InstallNamespace),
				Name:      parent.Get("name").Text(),
			}
			call.At, call.From = parent.Get("name"), slices.Concat(call.From, c.gatewayPods(gateway))
		}
		if class.Exists() {
			call.From = c.IngressControllers(r.InstallTarget, class.Text())
		}
		for _, s := range c.Network().podsOf[r.Object] {
			if v.Keys[0] == "grafana" && s.Labels.values[appNameLabel] != "grafana" {
				continue
			}
			if len(s.Services) == 0 {
				call.Ends = append(call.Ends, PodEnd{Pods: s})
			}
			for _, offered := range s.Services {
				call.Ends = append(call.Ends, offered.ends("")...)
			}
		}
		calls = append(calls, call)
	}
	return calls
}

func (n *Network) withRole(target string, role PodRole) []*PodSet {
	return slices.DeleteFunc(slices.Clone(n.byRole[role]), func(s *PodSet) bool { return s.Target != target })
}

func servingClass(sets []*PodSet, class string) []*PodSet {
	return slices.DeleteFunc(slices.Clone(sets), func(s *PodSet) bool {
		return class == "" || !slices.ContainsFunc(s.classes, func(own string) bool {
			return fluxbuild.MayEqual(own, class)
		})
	})
}

// preferClass narrows controllers to those that are told to serve a class, if any is.
func preferClass(sets []*PodSet, class string) []*PodSet {
	if serving := servingClass(sets, class); len(serving) > 0 {
		return serving
	}
	return sets
}

var controllerRoles = map[string]PodRole{
	"traefik.io/ingress-controller": TraefikRole,
	"k8s.io/ingress-nginx":          NginxRole,
}

// IngressControllers returns the pods that may serve an Ingress of some class.
func (c *Cluster) IngressControllers(target, class string) []*PodSet {
	n := c.Network()
	all := append(n.withRole(target, TraefikRole), n.withRole(target, NginxRole)...)
	for _, o := range c.OfType("IngressClass.networking.k8s.io") {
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
func (c *Cluster) gatewayPods(id fluxbuild.ID) []*PodSet {
	n, gateway := c.Network(), c.Find(id)
	if gateway == nil {
		// Traefik's chart makes a Gateway of this name.
		return slices.DeleteFunc(n.withRole(id.Target, TraefikRole), func(s *PodSet) bool {
			return id.Name != "traefik-gateway" || s.Namespace != id.Namespace
		})
	}
	controller := gateway.Get("spec", "gatewayClassName").Text()
	// Kustomize gives a namespace to a class, since it does not know that the kind has none.
	for _, class := range c.OfType("GatewayClass" + GatewayGroup) {
		if class.Target == id.Target && class.Name == controller {
			controller = class.Get("spec", "controllerName").Text()
			break
		}
	}
	besideGateway := &PodSet{By: gateway, Target: id.Target, Namespace: id.Namespace, Labels: LabelSet{open: true}}
	isIstio := controller == "istio" || controller == "istio.io/gateway-controller"
	switch {
	case strings.HasPrefix(controller, "traefik"):
		return n.withRole(id.Target, TraefikRole)
	case strings.HasPrefix(controller, "gateway.envoyproxy.io/"):
		// The proxies run beside the controller, unless it is told to put them beside each Gateway.
		controllers := n.withRole(id.Target, envoyRole)
		if slices.ContainsFunc(controllers, func(s *PodSet) bool {
			return s.By.Get("spec", "valuesFrom").Exists() || len(s.By.Spec().Strings("GatewayNamespace")) > 0
		}) {
			return append(controllers, besideGateway)
		}
		return controllers
	case isIstio && !gateway.Get("spec", "addresses").Exists():
		return []*PodSet{besideGateway}
	}
	return nil
}
