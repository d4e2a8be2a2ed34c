package cluster

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/cluster/infisical"
	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
)

const (
	inFlux             = "/namespaces/" + kube.FluxNamespace
	sourcesPath        = "/apis/source.toolkit.fluxcd.io/v1" + inFlux + "/gitrepositories"
	kustomizationsPath = "/apis/kustomize.toolkit.fluxcd.io/v1" + inFlux + "/kustomizations"
	markersPath        = "/api/v1/configmaps?fieldSelector=metadata.name=" + kube.ProvisionedMarker
)

// A fluxObject is what croft reads of a Kustomization, a GitRepository or a HelmRelease.
type fluxObject struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		URL       string
		Suspend   bool
		SourceRef struct{ Name string }
		DependsOn []struct{ Name string }
	}
	Status struct {
		ObservedGeneration  int64
		LastAppliedRevision string
		Artifact            struct{ Revision string }
		Conditions          []metav1.Condition
	}
}

// ready returns the Ready condition, which is Unknown until the controller has seen the object as it is now.
func (o *fluxObject) ready() metav1.Condition {
	c := meta.FindStatusCondition(o.Status.Conditions, "Ready")
	isObserved := o.Status.ObservedGeneration == o.Generation
	if c != nil && (c.Status != metav1.ConditionTrue || isObserved) {
		return *c
	}
	return metav1.Condition{Status: metav1.ConditionUnknown}
}

// commitOf returns the commit in a revision such as main@sha1:0123abc.
func commitOf(revision string) string {
	return revision[strings.LastIndex(revision, ":")+1:]
}

// A snapshot is the state of a cluster at about one moment.
type snapshot struct {
	nodes                             []corev1.Node
	pods                              []corev1.Pod
	claims                            []corev1.PersistentVolumeClaim
	failedMounts                      []corev1.Event
	markers                           []corev1.ConfigMap
	deployments                       []appsv1.Deployment
	kustomizations, sources, releases []fluxObject
	infisical                         infisical.State
}

func (c *Client) snapshot(ctx context.Context) (*snapshot, error) {
	s := &snapshot{}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(kubeapi.ListInto(ctx, c.api, &s.nodes, "/api/v1/nodes"))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.pods, "/api/v1/pods"))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.claims, "/api/v1/persistentvolumeclaims"))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.failedMounts, failedMountsPath))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.markers, markersPath))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.deployments, "/apis/apps/v1/deployments"))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.kustomizations, kustomizationsPath))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.sources, sourcesPath))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.releases, "/apis/helm.toolkit.fluxcd.io/v2/helmreleases"))
	group.Go(func() (err error) {
		s.infisical, err = infisical.Read(ctx, c.api)
		return err
	})
	return s, group.Wait()
}

func named(objects []fluxObject, name string) *fluxObject {
	for i := range objects {
		if objects[i].Name == name {
			return &objects[i]
		}
	}
	return nil
}

// commit returns the commit that Flux has fetched from the platform's repository, or "".
func (s *snapshot) commit() string {
	if source := named(s.sources, kube.FluxSource); source != nil {
		return commitOf(source.Status.Artifact.Revision)
	}
	return ""
}
