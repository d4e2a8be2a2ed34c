package programs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

var middlewareMissing = &check.Rule{
	Name:    "middleware-missing",
	Summary: "A route names a Traefik Middleware that does not exist under that name.",
	Doc: `Traefik drops a router whose middleware it cannot find, so the site answers 404 while every object looks
healthy. An annotation or an entry point must spell a Middleware as NAMESPACE-NAME@kubernetescrd. An IngressRoute, a
chain or an HTTPRoute gives its plain name, by default in its own namespace.

It is an error, with the likely spelling. The rule reads Helm values too, and ignores other providers such as @file.
Where a chart or a part of the cluster that could not be built may make the Middleware, it is a note. An entry point's
name without a provider works for IngressRoutes, so that is a warning where git has those and no Ingress.`,
	Run: runMiddlewareMissing,
}

const (
	middlewareAnnotation = "traefik.ingress.kubernetes.io/router.middlewares"
	crdProvider          = "@kubernetescrd"
)

// A middlewareUse is a reference to a Middleware or a MiddlewareTCP.
type middlewareUse struct {
	by                      *fluxbuild.Object
	at                      fluxbuild.Value
	target, kind, namespace string
	name                    string
	// flat is set where a name cannot have a namespace beside it, and so needs the provider.
	flat bool
}

func middlewareUses(p *check.Pass) []middlewareUse {
	var uses []middlewareUse
	addList := func(by *fluxbuild.Object, target, namespace string, list fluxbuild.Value) {
		for name := range strings.SplitSeq(list.Text(), ",") {
			uses = append(uses, middlewareUse{by, list, target, "Middleware", namespace, strings.TrimSpace(name), true})
		}
	}
	addReferences := func(o *fluxbuild.Object, kind string, references []fluxbuild.Value) {
		for _, reference := range references {
			id := o.Refer(kind, reference)
			uses = append(uses, middlewareUse{o, reference.Get("name"), o.Target, kind, id.Namespace, id.Name, false})
		}
	}
	for _, o := range p.OfType("Ingress.networking.k8s.io") {
		// Another controller ignores the annotation.
		class := model.IngressClassOf(o)
		from := p.IngressControllers(o.Target, class)
		assumeTraefik := len(from) == 0 && (class == "" || strings.Contains(class, "traefik"))
		isTraefik := func(s *model.PodSet) bool { return s.Role == model.TraefikRole }
		if assumeTraefik || slices.ContainsFunc(from, isTraefik) {
			addList(o, o.Target, o.Namespace, o.Annotation(middlewareAnnotation))
		}
	}
	for _, o := range p.OfType(model.TraefikTypes("IngressRoute", "Middleware")...) {
		references := append(o.Select("spec.routes.*.middlewares.*"), o.Select("spec.chain.middlewares.*")...)
		addReferences(o, "Middleware", references)
	}
	for _, o := range p.OfType(model.TraefikTypes("IngressRouteTCP")...) {
		addReferences(o, "MiddlewareTCP", o.Select("spec.routes.*.middlewares.*"))
	}
	for _, o := range p.OfType("HTTPRoute" + model.GatewayGroup) {
		extensions := o.Select("spec.rules.*.filters.*.extensionRef")
		addReferences(o, "Middleware", slices.DeleteFunc(extensions, func(reference fluxbuild.Value) bool {
			isTraefiks := strings.HasPrefix(reference.Get("group").Text(), "traefik.")
			return !isTraefiks || reference.Get("kind").Text() != "Middleware"
		}))
	}
	for _, r := range p.Releases() {
		visitMiddlewareAnnotations(model.ValueScope{Release: r}, func(annotations model.ValueScope) {
			for _, layer := range slices.Backward(r.Layers) {
				// A rendered chart's Ingresses have been read above.
				if list := layer.Get(annotations.Keys...).Get(middlewareAnnotation); list.Exists() && !r.Rendered() {
					addList(r.Object, r.InstallTarget, r.InstallNamespace, list)
					break
				}
			}
		})
		if r.Chart == "traefik" {
			ports := model.ValueScope{Release: r, Keys: []string{"ports"}}
			for _, name := range ports.Names() {
				port := ports.In(name)
				for _, item := range append(port.Get("middlewares").Items(), port.Get("http.middlewares").Items()...) {
					addList(r.Object, r.InstallTarget, r.InstallNamespace, item)
				}
			}
		}
	}
	return uses
}

// visitMiddlewareAnnotations calls visit for each map in the values that has the annotation, unless a part above it is
// turned off.
func visitMiddlewareAnnotations(v model.ValueScope, visit func(model.ValueScope)) {
	if !v.On("enabled", true) {
		return
	}
	for _, name := range v.Names() {
		if name == middlewareAnnotation {
			visit(v)
		} else {
			visitMiddlewareAnnotations(v.In(name), visit)
		}
	}
}

var punctuation = regexp.MustCompile(`[^\pL\pN]+`)

func runMiddlewareMissing(p *check.Pass) {
	// Traefik knows a Middleware by one name, so the namespace of these IDs is empty.
	known, byName := map[fluxbuild.ID]bool{}, map[fluxbuild.ID][]*fluxbuild.Object{}
	spellings := map[fluxbuild.ID][]string{}
	var vague []*fluxbuild.Object
	for _, o := range p.OfType(model.TraefikTypes("Middleware", "MiddlewareTCP")...) {
		if !fluxbuild.Known(o.Namespace + o.Name) {
			vague = append(vague, o)
		}
		all := fluxbuild.ID{Target: o.Target, Type: o.Kind}
		named := fluxbuild.ID{Target: o.Target, Type: o.Kind, Name: o.Name}
		known[fluxbuild.ID{Target: o.Target, Type: o.Kind, Name: flatName(o)}] = true
		known[fluxbuild.ID{Target: o.Target, Type: o.Kind, Name: o.Namespace + "-" + o.Name}] = true
		byName[named], spellings[all] = append(byName[named], o), append(spellings[all], flatName(o))
	}
	for _, u := range middlewareUses(p) {
		name, qualified := strings.CutSuffix(u.name, crdProvider)
		// Traefik's safe naming joins the parts with an underscore.
		flat := strings.ReplaceAll(name, "_", "-")
		if !qualified && !u.flat {
			flat = u.namespace + "-" + name
		}
		otherProvider := strings.Contains(name, "@")
		unresolved := strings.Contains(u.at.Text(), "{{") || strings.Contains(name, "${") || !fluxbuild.Known(flat)
		incomplete := name == "" || u.namespace == ""
		if incomplete || otherProvider || unresolved {
			continue
		}
		found := known[fluxbuild.ID{Target: u.target, Type: u.kind, Name: flat}]
		mayBeIt := func(o *fluxbuild.Object) bool {
			return o.Target == u.target && fluxbuild.MayEqual(o.Namespace+"-"+o.Name, flat)
		}
		mayExist := found || middlewareOutside(p, u, flat) || slices.ContainsFunc(vague, mayBeIt)
		lacksProvider := u.flat && !qualified
		if mayExist && !lacksProvider {
			continue
		}
		if mayExist && servesOnlyIngressRoutes(p, u) {
			p.Report(check.Warning, u.at, "Add "+crdProvider+" to the name.",
				"%s names an entry point's Middleware without a provider, so only IngressRoutes find it", u.by.ID)
			continue
		}
		var meant *fluxbuild.Object
		for _, rest := range append([]string{name}, tailsOf(name)...) {
			for _, o := range byName[fluxbuild.ID{Target: u.target, Type: u.kind, Name: rest}] {
				if meant == nil || meant.Name == rest && o.Namespace == u.namespace {
					meant = o
				}
			}
		}
		reportMiddleware(p, u, flat, meant, spellings[fluxbuild.ID{Target: u.target, Type: u.kind}])
	}
}

// servesOnlyIngressRoutes reports whether a use is an entry point's, and no route in git is sure to miss it. There a
// name without a provider gets that of each router.
func servesOnlyIngressRoutes(p *check.Pass, u middlewareUse) bool {
	isOfEntryPoint := u.by.Type == fluxbuild.HelmReleaseType && !strings.Contains(u.at.Path(), "router.middlewares")
	return isOfEntryPoint && len(p.OfType(model.TraefikTypes("IngressRoute")...)) > 0 &&
		len(p.OfType(model.IngressType)) == 0
}

func flatName(o *fluxbuild.Object) string {
	return punctuation.ReplaceAllString(o.Namespace+"-"+o.Name, "-")
}

// tailsOf returns what follows each separator in a name, the longest first.
func tailsOf(name string) []string {
	var tails []string
	for _, separator := range punctuation.FindAllStringIndex(name, -1) {
		tails = append(tails, name[separator[1]:])
	}
	return tails
}

func middlewareOutside(p *check.Pass, u middlewareUse, flat string) bool {
	return slices.ContainsFunc(tailsOf(flat), func(name string) bool {
		namespace := flat[:len(flat)-len(name)-1]
		return p.Outside(fluxbuild.ID{Target: u.target, Type: u.kind + ".traefik.io", Namespace: namespace, Name: name})
	})
}

func middlewareSeeded(p *check.Pass, u middlewareUse, flat string) bool {
	return slices.ContainsFunc(tailsOf(flat), func(name string) bool {
		return p.Seeded(fluxbuild.ID{Target: u.target, Type: u.kind + ".traefik.io", Name: name})
	})
}

// middlewareChart returns a release that may make a Middleware: one whose values define it, or whose name it bears.
func middlewareChart(p *check.Pass, target, flat string) (maker *charts.Release, defined bool) {
	for _, r := range p.Releases() {
		name, beside := strings.CutPrefix(flat, r.InstallNamespace+"-")
		if r.InstallTarget != target || r.Rendered() {
			continue
		}
		if r.Embeds("Middleware") && slices.ContainsFunc(tailsOf(flat), func(tail string) bool {
			return slices.ContainsFunc(r.Layers, func(layer fluxbuild.Value) bool {
				return slices.ContainsFunc(layer.Strings(tail), func(v fluxbuild.Value) bool {
					return v.Key() == "name" && v.Text() == tail || strings.Contains(v.Text(), "name: "+tail+"\n")
				})
			})
		}) {
			return r, true
		}
		if beside && mayMakeMiddleware(r, name) {
			maker = r
		}
	}
	return maker, false
}

// mayMakeMiddleware reports whether a release may make a Middleware of some name that its values do not spell out.
func mayMakeMiddleware(r *charts.Release, name string) bool {
	if !r.ValuesKnown || r.Embeds("Middleware") {
		return true
	}
	if model.ChartPods[r.Chart] != nil {
		return false
	}
	chartInGit := r.Get("spec", "chart", "spec", "sourceRef", "kind").Text() == "GitRepository"
	namesSuggestIt := strings.Contains(name, r.Name) || strings.Contains(r.Chart, "traefik")
	return chartInGit || namesSuggestIt || r.TurnsOn("middleware", "middlewares")
}

func reportMiddleware(p *check.Pass, u middlewareUse, flat string, meant *fluxbuild.Object, spellings []string) {
	shown, qualified := fmt.Sprintf("the %s %q", u.kind, u.name), strings.HasSuffix(u.name, crdProvider)
	if u.at.InSecret() {
		shown = "a " + u.kind
	}
	message := fmt.Sprintf("%s names %s, which nothing makes", u.by.ID, shown)
	fix := "Correct the name, or add it. " + check.DeclareOutside
	near, isNear := suggest.Closest(flat, spellings)
	switch {
	case u.flat && !qualified:
		// No Middleware could mend this, so it does not matter what else there is.
		fix = "Write it as NAMESPACE-NAME" + crdProvider + "."
		if slices.Contains(spellings, flat) && !u.at.InSecret() {
			fix = "Write " + flat + crdProvider + "."
		} else if meant != nil {
			fix = "Write " + flatName(meant) + crdProvider + "."
		}
		p.Report(check.Error, u.at, fix,
			"%s names %s without a provider, so Traefik does not look among the Middleware objects", u.by.ID, shown)
		return
	case meant != nil && qualified:
		message += fmt.Sprintf(" (did you mean %q?)", flatName(meant)+crdProvider)
		fix = "Write " + flatName(meant) + crdProvider + "."
	case meant != nil && meant.Name == u.name:
		message += " in " + u.namespace + "; there is a " + meant.String()
		fix = "Add one to " + u.namespace + ", or refer to the other namespace, " +
			"which needs Traefik's allowCrossNamespace."
	case isNear && qualified:
		message += fmt.Sprintf(" (did you mean %q?)", near+crdProvider)
	case isNear && strings.HasPrefix(near, u.namespace+"-"):
		message += fmt.Sprintf(" (did you mean %q?)", strings.TrimPrefix(near, u.namespace+"-"))
	}
	missing := fluxbuild.ID{Target: u.target, Type: u.kind, Name: flat}
	switch maker, defined := middlewareChart(p, u.target, flat); {
	case defined || p.Unseen().Failed:
	case maker != nil:
		p.ReportOnce(missing, check.Note, u.at, fix, "%s, unless the chart of %s does", message, maker.ID)
	case p.MayBeUnseen("Middleware", "") && meant == nil,
		u.target != "" && len(spellings) == 0:
		p.ReportOnce(missing, check.Note, u.at, fix, "%s, unless it comes from what could not be checked", message)
	case meant == nil && middlewareSeeded(p, u, flat):
		p.ReportOnce(missing, check.Note, u.at, fix, "%s, unless a script makes it without Flux", message)
	default:
		p.ReportOnce(missing, check.Error, u.at, fix, "%s", message)
	}
}
