package charts

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Release is a HelmRelease, with what can be told of it without the chart.
type Release struct {
	*fluxbuild.Object
	// Chart is the chart's name, or empty if it is not known.
	Chart string
	// InstallTarget and InstallNamespace say where the chart's objects go, and HelmName is the release's name in Helm.
	InstallTarget, InstallNamespace, HelmName string
	// Layers holds the values in the order that they are merged: those from valuesFrom, then the inline ones.
	Layers []fluxbuild.Value
	// Values is the layers, merged.
	Values fluxbuild.Value
	// ValuesKnown is false if some of valuesFrom cannot be read, so that any value may be set.
	ValuesKnown bool
	// Rendering is what came of its chart. It is never nil.
	Rendering *Rendering
}

// Rendered reports whether the chart's objects are among the cluster's, so that nothing need be guessed about them.
func (r *Release) Rendered() bool { return r.Rendering.whole }

// ReleasesOf reads each HelmRelease of a cluster. renderings is nil if charts are not rendered.
func ReleasesOf(c *fluxbuild.Cluster, renderings Renderings) []*Release {
	var releases []*Release
	for _, o := range c.OfType(fluxbuild.HelmReleaseType) {
		spec := o.Spec()
		r := &Release{
			Object:           o,
			Chart:            chartOf(c, o),
			InstallTarget:    o.Destination(),
			InstallNamespace: o.Namespace,
			HelmName:         o.Name,
			ValuesKnown:      true,
			Rendering:        cmp.Or(renderings[o], &Rendering{}),
		}
		if namespace := spec.Get("targetNamespace").Text(); namespace != "" {
			r.InstallNamespace, r.HelmName = namespace, namespace+"-"+o.Name
		}
		r.HelmName = shortened(cmp.Or(spec.Get("releaseName").Text(), r.HelmName))
		for _, reference := range spec.Get("valuesFrom").Items() {
			if reference.Get("targetPath").Exists() {
				continue
			}
			documents, err := ValuesText(c, o, reference).Documents()
			if err != nil || len(documents) == 0 || documents[0].Type() != fluxbuild.Map {
				r.ValuesKnown = false
				continue
			}
			r.Layers = append(r.Layers, documents[0])
		}
		r.Layers = append(r.Layers, spec.Get("values"))
		r.Values = fluxbuild.Merge(r.Layers)
		releases = append(releases, r)
	}
	return releases
}

// shortened fits a release's name into Helm's limit, as Flux does.
func shortened(name string) string {
	const longest, hashBytes = 53, 6
	if len(name) <= longest || !fluxbuild.Known(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:longest-2*hashBytes-1], sum[:hashBytes])
}

// ValuesText returns what an entry of valuesFrom reads, which is absent if that is not known.
func ValuesText(c *fluxbuild.Cluster, o *fluxbuild.Object, reference fluxbuild.Value) fluxbuild.Value {
	store := c.Store(Beside(o, reference.Get("kind").Text(), reference.Get("name").Text()))
	if store == nil {
		return fluxbuild.Value{}
	}
	return store.Data[cmp.Or(reference.Get("valuesKey").Text(), "values.yaml")]
}

func chartOf(c *fluxbuild.Cluster, o *fluxbuild.Object) string {
	name := o.Get("spec", "chart", "spec", "chart")
	if reference := o.Get("spec", "chartRef"); reference.Exists() {
		if source := c.Find(o.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference)); source != nil {
			name = source.Get("spec", "url")
			if source.Kind == "HelmChart" {
				name = source.Get("spec", "chart")
			}
		}
	}
	if name.Text() == "" {
		return ""
	}
	return path.Base(name.Text())
}

// Value returns the value at a dotted path.
func (r *Release) Value(path string) fluxbuild.Value {
	return r.Values.Get(strings.Split(path, ".")...)
}

// Beside returns the ID of another object in an object's namespace.
func Beside(o *fluxbuild.Object, objectType, name string) fluxbuild.ID {
	return fluxbuild.ID{Target: o.Target, Type: objectType, Namespace: o.Namespace, Name: name}
}
