package check

import (
	"cmp"
	"path"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A release is a HelmRelease, with what can be told of it without the chart.
type release struct {
	*fluxbuild.Object
	// chart is the chart's name, or empty if it is not known.
	chart string
	// target and namespace say where the chart's objects go, and name is the release's name in Helm.
	target, namespace, name string
	// layers holds the values in the order that they are merged: those from valuesFrom, then the inline ones.
	layers []fluxbuild.Value
	// values is the layers, merged.
	values fluxbuild.Value
	// valuesKnown is false if some of valuesFrom cannot be read, so that any value may be set.
	valuesKnown bool
}

func releasesOf(c *fluxbuild.Cluster) []*release {
	var releases []*release
	for _, o := range c.OfType(fluxbuild.HelmReleaseType) {
		spec := o.Spec()
		r := &release{
			Object:      o,
			chart:       chartOf(c, o),
			target:      o.Destination(),
			namespace:   o.Namespace,
			name:        o.Name,
			valuesKnown: true,
		}
		if namespace := spec.Get("targetNamespace").Text(); namespace != "" {
			r.namespace, r.name = namespace, namespace+"-"+o.Name
		}
		r.name = cmp.Or(spec.Get("releaseName").Text(), r.name)
		for _, reference := range spec.Get("valuesFrom").Items() {
			if reference.Get("targetPath").Exists() {
				continue
			}
			documents, err := valuesText(c, o, reference).Documents()
			if err != nil || len(documents) == 0 || documents[0].Type() != fluxbuild.Map {
				r.valuesKnown = false
				continue
			}
			r.layers = append(r.layers, documents[0])
		}
		r.layers = append(r.layers, spec.Get("values"))
		r.values = fluxbuild.Merge(r.layers)
		releases = append(releases, r)
	}
	return releases
}

// valuesText returns what an entry of valuesFrom reads, which is absent if that is not known.
func valuesText(c *fluxbuild.Cluster, o *fluxbuild.Object, reference fluxbuild.Value) fluxbuild.Value {
	store := c.Store(beside(o, reference.Get("kind").Text(), reference.Get("name").Text()))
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

// value returns the value at a dotted path.
func (r *release) value(path string) fluxbuild.Value {
	return r.values.Get(strings.Split(path, ".")...)
}
