package charts

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/croft/croft/internal/check/charts/helm"
	"github.com/croft/croft/internal/fluxbuild"
)

// sourceOf says where a release's chart is. It also returns the spec that names the chart's values files, which is that
// of a HelmChart or the one within the release.
func sourceOf(
	repository *fluxbuild.Repository, c *fluxbuild.Cluster, r *Release,
) (helm.Source, fluxbuild.Value, error) {
	refer := func(by *fluxbuild.Object, reference fluxbuild.Value) fluxbuild.ID {
		return by.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference)
	}
	spec := r.Get("spec", "chart", "spec")
	id := refer(r.Object, spec.Get("sourceRef"))
	if reference := r.Get("spec", "chartRef"); reference.Exists() {
		id = refer(r.Object, reference)
		if chart := c.Find(id); chart != nil && chart.Kind == "HelmChart" {
			spec = chart.Spec()
			id = refer(chart, spec.Get("sourceRef"))
		}
	}
	source := helm.Source{Chart: spec.Get("chart").Text(), Version: spec.Get("version").Text()}
	var err error
	switch o := c.Find(id); {
	case id.Name == "":
		err = errors.New("it names no source")
	case id.Type == fluxbuild.GitRepositoryType:
		source = helm.Source{Path: source.Chart}
		source.Files, err = repository.SourceFiles(c, id)
	case o == nil:
		err = fmt.Errorf("%s is not in git", id)
	case o.Kind == "HelmRepository":
		source.URL = o.Get("spec", "url").Text()
	case o.Kind == "OCIRepository":
		ref := o.Get("spec", "ref")
		source = helm.Source{
			URL:          o.Get("spec", "url").Text(),
			Version:      cmp.Or(ref.Get("semver").Text(), ref.Get("tag").Text()),
			Digest:       ref.Get("digest").Text(),
			SemverFilter: ref.Get("semverFilter").Text(),
		}
	default:
		err = fmt.Errorf("croft does not fetch from a source of the kind %s", o.Kind)
	}
	address := source.URL + source.Chart + source.Version + source.Digest + source.SemverFilter + source.Path
	if err == nil && (!fluxbuild.Known(address) || !spec.Get("valuesFiles").Known()) {
		err = errors.New("its address, its version or a values file depends on an unknown value")
	}
	return source, spec, err
}

// versionOf returns the place that chooses the version of a release's chart. spec is the one from [sourceOf].
func versionOf(c *fluxbuild.Cluster, r *Release, spec fluxbuild.Value) fluxbuild.Value {
	source := c.Find(r.Refer("OCIRepository."+fluxbuild.SourceGroup, r.Get("spec", "chartRef")))
	switch {
	case spec.Exists() || source == nil:
		return spec.Get("version")
	case source.Get("spec", "ref", "semver").Exists():
		return source.Get("spec", "ref", "semver")
	}
	return source.Get("spec", "ref", "tag")
}
