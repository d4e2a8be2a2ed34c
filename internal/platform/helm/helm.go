// Package helm describes a Helm release as the objects that Flux installs it from.
package helm

import (
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// A Release is one chart, installed in a namespace.
type Release struct {
	Namespace, Name            string
	Repository, Chart, Version string
	// Values is encoded as JSON.
	Values any
	// ValuesSecret names a Secret with more values.
	ValuesSecret string
}

// A Switch is a part of a chart that is only on or off.
type Switch struct {
	Enabled bool `json:"enabled"`
}

// Resources is a container's resources, as nearly every chart takes them.
type Resources struct {
	Requests map[string]string `json:"requests"`
	Limits   map[string]string `json:"limits"`
}

// Sized returns r as a chart's value.
func Sized(r plan.Resources) Resources {
	requests, limits := kube.Requirements(r)
	return Resources{requests, limits}
}

type repositorySpec struct {
	Type     string `json:"type,omitempty"`
	URL      string `json:"url"`
	Interval string `json:"interval"`
}

type reference struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// unlimited is the number of retries that never runs out.
const unlimited = -1

type action struct {
	CRDs     string `json:"crds"`
	Strategy struct {
		Name          string `json:"name"`
		RetryInterval string `json:"retryInterval"`
	} `json:"strategy"`
	Remediation struct {
		Retries int `json:"retries"`
	} `json:"remediation"`
}

type releaseSpec struct {
	Interval string `json:"interval"`
	Timeout  string `json:"timeout"`
	Chart    struct {
		Spec struct {
			Chart     string    `json:"chart"`
			Version   string    `json:"version"`
			SourceRef reference `json:"sourceRef"`
		} `json:"spec"`
	} `json:"chart"`
	Install    action      `json:"install"`
	Upgrade    action      `json:"upgrade"`
	ValuesFrom []reference `json:"valuesFrom,omitempty"`
	Values     any         `json:"values,omitempty"`
}

// Objects returns the release's HelmRepository and HelmRelease.
func (r Release) Objects() []plan.Object {
	repository := repositorySpec{URL: r.Repository, Interval: "24h"}
	if strings.HasPrefix(r.Repository, "oci://") {
		repository.Type = "oci"
	}
	// Helm itself never upgrades a chart's CRDs.
	apply := action{CRDs: "CreateReplace"}
	// The default strategy uninstalls after a failed install, which deletes the chart's claims and CRDs. This one
	// leaves everything in place, and upgrades over it until that works.
	apply.Strategy.Name, apply.Strategy.RetryInterval = "RetryOnFailure", "1m"
	// It never remediates, but still holds the failures against this limit if the release is removed by hand.
	apply.Remediation.Retries = unlimited
	release := releaseSpec{Interval: "1h", Timeout: "10m", Install: apply, Upgrade: apply, Values: r.Values}
	release.Chart.Spec.Chart, release.Chart.Spec.Version = r.Chart, r.Version
	release.Chart.Spec.SourceRef = reference{"HelmRepository", r.Name}
	if r.ValuesSecret != "" {
		release.ValuesFrom = []reference{{"Secret", r.ValuesSecret}}
	}
	return []plan.Object{
		{
			APIVersion: "source.toolkit.fluxcd.io/v1", Kind: "HelmRepository", Namespace: r.Namespace, Name: r.Name,
			Spec: repository,
		},
		{
			APIVersion: "helm.toolkit.fluxcd.io/v2", Kind: "HelmRelease", Namespace: r.Namespace, Name: r.Name,
			Spec: release, Chart: true,
		},
	}
}
