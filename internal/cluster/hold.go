package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/cluster/k8up"
	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// heldKey is the annotation in which an object keeps, as JSON, what its field was before a restore changed it. So any
// croft can put it back, and what the user had suspended stays so.
const heldKey = "croft/before-restore"

// A stopField is the field of spec that stops one kind of object, and the JSON value at which it does.
type stopField struct {
	apiVersion, resource string
	name, stopped        string
}

func (f stopField) keepsRunning() bool { return f.name == "replicas" }

// stopFields has Flux's kinds first, since they would start the others again.
var stopFields = []stopField{
	{"kustomize.toolkit.fluxcd.io/v1", "kustomizations", "suspend", "true"},
	{"helm.toolkit.fluxcd.io/v2", "helmreleases", "suspend", "true"},
	{"batch/v1", "cronjobs", "suspend", "true"},
	{"apps/v1", "deployments", "replicas", "0"},
	{"apps/v1", "statefulsets", "replicas", "0"},
}

// A stoppable is an object of a kind that has a [stopField].
type stoppable struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec map[string]json.RawMessage `json:"spec"`
}

func (b *BackupTarget) stoppables(ctx context.Context, field stopField) ([]stoppable, error) {
	return kubeapi.List[stoppable](ctx, b.api, "/apis/"+field.apiVersion+"/"+field.resource)
}

// set changes the field and the annotation together. A nil before removes the annotation.
func (b *BackupTarget) set(ctx context.Context, field stopField, o stoppable, value string, before *string) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec map[string]json.RawMessage `json:"spec"`
	}
	patch.Metadata.Annotations = map[string]*string{heldKey: before}
	patch.Spec = map[string]json.RawMessage{field.name: json.RawMessage(value)}
	at := fmt.Sprintf("/apis/%s/namespaces/%s/%s/%s", field.apiVersion, o.Namespace, field.resource, o.Name)
	return b.api.Send(ctx, http.MethodPatch, at+"?fieldManager=croft", patch, nil)
}

// A choice says whether it concerns an object. keepsRunning tells a Deployment, a StatefulSet and their pods from
// Flux's objects and from jobs.
type choice func(o metav1.ObjectMeta, keepsRunning bool) bool

// isStoppedBy reports whether a hold concerns an object. With an app's own container, all that keeps running in its
// namespace is spared, since a patch may have added something that it needs.
func isStoppedBy(hold plan.Hold, o metav1.ObjectMeta, keepsRunning bool) bool {
	c := hold.Component
	isSpared := keepsRunning && slices.ContainsFunc(hold.Except, func(workload string) bool {
		return workload == "" || o.Labels[kube.NameLabel] == kube.ObjectName(c, workload)
	})
	isItsStage := o.Namespace == kube.FluxNamespace && owner(o.Name) == c.Name
	return o.Namespace == c.Namespace && !isSpared || isItsStage
}

// Hold stops the pods of the workloads, but for a DaemonSet's, and keeps Flux from starting them. Once they have gone,
// it starts whatever else was held.
func (b *BackupTarget) Hold(ctx context.Context, holds []plan.Hold) error {
	isTheirs := func(o metav1.ObjectMeta, keepsRunning bool) bool {
		return slices.ContainsFunc(holds, func(hold plan.Hold) bool { return isStoppedBy(hold, o, keepsRunning) })
	}
	// A reconciliation that had begun may undo this, so it is done until it holds.
	var running string
	allStopped := func(context.Context) (bool, error) {
		// The requests are not under the poll's deadline, so that its passing is reported as what still runs.
		object, err := b.stopObjects(ctx, isTheirs)
		if err != nil {
			return false, err
		}
		// A suspended CronJob lets its run go on, which would work on data that is about to be replaced.
		if err := b.endRuns(ctx, isTheirs); err != nil {
			return false, err
		}
		pod, err := b.runningPod(ctx, isTheirs)
		if err != nil {
			return false, err
		}
		running = cmp.Or(pod, object)
		return running == "", nil
	}
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 5*time.Minute, true, allStopped)
	if wait.Interrupted(err) && running != "" {
		return fmt.Errorf("%s does not stop", running)
	} else if err != nil {
		return err
	}
	return b.putBack(ctx, func(o metav1.ObjectMeta, keepsRunning bool) bool { return !isTheirs(o, keepsRunning) })
}

// stopObjects stops the chosen objects. It returns the name of one that was not stopped yet, or "".
func (b *BackupTarget) stopObjects(ctx context.Context, chosen choice) (string, error) {
	var changed string
	for _, field := range stopFields {
		objects, err := b.stoppables(ctx, field)
		if err != nil {
			return "", err
		}
		for _, o := range objects {
			now := cmp.Or(string(o.Spec[field.name]), "null")
			if !chosen(o.ObjectMeta, field.keepsRunning()) || now == field.stopped {
				continue
			}
			before := cmp.Or(o.Annotations[heldKey], now)
			if err := b.set(ctx, field, o, field.stopped, &before); err != nil {
				return "", err
			}
			changed = o.Name
		}
	}
	return changed, nil
}

// runningPod returns the name of a chosen pod that has yet to end, or "". A backup's and a DaemonSet's do not count.
func (b *BackupTarget) runningPod(ctx context.Context, chosen choice) (string, error) {
	const unfinished = "fieldSelector=status.phase!=Succeeded,status.phase!=Failed"
	pods, err := kubeapi.List[corev1.Pod](ctx, b.api, "/api/v1/pods?labelSelector=!"+k8up.JobLabel+"&"+unfinished)
	for _, pod := range pods {
		controller := metav1.GetControllerOf(&pod)
		onEveryNode := controller != nil && controller.Kind == "DaemonSet"
		isJobs := controller != nil && controller.Kind == "Job"
		if chosen(pod.ObjectMeta, !isJobs) && !onEveryNode {
			return pod.Name, nil
		}
	}
	return "", err
}

// Release puts back all that any Hold has changed.
func (b *BackupTarget) Release(ctx context.Context) error {
	return b.putBack(ctx, func(metav1.ObjectMeta, bool) bool { return true })
}

func (b *BackupTarget) putBack(ctx context.Context, chosen choice) error {
	var failures []error
	for _, field := range slices.Backward(stopFields) {
		objects, err := b.stoppables(ctx, field)
		failures = append(failures, err)
		for _, o := range objects {
			if before := o.Annotations[heldKey]; before != "" && chosen(o.ObjectMeta, field.keepsRunning()) {
				failures = append(failures, b.set(ctx, field, o, before, nil))
			}
		}
	}
	return errors.Join(failures...)
}
