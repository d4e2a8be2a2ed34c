//go:build full

package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A chart is one that the lab can install without Helm: from a module's manifests, as the folder of the same name in
// manifests/ adapts them. With no module, that folder has only a placeholder for the program.
type chart struct {
	version, namespace string
	module, manifests  string
}

var charts = map[string]chart{
	"cert-manager":   {"v1.21.1", "cert-manager", "github.com/cert-manager/cert-manager", "deploy/crds/*.yaml"},
	"cloudnative-pg": {"0.29.0", "cnpg-system", "github.com/cloudnative-pg/cloudnative-pg", "releases/cnpg-1.30.2.yaml"},
	"fluent-bit":     {version: "0.58.1", namespace: "log-collector"},
	"grafana":        {version: "12.11.1", namespace: "grafana"},
	"k8up":           {"4.9.0", "k8up", "github.com/k8up-io/k8up/v2", "config/crd/apiextensions.k8s.io/v1/k8up.io_*.yaml"},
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
		Values json.RawMessage
	}
	Status releaseStatus
}

type releaseStatus struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
}

// installReleases stands in for helm-controller. It uninstalls nothing, and uses only the values that a folder in
// manifests/ picks out.
func (l *Lab) installReleases(ctx context.Context) error {
	releases, err := List[helmRelease](ctx, l, helmAPI+"/helmreleases")
	if refusal, ok := errors.AsType[refusalError](err); ok && refusal.status == http.StatusNotFound {
		return nil // Flux is not installed yet
	}
	errs := []error{err}
	for _, release := range releases {
		if release.Status.ObservedGeneration != release.Metadata.Generation {
			errs = append(errs, l.installRelease(ctx, release))
		}
	}
	return errors.Join(errs...)
}

func (l *Lab) installRelease(ctx context.Context, release helmRelease) error {
	wanted, namespace := release.Spec.Chart.Spec, release.Metadata.Namespace
	c := charts[wanted.Chart]
	if c.version != wanted.Version || c.namespace != namespace {
		return l.report(ctx, release, metav1.ConditionFalse, "InstallFailed",
			fmt.Sprintf("the lab has no stand-in for chart %s %s in %s", wanted.Chart, wanted.Version, namespace))
	}
	var upstream string
	if c.module != "" {
		var err error
		if upstream, err = moduleManifests(ctx, c.module, c.manifests); err != nil {
			return err
		}
	}
	upstream += fmt.Sprintf(valuesObject, release.Spec.Values)
	if err := l.applyAdapted(ctx, wanted.Chart, upstream); err != nil {
		return err
	}
	if err := l.awaitDeployments(ctx, namespace); err != nil {
		return err
	}
	return l.report(ctx, release, metav1.ConditionTrue, "InstallSucceeded", "installed by the lab, without the chart")
}

func (l *Lab) report(ctx context.Context, r helmRelease, ready metav1.ConditionStatus, reason, message string) error {
	patch := struct {
		Status releaseStatus `json:"status"`
	}{releaseStatus{ObservedGeneration: r.Metadata.Generation, Conditions: []metav1.Condition{{
		Type: "Ready", Status: ready, Reason: reason, Message: message,
		ObservedGeneration: r.Metadata.Generation, LastTransitionTime: metav1.Now(),
	}}}}
	path := fmt.Sprintf("%s/namespaces/%s/helmreleases/%s/status", helmAPI, r.Metadata.Namespace, r.Metadata.Name)
	_, err := l.request(ctx, http.MethodPatch, path, patch)
	return err
}
