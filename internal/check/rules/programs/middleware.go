package programs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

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
An entry point's name without a provider works for IngressRoutes, so that is a warning.` + check.DoubtDoc,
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
	// doubt says why Traefik may never read it.
	doubt fluxbuild.Doubt
}

func middlewareUses(p *check.Pass) []middlewareUse {
	var uses []middlewareUse
	addList := func(by *fluxbuild.Object, target, namespace string, list fluxbuild.Value, doubt fluxbuild.Doubt) {
		for name := range strings.SplitSeq(list.Text(), ",") {
			uses = append(uses, middlewareUse{
				by, list, target, "Middleware", namespace, strings.TrimSpace(name), true, doubt,
			})
		}
	}
	addReferences := func(o *fluxbuild.Object, kind string, references []fluxbuild.Value) {
		for _, reference := range references {
			id := o.Refer(kind, reference)
			uses = append(uses, middlewareUse{
				by: o, at: reference.Get("name"), target: o.Target, kind: kind, namespace: id.Namespace, name: id.Name,
			})
		}
	}
	for _, o := range p.OfType("Ingress.networking.k8s.io") {
		if list := o.Annotation(middlewareAnnotation); list.Exists() {
			if may, doubt := traefikMayServe(p, o.Target, model.IngressClassOf(o)); may {
				addList(o, o.Target, o.Namespace, list, doubt)
			}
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
					if may, doubt := traefikMayServeValues(p, annotations); may {
						addList(r.Object, r.InstallTarget, r.InstallNamespace, list, doubt)
					}
					break
				}
			}
		})
		if r.Chart == "traefik" {
			ports := model.ValueScope{Release: r, Keys: []string{"ports"}}
			for _, name := range ports.Names() {
				port := ports.In(name)
				for _, item := range append(port.Get("middlewares").Items(), port.Get("http.middlewares").Items()...) {
					addList(r.Object, r.InstallTarget, r.InstallNamespace, item, fluxbuild.Doubt{})
				}
			}
		}
	}
	return uses
}

// traefikMayServe reports whether Traefik may serve an Ingress of some class. Others ignore its annotations.
func traefikMayServe(p *check.Pass, target, class string) (bool, fluxbuild.Doubt) {
	byAnother := fluxbuild.Unless("another controller serves it")
	controllers := p.IngressControllers(target, class)
	isTraefik := func(s *model.PodSet) bool { return s.Role == model.TraefikRole }
	isOther := func(s *model.PodSet) bool { return !isTraefik(s) }
	switch {
	case len(controllers) > 0:
		return slices.ContainsFunc(controllers, isTraefik),
			byAnother.If(slices.ContainsFunc(controllers, isOther))
	case class == "":
		// A distribution may bring Traefik, and then git has only its objects to show for it.
		return true, byAnother.If(len(p.OfType(model.TraefikTypes("Middleware", "IngressRoute")...)) == 0)
	}
	return strings.Contains(class, "traefik"), fluxbuild.Doubt{}
}

// traefikMayServeValues does the same for the annotations in a release's values. Most charts make no Ingress unasked.
func traefikMayServeValues(p *check.Pass, annotations model.ValueScope) (bool, fluxbuild.Doubt) {
	r, keys := annotations.Release, annotations.Keys
	ingress := model.ValueScope{Release: r, Keys: keys[:max(0, len(keys)-1)]}
	class := cmp.Or(ingress.Get("ingressClassName").Text(), ingress.Get("className").Text(),
		r.Values.Get(keys...).Get("kubernetes.io/ingress.class").Text())
	may, doubt := traefikMayServe(p, r.InstallTarget, class)
	if class == "" && !may {
		// The chart may have a class of its own.
		may, doubt = true, fluxbuild.Unless("another controller serves it")
	}
	isOfIngress := strings.Contains(strings.ToLower(strings.Join(keys, ".")), "ingress")
	isOn := isOfIngress && ingress.On("enabled", r.Chart == "app-template")
	return may, cmp.Or(doubt, fluxbuild.Unless("the chart puts the annotation on no Ingress").If(!isOn))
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
	uses := middlewareUses(p)
	unapplied := sync.OnceValue(func() *fluxbuild.Unapplied {
		return p.Repository.UnappliedBy(p.Cluster.Cluster, "traefik.")
	})
	for _, u := range uses {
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
		// An entry point's name without a provider gets that of each router.
		if mayExist && u.by.Type == fluxbuild.HelmReleaseType && u.at.Key() != middlewareAnnotation {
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
		u.doubt = cmp.Or(model.Dormant(u.by), u.doubt, p.UnseenEditor(u.by.ID),
			fluxbuild.Unless("no route uses this chain").If(isUnusedChain(p, u.by, uses)))
		if !lacksProvider && !runsTraefik(p, u.target) {
			u.doubt = cmp.Or(u.doubt, appliedByHand(unapplied(), u.kind, flat))
		}
		reportMiddleware(p, u, flat, meant, spellings[fluxbuild.ID{Target: u.target, Type: u.kind}])
	}
}

// runsTraefik reports whether Flux installs Traefik.
func runsTraefik(p *check.Pass, target string) bool {
	return slices.ContainsFunc(p.Network().Pods, func(s *model.PodSet) bool {
		return s.Role == model.TraefikRole && s.Target == target
	})
}

// appliedByHand doubts that a Middleware is missing, if its manifest is kept apart from all that Flux reads. Those who
// set up Traefik without Flux often do the same with its Middlewares.
func appliedByHand(unapplied *fluxbuild.Unapplied, kind, flat string) fluxbuild.Doubt {
	for _, name := range tailsOf(flat) {
		namespace := flat[:len(flat)-len(name)-1]
		for _, objectType := range model.TraefikTypes(kind) {
			if file := unapplied.Apart(fluxbuild.ID{Type: objectType, Namespace: namespace, Name: name}); file != "" {
				return fluxbuild.Unless("%s is applied without Flux, as Traefik is", file)
			}
		}
	}
	return fluxbuild.Doubt{}
}

// isUnusedChain reports whether an object is a Middleware that nothing in git names.
func isUnusedChain(p *check.Pass, o *fluxbuild.Object, uses []middlewareUse) bool {
	inUse := func(u middlewareUse) bool { return u.by != o && strings.Contains(u.name, o.Name) }
	inValues := func(r *charts.Release) bool { return len(r.Values.Strings(flatName(o))) > 0 }
	return o.Kind == "Middleware" && !slices.ContainsFunc(uses, inUse) && !slices.ContainsFunc(p.Releases(), inValues)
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

// middlewareMaker doubts that a Middleware is missing, in any namespace that its flat name may start with.
func middlewareMaker(p *check.Pass, u middlewareUse, flat string) fluxbuild.Doubt {
	var doubt fluxbuild.Doubt
	for _, name := range tailsOf(flat) {
		namespace, separator := flat[:len(flat)-len(name)-1], flat[len(flat)-len(name)-1]
		isPossible := separator == '-' && (u.flat || strings.Contains(u.name, "@") || namespace == u.namespace)
		id := fluxbuild.ID{Target: u.target, Type: u.kind + ".traefik.io", Namespace: namespace, Name: name}
		// Only a namespace that the cluster has can hold it.
		hasNamespace := p.Network().Spaces[model.SpaceID{Target: u.target, Name: namespace}] != nil
		if isPossible && (hasNamespace || p.MayBeUnseen(u.kind, namespace) || p.Seeded(id)) {
			doubt = cmp.Or(doubt, p.UnseenMaker(id))
		}
	}
	return doubt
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
	// TrueCharts' chart, which has the name of Traefik's own, brings Middlewares.
	isTrueCharts := r.Value("middlewares").Exists() || len(r.Spec().Strings("truecharts")) > 0
	if !r.ValuesKnown || r.Embeds("Middleware") || isTrueCharts {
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
		p.ReportUnless(u.doubt, nil, u.at, fix,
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
		p.ReportUnless(fluxbuild.Unless("the chart of %s does", maker.ID).Strongly(), missing, u.at, fix, "%s", message)
	case u.target != "" && len(spellings) == 0:
		p.ReportUnless(model.FromOutside.Strongly(), missing, u.at, fix, "%s", message)
	default:
		doubt := middlewareMaker(p, u, flat)
		// One that was evidently meant makes a mistake likely, whatever else there is.
		doubt.Strong = doubt.Strong && meant == nil
		p.ReportUnless(cmp.Or(doubt, u.doubt), missing, u.at, fix, "%s", message)
	}
}
