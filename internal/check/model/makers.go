package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// Odds say how likely it is that something unseen makes an object which is not among the cluster's.
type Odds int

// The odds, from the lowest.
const (
	// NoMaker means that nothing in git could make it.
	NoMaker Odds = iota
	// Unlikely means that a chart, an operator or an installer could, though nothing suggests that it does.
	Unlikely
	// Possible means that part of the cluster is unseen, and may hold anything.
	Possible
	// Likely means that something is named like it, or names it.
	Likely
)

// makers holds what may make objects unseen, by the namespace that it works in.
type makers struct {
	releases  map[SpaceID][]*charts.Release
	resources map[SpaceID][]*fluxbuild.Object
	// generators may make objects in any namespace.
	generators []*fluxbuild.Object
	// manifests holds those in the values of releases, as maps or as text. Each may name a namespace of its own.
	manifests []fluxbuild.Value
	// deploys is set if a program other than Flux applies what it is pointed at.
	deploys bool
}

var (
	// inertGroups end the names of the API groups whose objects have no controller make a Service or a claim. The
	// ConfigMaps and Secrets that they make are known as stores.
	inertGroups = []string{
		".k8s.io", "toolkit.fluxcd.io", "cert-manager.io", "external-secrets.io", "traefik.io", "traefik.containo.us",
		"cilium.io", "metallb.io", "bitnami.com", "gateway.envoyproxy.io", "k8up.io", "infisical.com",
		"velero.io", "kopiur.home-operations.com",
	}
	inertKinds = []string{
		"ServiceMonitor", "PodMonitor", "PrometheusRule", "Probe", "ScrapeConfig", "AlertmanagerConfig",
		"VMServiceScrape", "VMPodScrape", "VMRule", "GrafanaDashboard", "GrafanaDatasource", "GrafanaFolder",
		"ScaledObject",
	}
	// generatorGroups end the names of the API groups whose objects hold templates of others, or install them.
	generatorGroups = []string{
		"kyverno.io", "fluxcd.controlplane.io", "helm.cattle.io", "argoproj.io", "crossplane.io", "kro.run",
		"clustersecret.io", "capsule.clastix.io", "redhatcop.redhat.io", "secretgen.carvel.dev",
	}
	deployerTypes = []string{
		"Application.argoproj.io", "ApplicationSet.argoproj.io", "GitRepo.fleet.cattle.io", "HelmChart.helm.cattle.io",
		"App.kappctrl.k14s.io", "Release.helm.crossplane.io", "Terraform.infra.contrib.fluxcd.io",
	}
	// chartHints are parts of the names of the charts that make a kind which most charts do not.
	chartHints = map[string][]string{
		"Gateway":            {"gateway"},
		"TraefikService":     {"traefik"},
		"Issuer":             {"issuer", "letsencrypt", "cert-manager-"},
		"ClusterIssuer":      {"issuer", "letsencrypt", "cert-manager-"},
		"SecretStore":        {"secret-store", "secretstore"},
		"ClusterSecretStore": {"secret-store", "secretstore"},
	}
)

func inGroups(o *fluxbuild.Object, groups []string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return strings.HasSuffix(o.Group, group) })
}

// isOperated reports whether an object is a custom resource whose operator may make others.
func isOperated(o *fluxbuild.Object) bool {
	return strings.Contains(o.Group, ".") && !inGroups(o, inertGroups) && !slices.Contains(inertKinds, o.Kind)
}

func (c *Cluster) findMakers() makers {
	m := makers{releases: map[SpaceID][]*charts.Release{}, resources: map[SpaceID][]*fluxbuild.Object{}}
	for _, r := range c.Releases() {
		if !r.Rendered() {
			space := SpaceID{r.InstallTarget, referrerOfValues(r).namespace}
			m.releases[space] = append(m.releases[space], r)
			m.manifests = append(m.manifests, manifestsIn(r.Values)...)
		}
	}
	for _, o := range c.Objects {
		if space := (SpaceID{o.Target, o.Namespace}); isOperated(o) || o.Type == GatewayType {
			m.resources[space] = append(m.resources[space], o)
		}
		if inGroups(o, generatorGroups) {
			m.generators = append(m.generators, o)
		}
		m.deploys = m.deploys || slices.Contains(deployerTypes, o.Type)
	}
	return m
}

// OddsOfMaking says whether a chart that is not rendered, a hook, an operator, a script or a part that could not be
// built may make an object. An empty namespace stands for any.
func (c *Cluster) OddsOfMaking(id fluxbuild.ID) Odds {
	kind := kindOf(id)
	odds := max(c.oddsOfCharts(id, kind), c.oddsOfOperators(id, kind), c.oddsOfRendered(id))
	generates := func(o *fluxbuild.Object) bool { return len(o.Get().Strings(id.Name)) > 0 }
	defines := func(manifest fluxbuild.Value) bool { return mayDefine(manifest, kind, id.Name) }
	if m := c.makers(); odds == Likely || slices.ContainsFunc(m.manifests, defines) ||
		slices.ContainsFunc(m.generators, generates) {
		return Likely
	}
	mayBeUnseen := c.MayBeUnseen(kind, id.Namespace)
	switch {
	case c.MayBeUnbuilt(id.Name) || c.scriptFor(id) != nil || c.generatorOf(id) != nil || c.Seeded(id):
		return Likely
	case mayBeUnseen && !c.Whole(), c.makers().deploys:
		return Possible
	case mayBeUnseen || id.Target != "" || !c.fillsNamespace(id):
		return max(odds, Unlikely)
	}
	return odds
}

// fillsNamespace reports whether git seems to be all that puts objects in an object's namespace.
func (c *Cluster) fillsNamespace(id fluxbuild.ID) bool {
	return id.Namespace == "" || id.Namespace == "default" || len(c.NamespaceMakers(id.Target, id.Namespace)) > 0
}

func (c *Cluster) oddsOfCharts(id fluxbuild.ID, kind string) Odds {
	_, isRare := chartHints[kind]
	odds := NoMaker
	for space, releases := range c.makers().releases {
		beside := id.Namespace == "" || fluxbuild.MayEqual(space.Name, id.Namespace)
		for _, r := range releases {
			switch {
			case space.Target != id.Target || odds == Likely:
			case beside && r.Chart == "app-template":
				odds = max(odds, oddsOfAppTemplate(r, id.Name, kind))
			case beside && !isRare:
				odds = max(odds, likelyIf(sharesWord(id.Name, r.HelmName, r.Chart) || setsName(r, id.Name)))
			case beside:
				odds = max(odds, c.oddsOfRareKind(r, id.Name, kind))
			}
		}
	}
	return odds
}

// likelyIf gives the odds of something that could make an object.
func likelyIf(suggested bool) Odds {
	if suggested {
		return Likely
	}
	return Unlikely
}

// oddsOfRareKind is for the kinds that a chart makes only if it is meant for that, or is asked to.
func (c *Cluster) oddsOfRareKind(r *charts.Release, name, kind string) Odds {
	_, wellKnown := charts.Known[r.Chart]
	inGit := r.Get("spec", "chart", "spec", "sourceRef", "kind").Text() == "GitRepository"
	meantForIt := !wellKnown && charts.ContainsAnyOf(r.Chart, chartHints[kind])
	// The key of such values is spelt as gateway, clusterIssuers or secretStore.
	asked := func() bool { return r.TurnsOn(strings.ToLower(strings.TrimPrefix(kind, "Cluster"))) }
	switch {
	case r.Chart == "traefik" && name == "traefik-gateway", inGit && c.chartMakes(r, kind):
		return Likely
	case setsName(r, name) && (meantForIt || asked()), meantForIt && sharesWord(name, r.HelmName, r.Chart):
		return Likely
	case meantForIt:
		return Possible
	case !wellKnown && (!r.ValuesKnown || len(r.Values.Strings(name)) > 0 && asked()):
		return Unlikely
	}
	return NoMaker
}

// manifestsIn returns the parts of some values that are manifests.
func manifestsIn(values fluxbuild.Value) []fluxbuild.Value {
	var found []fluxbuild.Value
	isVersion := func(v fluxbuild.Value) bool { return v.Key() == "apiVersion" || isManifest(v) }
	// Few values have any, and this search is much quicker than the visit.
	if slices.ContainsFunc(values.Strings("v1"), isVersion) {
		charts.VisitValues(values, func(v fluxbuild.Value) bool {
			if isManifest(v) {
				found = append(found, v)
			}
			return true
		})
	}
	return found
}

func isManifest(v fluxbuild.Value) bool {
	return v.Get("apiVersion").Exists() || strings.Contains(v.Text(), "apiVersion:")
}

// mayDefine reports whether a manifest in some values may be an object's. One without a name is named by the chart.
func mayDefine(manifest fluxbuild.Value, kind, name string) bool {
	if text := manifest.Text(); text != "" {
		return strings.Contains(text, "kind: "+kind) && (strings.Contains(text, name) || !LiteralIn(text))
	}
	own := manifest.Get("metadata", "name").Text()
	return manifest.Get("kind").Text() == kind && (own == "" || own == name || !LiteralIn(own))
}

// setsName reports whether a release's values give an object a name, or the start of it.
func setsName(r *charts.Release, name string) bool {
	first, _, _ := strings.Cut(name, "-")
	return slices.ContainsFunc(r.Values.Strings(first), func(v fluxbuild.Value) bool {
		key := strings.ToLower(v.Key())
		isNaming := strings.Contains(key, "name") && !strings.Contains(strings.ToLower(v.Path()), "ref")
		// These keys name what the chart uses, not what it makes.
		isNaming = isNaming && !charts.ContainsAnyOf(key, []string{"class", "secret", "claim", "user", "host", "space"})
		return isNaming && strings.HasPrefix(name+"-", v.Text()+"-")
	})
}

// sharesWord reports whether a name has a word of one of some others. Charts and operators name what they make after
// themselves.
func sharesWord(name string, others ...string) bool {
	const shortest = 3
	return slices.ContainsFunc(others, func(other string) bool {
		if !fluxbuild.Known(other) || strings.Contains("-"+name+"-", "-"+other+"-") {
			return true
		}
		return slices.ContainsFunc(strings.Split(other, "-"), func(word string) bool {
			return len(word) >= shortest && strings.Contains(name, word)
		})
	})
}

// oddsOfAppTemplate is exact enough to say no, since the chart makes only what its values ask for.
func oddsOfAppTemplate(r *charts.Release, name, kind string) Odds {
	named := strings.Contains(name, r.HelmName) || !fluxbuild.Known(r.HelmName) || setsName(r, name)
	if !r.ValuesKnown {
		return likelyIf(named)
	}
	if named && appTemplateAsksFor(r, kind) {
		return Likely
	}
	return NoMaker
}

func appTemplateAsksFor(r *charts.Release, kind string) bool {
	switch kind {
	case ServiceType:
		// Before version 2, which brought controllers, the chart made a Service unasked.
		return r.Value("service").Exists() || !r.Value("controllers").Exists()
	case "ConfigMap":
		return r.Value("configMaps").Exists() || r.Value("configmap").Exists()
	case "Secret":
		return r.Value("secrets").Exists() || r.Value("secret").Exists() || r.Value("serviceAccount").Exists()
	case ClaimType:
		return slices.ContainsFunc(r.Values.Select("persistence.*"), func(volume fluxbuild.Value) bool {
			isClaim := slices.Contains([]string{"", "pvc", "persistentVolumeClaim"}, volume.Get("type").Text())
			return isClaim && !volume.Get("existingClaim").Exists()
		}) || r.TurnsOn("volumeclaimtemplates")
	}
	return false
}

func (c *Cluster) oddsOfOperators(id fluxbuild.ID, kind string) Odds {
	if id.Type == ServiceType && id.Name == "kubernetes" || id.Type == ClaimType && c.claimedByTemplate(id) {
		return Likely
	}
	_, isRare := chartHints[kind]
	odds := NoMaker
	for space, resources := range c.makers().resources {
		if space.Target != id.Target || !fluxbuild.MayEqual(space.Name, id.Namespace) {
			continue
		}
		for _, o := range resources {
			switch {
			case isRare:
			case o.Group == volsyncGroup:
				if strings.HasPrefix(id.Name, "volsync-") {
					return Likely
				}
			case o.Type == GatewayType:
				if kind == ServiceType && id.Name != o.Name && strings.Contains(id.Name, o.Name) {
					return Likely
				}
			case kind == ClaimType && !asksForStorage(o):
			default:
				named := sharesWord(id.Name, o.Name, strings.ToLower(o.Kind)) || len(o.Spec().Strings(id.Name)) > 0
				odds = max(odds, likelyIf(named))
			}
		}
	}
	return odds
}

// asksForStorage reports whether a custom resource has a field that may have its operator make a claim.
func asksForStorage(o *fluxbuild.Object) bool {
	words := []string{"storage", "volume", "persist", "pvc", "claim", "size"}
	found := charts.ContainsAnyOf(strings.ToLower(o.Kind), words)
	charts.VisitValues(o.Spec(), func(v fluxbuild.Value) bool {
		found = found || charts.ContainsAnyOf(strings.ToLower(v.Key()), words)
		return !found
	})
	return found
}

// claimedByTemplate reports whether a claim is named as a StatefulSet names those of its pods.
func (c *Cluster) claimedByTemplate(id fluxbuild.ID) bool {
	return slices.ContainsFunc(c.OfType("StatefulSet.apps"), func(o *fluxbuild.Object) bool {
		beside := o.Target == id.Target && fluxbuild.MayEqual(o.Namespace, id.Namespace)
		return beside && slices.ContainsFunc(o.Select("spec.volumeClaimTemplates.*"), func(v fluxbuild.Value) bool {
			stem := strings.TrimRight(id.Name, "0123456789")
			return stem != id.Name && fluxbuild.MayEqual(v.Get("metadata", "name").Text()+"-"+o.Name+"-", stem)
		})
	})
}
