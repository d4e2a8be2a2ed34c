package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

var routeTargetMissing = &check.Rule{
	Name:    "route-target-missing",
	Summary: "A route names a Gateway, a listener, a Service or a port that does not exist.",
	Doc: `The site then answers 404 or 503, while Flux reports success. The rule reads the Gateway API's routes,
Ingresses, Traefik's kinds, and the Gateways that app-template's values name.

It is an error if a Service in git lacks the port, or if a Gateway in git lacks the listener of a route that has no
other parent. An Ingress that names the Service's targetPort works with ingress-nginx only, so that is a warning
with any other controller.

It is a warning if no listener's allowedRoutes admits the route's namespace, or if a backend is in another namespace
and no ReferenceGrant there can allow it.` + check.DoubtDoc + evidenceDoc,
	InCharts: check.WholeChart,
	Run: func(p *check.Pass) {
		followReferences(p, model.Gateways, func(r model.Reference, gateway *fluxbuild.Object) {
			if gateway != nil {
				checkListener(p, r, gateway)
				checkAdmission(p, r, gateway)
			}
		})
		followReferences(p, model.Services, func(r model.Reference, service *fluxbuild.Object) {
			checkGrant(p, r)
			switch {
			case r.To.Type != model.ServiceType || r.Port.Text() == "" || !model.LiteralIn(r.Port.Text()):
			case service != nil:
				checkServicePort(p, r, service)
			default:
				checkPortInValues(p, r)
			}
		})
	},
}

// mayBe reports whether a field fits what a reference asks for, which may be nothing.
func mayBe(field, asked fluxbuild.Value) bool {
	return asked.Text() == "" || !model.LiteralIn(field.Text()+asked.Text()) || field.Text() == asked.Text()
}

// listenersFor returns those of a Gateway's listeners that a reference may mean.
func listenersFor(r model.Reference, gateway *fluxbuild.Object) []fluxbuild.Value {
	return slices.DeleteFunc(gateway.Select("spec.listeners.*"), func(listener fluxbuild.Value) bool {
		return !mayBe(listener.Get("name"), r.Section) || !mayBe(listener.Get("port"), r.Port)
	})
}

func checkListener(p *check.Pass, r model.Reference, gateway *fluxbuild.Object) {
	listeners := gateway.Select("spec.listeners.*")
	if len(listeners) == 0 || len(listenersFor(r, gateway)) > 0 {
		return
	}
	isOnlyParent := len(r.By.Select("spec.parentRefs.*")) == 1
	doubt := cmp.Or(model.Dormant(r.By), p.UnseenEditor(r.To), p.UnseenEditor(r.By.ID),
		fluxbuild.Unless("another parent is enough").If(!isOnlyParent))
	const fix = "Name one of the Gateway's listeners, or add this one to it."
	if len(listenersFor(model.Reference{Section: r.Section}, gateway)) == 0 {
		p.ReportUnless(doubt, [2]any{r.To, r.Section.Text()}, r.Section, fix,
			"%s names the listener %q, which %s does not have%s", r.By.ID, r.Section.Text(), r.To,
			suggest.Hint(r.Section.Text(), textsOf(gateway.Select("spec.listeners.*.name"))))
		return
	}
	which := "no listener"
	if r.Section.Text() != "" {
		which = "no listener " + strconv.Quote(r.Section.Text())
	}
	p.ReportUnless(doubt, [2]any{r.To, r.Port.Text()}, r.Port, fix,
		"%s names port %s, on which %s has %s", r.By.ID, r.Port.Text(), r.To, which)
}

func checkAdmission(p *check.Pass, r model.Reference, gateway *fluxbuild.Object) {
	listeners := listenersFor(r, gateway)
	admits := func(listener fluxbuild.Value) bool { return p.MayAdmit(gateway, listener, r.From) }
	if len(listeners) == 0 || r.From == "" || slices.ContainsFunc(listeners, admits) || p.UnseenEditor(r.To).Exists() {
		return
	}
	p.ReportOnce([2]any{r.To, r.From + "/"}, check.Warning, r.Name,
		"Admit the namespace under the listener's allowedRoutes.namespaces, whose default is the Gateway's own.",
		"%s names %s, whose listeners do not admit it from the namespace %s", r.By.ID, r.To, r.From)
}

func checkGrant(p *check.Pass, r model.Reference) {
	if !p.LacksGrant(r) {
		return
	}
	// A backend that is missing has that mistake first.
	if _, mayExist := p.Resolve(r.To); mayExist || p.OddsOfMaking(r.To) == model.Likely {
		p.ReportOnce([2]any{r.To, r.From + "/"}, check.Warning, r.Name,
			"Add a ReferenceGrant to "+r.To.Namespace+", or move the route there.",
			"%s names %s, and no ReferenceGrant in that namespace allows it", r.By.ID, r.To)
	}
}

// answersItself reports whether an Ingress may have its controller answer, so that its backend is only a formality.
func answersItself(route *fluxbuild.Object) bool {
	return slices.ContainsFunc(route.Get("metadata", "annotations").Keys(), func(key string) bool {
		endings := []string{"permanent-redirect", "temporal-redirect", "redirect-to", "-snippet", "/default-backend"}
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(key, ending) })
	})
}

func textsOf(values []fluxbuild.Value) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.Text()
	}
	return texts
}

func checkServicePort(p *check.Pass, r model.Reference, service *fluxbuild.Object) {
	ports := service.Select("spec.ports.*")
	// An ExternalName is only a name in DNS, at which any port can be tried.
	if kind := service.Get("spec", "type"); len(ports) == 0 || kind.Text() == "ExternalName" || !kind.Known() {
		return
	}
	field := "name"
	if _, isNumber := r.Port.Int(); isNumber {
		field = "port"
	}
	fix, isTargetPort := "Name one of the Service's ports, or add this one to it.", false
	var offered []string
	for _, port := range ports {
		if mayBe(port.Get(field), r.Port) || port.Type() != fluxbuild.Map {
			return
		}
		if port.Get("targetPort").Exists() && mayBe(port.Get("targetPort"), r.Port) {
			if r.By.Type == model.IngressType && mayBeServedBy(p, r.By, model.NginxRole, "nginx") {
				return
			}
			fix = "Name the Service's port " + port.Get("port").Text() + ", not its targetPort."
			isTargetPort = true
		}
		label := port.Get("port").Text()
		if name := port.Get("name").Text(); name != "" {
			label += " (" + name + ")"
		}
		offered = append(offered, label)
	}
	// A backend that gets no requests, or only copies of them, fails none.
	path := r.Name.Path()
	isIdle := strings.Contains(strings.ToLower(path), "mirror") || slices.ContainsFunc(
		r.By.Select("spec.*.*.*.*.weight"), func(weight fluxbuild.Value) bool {
			return weight.Text() == "0" && weight.Path() == strings.TrimSuffix(path, "name")+"weight"
		})
	doubt := cmp.Or(model.Dormant(r.By), p.UnseenEditor(r.To), p.UnseenEditor(r.By.ID),
		fluxbuild.Unless("no request needs that backend").If(isIdle || answersItself(r.By)),
		fluxbuild.Unless("its controller takes a targetPort").If(isTargetPort && r.By.Type == model.IngressType))
	p.ReportUnless(doubt, [2]any{r.To, r.Port.Text()}, r.Port, fix,
		"%s names port %s of %s, which has only %s", r.By.ID, r.Port.Text(), r.To, strings.Join(offered, ", "))
}

func checkPortInValues(p *check.Pass, r model.Reference) {
	ports := p.PortsInValues(r.To)
	fits := func(port model.ServicePort) bool {
		asTarget := r.By.Type == model.IngressType && port.Target == r.Port.Text()
		return port.Number == 0 || strconv.Itoa(port.Number) == r.Port.Text() || port.Name == r.Port.Text() || asTarget
	}
	if len(ports) > 0 && !slices.ContainsFunc(ports, fits) {
		p.ReportOnce([2]any{r.To, r.Port.Text()}, check.Warning, r.Port,
			"Name one of the Service's ports, or add this one to the values.",
			"%s names port %s of %s, and the values of its release have no such port", r.By.ID, r.Port.Text(), r.To)
	}
}

// mayBeServedBy reports whether an Ingress seems to be for one kind of controller.
func mayBeServedBy(p *check.Pass, ingress *fluxbuild.Object, role model.PodRole, name string) bool {
	class := model.IngressClassOf(ingress)
	return strings.Contains(class, name) || slices.ContainsFunc(p.IngressControllers(ingress.Target, class),
		func(pods *model.PodSet) bool { return pods.Role == role })
}
