package model

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/imagename"
)

// A Flux is what a repository says of the Flux in one target.
type Flux struct {
	// StatedAt is where it gives the release.
	StatedAt fluxbuild.Value
	// Unapplied is set if that is a file which Flux does not apply, and which may therefore be out of date.
	Unapplied bool
	// releases covers all that the repository's statements allow, and stated is set if it makes any.
	releases span
	stated   bool
	// instance is the spec of the FluxInstance, if that alone installs Flux.
	instance fluxbuild.Value
}

const (
	componentsFile = "gotk-components.yaml"
	versionLabel   = "app.kubernetes.io/version"
	operatorChart  = "flux-operator"
)

var (
	// Early releases wrote no comment, so the label of the Namespace at the top stands in for it.
	versionHeader = regexp.MustCompile(`(?m)^(?:# Flux [Vv]ersion| +app\.kubernetes\.io/version): *(\S+)\s`)
	// These two have the minor version of Flux itself.
	leadingControllers = []string{"source-controller", "kustomize-controller"}
	defaultControllers = []string{
		"source-controller", "kustomize-controller", "helm-controller", "notification-controller",
	}
)

// FluxIn works out which Flux runs in a target.
func (c *Cluster) FluxIn(target string) Flux {
	var f Flux
	pins := slices.Concat(c.componentPins(target), c.manifestPins(target))
	instances := c.appliedInstances(target)
	if len(instances) == 0 && target == "" {
		instances = c.declaredInstances()
	} else if len(instances) == 1 && len(pins) == 0 {
		f.instance = instances[0]
	}
	for _, instance := range instances {
		pins = append(pins, pinOfInstance(instance))
	}
	// An instance that is not in git may have taken over from whatever else installs Flux.
	for _, r := range c.Releases() {
		if len(instances) == 0 && r.Chart == operatorChart && r.InstallTarget == target {
			pins = append(pins, pin{anyRelease, r.Spec()})
		}
	}
	if len(pins) == 0 && target == "" {
		pins, f.Unapplied = c.headerPins(path.Join(c.Entry, "flux-system", componentsFile)), true
		if len(pins) == 0 {
			pins = c.terraformPins()
		}
	}
	if len(pins) == 0 {
		return Flux{releases: anyRelease}
	}
	f.StatedAt, f.releases, f.stated = pins[0].at, pins[0].span, true
	for _, p := range pins {
		f.releases = span{min(f.releases.lowest, p.lowest), max(f.releases.highest, p.highest)}
	}
	return f
}

// Release names the release, as in "2.5".
func (f Flux) Release() string { return f.releases.String() }

// Predates reports whether Flux is sure to be too old for an API version.
func (f Flux) Predates(v schema.FluxVersion) bool { return v.Came != "" && f.releases.before(v.Came) }

// Removed reports whether Flux is sure to be too new for an API version.
func (f Flux) Removed(v schema.FluxVersion) bool {
	return v.Removed != "" && f.releases.from(v.Removed)
}

// AppliesWithKubectl reports whether Flux is sure to be from before it applied on the server's side.
func (f Flux) AppliesWithKubectl() bool { return f.releases.before("0.18") }

// PredatesKustomize5 reports whether Flux is sure to build with an earlier kustomize.
func (f Flux) PredatesKustomize5() bool { return f.releases.before("2.0") }

// Tabulated reports whether [schema.FluxKinds] has every API version that this Flux may serve.
func (f Flux) Tabulated() bool {
	return f.releases.from("2.0") && f.releases.age(schema.Flux.Release) == schema.NotNewer
}

// LeavesOut reports whether a FluxInstance is sure not to install a controller, and returns its components.
func (f Flux) LeavesOut(controller string) (fluxbuild.Value, bool) {
	components := f.instance.Get("components")
	if !f.instance.Exists() || !components.Known() {
		return components, false
	}
	if len(components.Items()) == 0 {
		return components, !slices.Contains(defaultControllers, controller)
	}
	isIt := func(v fluxbuild.Value) bool { return v.Text() == controller }
	return components, !slices.ContainsFunc(components.Items(), isIt)
}

// componentPins reads what flux bootstrap and flux install write.
func (c *Cluster) componentPins(target string) []pin {
	var pins []pin
	for _, k := range c.Kustomizations {
		for _, file := range k.Reads() {
			if strings.HasSuffix(file, componentsFile) && k.Destination() == target {
				pins = append(pins, c.headerPins(file)...)
			}
		}
	}
	// Elsewhere, the label may have been copied with the Namespace and forgotten.
	if namespace := c.Find(fluxbuild.ID{Target: target, Type: "Namespace", Name: "flux-system"}); namespace != nil {
		label := namespace.Label(versionLabel)
		if label.Exists() && strings.HasSuffix(label.Position().File, componentsFile) {
			pins = append(pins, pinAt(label))
		}
	}
	for _, o := range c.OfType("Deployment.apps") {
		if o.Target == target && slices.Contains(leadingControllers, o.Name) {
			pins = append(pins, pinsOfController(o)...)
		}
	}
	return pins
}

func (c *Cluster) headerPins(file string) []pin {
	const headerSize = 512
	text, _ := c.Repository.Text(file)
	header := text.Text()[:min(headerSize, len(text.Text()))]
	if match := versionHeader.FindStringSubmatchIndex(header); match != nil {
		return []pin{{spanOf(header[match[2]:match[3]]), text.At(match[2])}}
	}
	return nil
}

func pinsOfController(o *fluxbuild.Object) []pin {
	var pins []pin
	label := o.Label(versionLabel)
	isOfFlux := o.Label("app.kubernetes.io/part-of").Text() == "flux" ||
		strings.HasSuffix(label.Position().File, componentsFile)
	if label.Exists() && isOfFlux {
		pins = append(pins, pinAt(label))
	}
	image := o.Get("spec", "template", "spec", "containers").Index(0).Get("image")
	// Version 1.5 of the controller is in Flux 2.5.
	if rest, ok := strings.CutPrefix(imagename.Split(image.Text()).Tag, "v1."); ok {
		pins = append(pins, pin{spanOf("2." + rest), image})
	}
	if len(pins) == 0 {
		return []pin{{anyRelease, image}}
	}
	return pins
}

// manifestPins reads the sources, remote manifests and charts that install Flux.
func (c *Cluster) manifestPins(target string) []pin {
	// Flux's repository also has dashboards and CRDs, which people take from any release.
	installs := func(address string) bool {
		return strings.Contains(address, "manifests/install") || strings.HasSuffix(address, "/install.yaml")
	}
	pins := c.remotePins(schema.Flux, target, installs)
	for _, source := range c.OfType(fluxbuild.GitRepositoryType, "OCIRepository."+fluxbuild.SourceGroup) {
		isManifests := hasAddress(source, "fluxcd/flux-manifests")
		if !isManifests && !hasAddress(source, schema.Flux.Repository) {
			continue
		}
		var targets []string
		for _, k := range c.Kustomizations {
			usesIt := k.Refer(source.Type, k.Get("spec", "sourceRef")) == source.ID
			if usesIt && (isManifests || installs(k.Get("spec", "path").Text())) {
				targets = append(targets, k.Destination())
			}
		}
		// What applies it may be out of sight.
		if len(targets) == 0 && isManifests {
			targets = []string{source.Target}
		}
		if slices.Contains(targets, target) {
			pins = append(pins, pinOfSource(source))
		}
	}
	for _, r := range c.Releases() {
		hiddenInstance := r.Chart == "flux-instance" && !r.ValuesKnown
		if r.InstallTarget == target && (r.Chart == "flux2" || hiddenInstance) {
			pins = append(pins, pin{anyRelease, r.Spec()})
		}
	}
	return pins
}

// appliedInstances returns the specs of the FluxInstances, as objects or as a chart's values.
func (c *Cluster) appliedInstances(target string) []fluxbuild.Value {
	var instances []fluxbuild.Value
	for _, o := range c.OfType(fluxbuild.FluxInstanceType) {
		if o.Target == target && o.Release == nil {
			instances = append(instances, o.Spec())
		}
	}
	for _, r := range c.Releases() {
		if r.InstallTarget == target && r.Chart == "flux-instance" {
			instances = append(instances, r.Value("instance"))
		}
	}
	return instances
}

// declaredInstances returns those in the file that declares the entry point, which something other than Flux applies.
func (c *Cluster) declaredInstances() []fluxbuild.Value {
	if c.DeclaredIn == "" {
		return nil
	}
	documents, _ := c.Repository.Documents(c.DeclaredIn)
	var instances []fluxbuild.Value
	for _, d := range documents {
		for _, spec := range []fluxbuild.Value{d.Get("spec"), d.Get("instance"), d.Get("spec", "values", "instance")} {
			if spec.Get("distribution").Exists() {
				instances = append(instances, spec)
			}
		}
	}
	return instances
}

func pinOfInstance(instance fluxbuild.Value) pin {
	p := pinAt(instance.Get("distribution", "version"))
	// The operator takes the newest release that its manifests have, and they have Flux 2.9 from their version 0.53.
	artifact := instance.Get("distribution", "artifact")
	_, tag, _ := strings.Cut(artifact.Text(), "/flux-operator-manifests:")
	if spanOf(tag).from("0.53") && !p.before("2.9") && p.at.Known() && !p.from("2.9") {
		return pin{span{spanOf("2.9.0").lowest, p.highest}, artifact}
	}
	return p
}
