package traefik

import (
	"cmp"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// chartTag is the release of Traefik's chart that goes with the pinned image.
const chartTag = "v41.3.0"

type gitRepositorySpec struct {
	Interval string `json:"interval"`
	URL      string `json:"url"`
	Ref      struct {
		Tag string `json:"tag"`
	} `json:"ref"`
	Ignore string `json:"ignore"`
}

// DefineCRDs returns the definitions of Traefik's own kinds. They no longer have a chart, so they come from git.
func DefineCRDs(s *spec.Spec) plan.Definition {
	const name = "traefik-crds"
	source := gitRepositorySpec{
		Interval: "24h", URL: "https://github.com/traefik/traefik-helm-chart",
		// The folder also has those of the commercial product.
		Ignore: "/*\n!/traefik/crds/traefik.io_*.yaml\n",
	}
	source.Ref.Tag = cmp.Or(s.Versions[name], chartTag)
	return plan.Definition{
		Component: plan.Component{Name: name, Title: "Traefik's CRDs", Namespace: kube.FluxNamespace},
		Cluster: func(*plan.Graph) (plan.Body, error) {
			return plan.Body{Stages: []plan.Stage{
				{Objects: []plan.Object{{
					APIVersion: "source.toolkit.fluxcd.io/v1", Kind: "GitRepository",
					Namespace: kube.FluxNamespace, Name: name, Spec: source,
				}}},
				{
					Name:    "definitions",
					Folder:  &plan.Folder{Source: name, Path: "traefik/crds"},
					Defines: []string{group},
				},
			}}, nil
		},
	}
}
