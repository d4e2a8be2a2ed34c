package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// heldKey is the annotation in which an object keeps, as JSON, what its field was before a restore changed it. So any
// croft can put it back, and what the user had suspended stays so.
const heldKey = "croft/before-restore"

// A brake is the field that stops one kind of object.
type brake struct {
	api, resource, field, stopped string
}

// brakes has Flux's kinds first, since they would start the others again.
var brakes = []brake{
	{"kustomize.toolkit.fluxcd.io/v1", "kustomizations", "suspend", "true"},
	{"helm.toolkit.fluxcd.io/v2", "helmreleases", "suspend", "true"},
	{"batch/v1", "cronjobs", "suspend", "true"},
	{"apps/v1", "deployments", "replicas", "0"},
	{"apps/v1", "statefulsets", "replicas", "0"},
}

type braked struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec map[string]json.RawMessage `json:"spec"`
}

// set changes the field and the annotation together. A nil before removes the annotation.
func (k *Keeper) set(ctx context.Context, b brake, o braked, value string, before *string) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec map[string]json.RawMessage `json:"spec"`
	}
	patch.Metadata.Annotations, patch.Spec = map[string]*string{heldKey: before}, map[string]json.RawMessage{b.field: json.RawMessage(value)}
	return k.client.send(ctx, http.MethodPatch, fmt.Sprintf("/apis/%s/namespaces/%s/%s/%s?fieldManager=croft", b.api, o.Namespace, b.resource, o.Name), patch, nil)
}

// Hold stops the components' pods, but for a DaemonSet's, and keeps Flux from starting them.
func (k *Keeper) Hold(ctx context.Context, components []*plan.Component) error {
	concerns := func(o metav1.ObjectMeta) bool {
		return slices.ContainsFunc(components, func(c *plan.Component) bool {
			owner, _, _ := strings.Cut(o.Name, ".")
			return o.Namespace == c.Namespace || o.Namespace == kube.FluxNamespace && owner == c.Name
		})
	}
	// A reconciliation that had begun may undo this, so it is done until it holds.
	for deadline := time.Now().Add(5 * time.Minute); ; {
		running := ""
		for _, b := range brakes {
			objects, err := list[braked](ctx, k.client, "/apis/"+b.api+"/"+b.resource)
			for _, o := range objects {
				if now := cmp.Or(string(o.Spec[b.field]), "null"); err == nil && concerns(o.ObjectMeta) && now != b.stopped {
					running, err = o.Name, k.set(ctx, b, o, b.stopped, new(cmp.Or(o.Annotations[heldKey], now)))
				}
			}
			if err != nil {
				return err
			}
		}
		pods, err := list[corev1.Pod](ctx, k.client, "/api/v1/pods?labelSelector=!"+k8upJobLabel+"&fieldSelector=status.phase!=Succeeded,status.phase!=Failed")
		for _, pod := range pods {
			if owner := metav1.GetControllerOf(&pod); concerns(pod.ObjectMeta) && (owner == nil || owner.Kind != "DaemonSet") {
				running = pod.Name
			}
		}
		if err != nil || running == "" {
			return err
		}
		if time.Now().After(deadline) || !pause(ctx, 250*time.Millisecond) {
			return fmt.Errorf("%s does not stop", running)
		}
	}
}

// Release puts back all that any Hold has changed.
func (k *Keeper) Release(ctx context.Context) (failure error) {
	for _, b := range slices.Backward(brakes) {
		objects, err := list[braked](ctx, k.client, "/apis/"+b.api+"/"+b.resource)
		for _, o := range objects {
			if before := o.Annotations[heldKey]; before != "" {
				err = errors.Join(err, k.set(ctx, b, o, before, nil))
			}
		}
		failure = errors.Join(failure, err)
	}
	return failure
}
