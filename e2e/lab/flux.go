//go:build full

package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A chart is one that the lab can install without Helm: from a module's manifests, as the folder of the same name in
// manifests/ adapts them. With no module, that folder has only a placeholder for the program.
type chart struct {
	version, namespace string
	module, manifests  string
	// defaults holds top-level values for a release that does not set them.
	defaults map[string]any
}

var charts = map[string]chart{
	"cert-manager": {
		version:   "v1.21.1",
		namespace: "cert-manager",
		module:    "github.com/cert-manager/cert-manager",
		manifests: "deploy/crds/*.yaml",
		defaults:  map[string]any{"dns01RecursiveNameservers": "10.43.0.10:53"},
	},
	"cloudnative-pg": {
		version:   "0.29.0",
		namespace: "cnpg-system",
		module:    "github.com/cloudnative-pg/cloudnative-pg",
		manifests: "releases/cnpg-1.30.0.yaml",
	},
	"fluent-bit": {version: "0.58.1", namespace: "log-collector"},
	"grafana":    {version: "12.11.1", namespace: "grafana"},
	"k8up": {
		version:   "4.9.0",
		namespace: "k8up",
		module:    "github.com/k8up-io/k8up/v2",
		manifests: "config/crd/apiextensions.k8s.io/v1/k8up.io_*.yaml",
	},
}

const (
	helmAPI = "/apis/helm.toolkit.fluxcd.io/v2"
	// kustomize reads this, and leaves it out.
	valuesObject = `---
apiVersion: lab.test/v1
kind: Values
metadata: {name: values, annotations: {config.kubernetes.io/local-config: "true"}}
values: %s
`
)

type helmRelease struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Chart struct {
			Spec struct{ Chart, Version string }
		}
		Values map[string]any
	}
	Status releaseStatus
}

type releaseStatus struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
}

// An installer stands in for helm-controller. It uninstalls nothing, and uses only the values that a folder in
// manifests/ picks out.
type installer struct {
	*Lab
	// applied holds the generation of each release whose manifests have been applied.
	applied map[types.UID]int64
}

// installAll takes each release one step further. It waits for no pod, so that one release does not hold up the next.
func (in installer) installAll(ctx context.Context) error {
	releases, err := List[helmRelease](ctx, in.Lab, helmAPI+"/helmreleases")
	if refusedWith(err, http.StatusNotFound) {
		return nil // Flux is not installed yet
	}
	errs := []error{err}
	for _, release := range releases {
		if release.Status.ObservedGeneration != release.Metadata.Generation {
			errs = append(errs, in.install(ctx, release))
		}
	}
	return errors.Join(errs...)
}

func (in installer) install(ctx context.Context, release helmRelease) error {
	wanted, namespace := release.Spec.Chart.Spec, release.Metadata.Namespace
	c := charts[wanted.Chart]
	if c.version != wanted.Version || c.namespace != namespace {
		return in.report(ctx, release, metav1.ConditionFalse, "InstallFailed",
			fmt.Sprintf("the lab has no stand-in for chart %s %s in %s", wanted.Chart, wanted.Version, namespace))
	}
	if in.applied[release.Metadata.UID] != release.Metadata.Generation {
		if err := in.applyChart(ctx, c, release); err != nil {
			return fmt.Errorf("apply %s: %w", wanted.Chart, err)
		}
		in.applied[release.Metadata.UID] = release.Metadata.Generation
	}
	unavailable, err := in.unavailableDeployment(ctx, namespace)
	if unavailable != "" || err != nil {
		return err
	}
	return in.report(ctx, release, metav1.ConditionTrue, "InstallSucceeded", "installed by the lab, without the chart")
}

func (l *Lab) applyChart(ctx context.Context, c chart, release helmRelease) error {
	values := map[string]any{}
	maps.Copy(values, c.defaults)
	maps.Copy(values, release.Spec.Values)
	encoded, err := json.Marshal(values)
	if err != nil {
		return err
	}
	manifests := fmt.Sprintf(valuesObject, encoded)
	if c.module != "" {
		upstream, err := moduleManifests(ctx, c.module, c.manifests)
		if err != nil {
			return err
		}
		manifests = upstream + manifests
	}
	return l.applyAdapted(ctx, release.Spec.Chart.Spec.Chart, manifests)
}

func (l *Lab) report(ctx context.Context, r helmRelease, ready metav1.ConditionStatus, reason, message string) error {
	patch := struct {
		Status releaseStatus `json:"status"`
	}{releaseStatus{ObservedGeneration: r.Metadata.Generation, Conditions: []metav1.Condition{{
		Type: "Ready", Status: ready, Reason: reason, Message: message,
		ObservedGeneration: r.Metadata.Generation, LastTransitionTime: metav1.Now(),
	}}}}
	_, err := l.request(ctx, http.MethodPatch, objectPath(helmAPI, "helmreleases", r.Metadata)+"/status", patch)
	return err
}
