package model

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/installers"
	"github.com/croft/croft/internal/check/words"
	"github.com/croft/croft/internal/fluxbuild"
)

// firstDoubt stops at the first search that finds one.
func firstDoubt(searches ...func() fluxbuild.Doubt) fluxbuild.Doubt {
	for _, search := range searches {
		if doubt := search(); doubt.Exists() {
			return doubt
		}
	}
	return fluxbuild.Doubt{}
}

// doubtOverMakers looks for a sign that what some objects make is expected to exist without them.
func doubtOverMakers(makers []Provider) fluxbuild.Doubt {
	for _, by := range makers {
		if policy := applyOption(by.Object, "ssa"); policy != "" && policy != "override" {
			return fluxbuild.Unless("%s exists beforehand, as its ssa option suggests", by.ID)
		}
		if doubt := Unreconciled(by.Object); doubt.Exists() {
			return doubt
		}
	}
	return fluxbuild.Doubt{}
}

// mayPrecede reports whether an object can be applied while a moment has not come.
func (c *Cluster) mayPrecede(o *fluxbuild.Object, m Moment) bool {
	applied := Applied(o)
	if o.Type == fluxbuild.HelmReleaseType {
		applied = Start(o.ID)
	}
	return applied != m && !c.WaitGraph().Before(m, applied)
}

// DoubtOverCRD says why the CRD of a kind, or of any in a group if the kind is *, may be there at a moment although
// its providers come later.
func (c *Cluster) DoubtOverCRD(m Moment, kind, group string, providers []Provider) fluxbuild.Doubt {
	project := c.projectOf(kind, group, providers)
	return firstDoubt(
		func() fluxbuild.Doubt { return doubtOverMakers(providers) },
		func() fluxbuild.Doubt { return c.doubtOverUnbuilt(m, group, project) },
		func() fluxbuild.Doubt { return c.doubtOverCharts(m, group, project, providers) },
		func() fluxbuild.Doubt { return c.doubtOverDeployers(m, project) },
		c.doubtOverStages,
		func() fluxbuild.Doubt {
			if c.installers.AppliesRelease(project) {
				return fluxbuild.Unless("a script applies that release without Flux")
			}
			return doubtFrom(c.installers.MayInstall(project))
		},
		func() fluxbuild.Doubt {
			if name, file := c.installers.Distribution(group); name != "" {
				return fluxbuild.Unless("the cluster has it from %s, which %s speaks of", name, file)
			}
			return fluxbuild.Doubt{}
		},
	)
}

var remoteAddress = regexp.MustCompile(`://|\bgit@|^[\w-]+\.[a-z]+/`)

// doubtOverUnbuilt looks at the parts that could not be built. One whose address shows it to be a single project's has
// no other's CRDs.
func (c *Cluster) doubtOverUnbuilt(m Moment, group string, project installers.Project) fluxbuild.Doubt {
	if c.MayBeUnbuilt("group: " + group) {
		return fluxbuild.Unless("a build that fails has that CRD too")
	}
	for _, part := range c.Unseen().open {
		isPlausible := !part.isStrangers || project.NamedIn(part.address) || project.MayBeCarriedBy(part.address)
		if isPlausible && !c.WaitGraph().Blocks(m, Start(part.id)) {
			return fluxbuild.Unless("what could not be checked of %s has that CRD too", part.id)
		}
	}
	for _, k := range c.Kustomizations {
		if k.Complete {
			continue
		}
		for _, gap := range k.Gaps {
			address := addressOf(gap)
			mayHaveIt := !installers.IsOneProject(k.Name+" "+address) || project.MayBeCarriedBy(address)
			// Whoever keeps a collection of CRDs means it to come first, and may well see to that by hand.
			isCollection := crdsAddress.MatchString(address) && !installers.IsOneProject(address)
			mayBeFirst := isCollection || mayHaveIt && !c.WaitGraph().Before(m, Start(k.ID))
			if remoteAddress.MatchString(address) && mayBeFirst {
				return fluxbuild.Unless("what could not be checked of %s has that CRD too", k.ID)
			}
		}
	}
	return fluxbuild.Doubt{}
}

// doubtOverCharts looks at the releases whose charts are not rendered.
func (c *Cluster) doubtOverCharts(
	m Moment, group string, project installers.Project, providers []Provider,
) fluxbuild.Doubt {
	for _, r := range c.Releases() {
		if r.Rendered() {
			continue
		}
		if r.Assumed().Brings(group) && r.MayHideSwitch() {
			return fluxbuild.Unless("the values of %s, which cannot all be read, say otherwise of its CRDs", r.ID)
		}
		isProvider := slices.ContainsFunc(providers, func(by Provider) bool { return by.ID == r.ID })
		if isProvider || !c.mayPrecede(r.Object, m) {
			continue
		}
		isUnnamed := r.Chart == "" || !fluxbuild.Known(r.Chart)
		if isUnnamed || project.MayComeWith(c.mainChartOf(r), append(r.Values.Keys(), c.subchartsOf(r)...)) {
			return fluxbuild.Unless("the chart of %s has that CRD too", r.ID)
		}
	}
	return fluxbuild.Doubt{}
}

// mainChartOf returns a release's chart, or the one whose CRDs it holds if the cluster has that too.
func (c *Cluster) mainChartOf(r *charts.Release) string {
	main := strings.TrimSuffix(strings.TrimSuffix(r.Chart, "-crds"), "-crd")
	_, isKnown := charts.Known[main]
	if !isKnown && slices.ContainsFunc(c.Releases(), func(other *charts.Release) bool { return other.Chart == main }) {
		return main
	}
	return r.Chart
}

// subchartsOf returns the dependencies of a chart that is kept in the checkout.
func (c *Cluster) subchartsOf(r *charts.Release) []string {
	spec := r.Get("spec", "chart", "spec")
	if spec.Get("sourceRef", "kind").Text() != "GitRepository" {
		return nil
	}
	var names []string
	documents, _ := c.Repository.Documents(path.Join(".", spec.Get("chart").Text(), "Chart.yaml"))
	for _, d := range documents {
		for _, name := range d.Select("dependencies.*.name") {
			names = append(names, name.Text())
		}
	}
	return names
}

// installingTypes are those of the objects that have another controller, or a pod, install something.
var installingTypes = slices.Concat(deployerTypes, strings.Fields(ResourceSetType+` Chart.helm.k0sproject.io
	Subscription.operators.coreos.com ClusterExtension.olm.operatorframework.io Job.batch`))

func (c *Cluster) doubtOverDeployers(m Moment, project installers.Project) fluxbuild.Doubt {
	for _, o := range c.OfType(installingTypes...) {
		if o.Release != nil || !c.mayPrecede(o, m) {
			continue
		}
		var text strings.Builder
		for _, v := range o.Spec().Strings("") {
			text.WriteString(v.Text() + " ")
		}
		installs := o.Kind != "Job" || words.Has(text.String(), "apply", "helm")
		if c.leadsOn(o) || installs && project.NamedIn(text.String()) {
			return fluxbuild.Unless("%s installs that CRD too", o.ID)
		}
	}
	return fluxbuild.Doubt{}
}

// leadsOn reports whether an object is a ResourceSet that may apply any folder or chart.
func (c *Cluster) leadsOn(o *fluxbuild.Object) bool {
	if o.Type != ResourceSetType {
		return false
	}
	isTemplated := func(v fluxbuild.Value) bool { return strings.Contains(v.Text(), "<<") }
	sources := append(o.Select("spec.resources.*.spec.url"), o.Select("spec.resources.*.spec.chart.spec.chart")...)
	// A preview is a further copy of a folder whose contents are known.
	appliesNewFolder := func(template fluxbuild.Value) bool {
		folder := path.Join(".", template.Get("spec", "path").Text())
		isInFolder := func(file string) bool { return folder != "." && path.Dir(file) == folder }
		isBuilt := slices.ContainsFunc(c.Kustomizations, func(k *fluxbuild.Kustomization) bool {
			return k.Complete && slices.ContainsFunc(k.Reads(), isInFolder)
		})
		return len(template.Strings("kustomize.toolkit.fluxcd.io/v")) > 0 && !isBuilt
	}
	return slices.ContainsFunc(sources, isTemplated) ||
		slices.ContainsFunc(o.Select("spec.resources.*"), appliesNewFolder) ||
		o.Get("spec", "resourcesTemplate").Exists() || o.Get("spec", "steps").Exists()
}

// doubtOverStages looks for kustomize-controller's flag that applies some kinds ahead of the rest.
func (c *Cluster) doubtOverStages() fluxbuild.Doubt {
	const flag = "--custom-apply-stage-kinds"
	specs := append(c.appliedInstances(""), c.declaredInstances()...)
	for _, o := range c.OfType("Deployment.apps") {
		if o.Name == "kustomize-controller" {
			specs = append(specs, o.Spec())
		}
	}
	for _, spec := range specs {
		for _, v := range spec.Strings(flag) {
			if strings.Contains(v.Text(), "HelmRelease") {
				return fluxbuild.Unless("%s has the release applied first", flag)
			}
		}
	}
	return fluxbuild.Doubt{}
}

// systemPrefixes start the names of the namespaces that distributions and network plugins make.
var systemPrefixes = strings.Fields("openshift gke- gmp- aks- amazon- cattle- calico- tigera- cilium kube-flannel")

// DoubtOverObject says why an object may be there at a moment although its makers come later.
func (c *Cluster) DoubtOverObject(m Moment, id fluxbuild.ID, makers []Provider) fluxbuild.Doubt {
	return firstDoubt(
		func() fluxbuild.Doubt { return doubtOverMakers(makers) },
		func() fluxbuild.Doubt {
			mayMakeAny := c.Unseen().Anything || c.Unseen().Programs
			return fluxbuild.Unless("what could not be checked of %s makes that too", c.UncheckedPart()).If(mayMakeAny)
		},
		func() fluxbuild.Doubt {
			for _, set := range c.OfType(ResourceSetType) {
				isOfKind := func(kind fluxbuild.Value) bool { return kind.Text() == kindOf(id) }
				mayMake := c.leadsOn(set) || slices.ContainsFunc(set.Select("spec.resources.*.kind"), isOfKind)
				if mayMake && c.mayPrecede(set, m) {
					return fluxbuild.Unless("%s makes that too", set.ID)
				}
			}
			return fluxbuild.Doubt{}
		},
		func() fluxbuild.Doubt {
			isPrefix := func(prefix string) bool { return strings.HasPrefix(id.Name, prefix) }
			if id.Type == "Namespace" && slices.ContainsFunc(systemPrefixes, isPrefix) {
				return fluxbuild.Unless("the cluster comes with that namespace")
			}
			return fluxbuild.Doubt{}
		},
		func() fluxbuild.Doubt { return c.UnseenInstaller(id) },
	)
}
