// Package k8up has the backup operator in a cluster make a snapshot on demand.
package k8up

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/cluster/kubeapi"
)

// JobLabel is on the pods of K8up's jobs.
const JobLabel = "k8upjob"

const apiVersion = "k8up.io/v1"

type schedule struct {
	Spec struct{ Backup map[string]json.RawMessage }
}

type backup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   map[string]json.RawMessage `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status"`
}

// BackUp has K8up do now what a Schedule does each night, with some tags, and waits for the result.
func BackUp(ctx context.Context, api *kubeapi.Client, namespace, scheduleName string, tags []string) error {
	objects := "/apis/" + apiVersion + "/namespaces/" + namespace
	nightly, err := kubeapi.Get[schedule](ctx, api, objects+"/schedules/"+scheduleName)
	if err != nil {
		return err
	}
	if nightly == nil {
		return errors.New("it has no Schedule yet; render, push, and see croft status")
	}
	now := &backup{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: "Backup"},
		ObjectMeta: metav1.ObjectMeta{GenerateName: "now-"},
		Spec:       nightly.Spec.Backup,
	}
	delete(now.Spec, "schedule")
	now.Spec["tags"], _ = json.Marshal(tags) // strings always encode
	if err := api.Send(ctx, http.MethodPost, objects+"/backups", now, now); err != nil {
		return err
	}
	at := objects + "/backups/" + now.Name
	// This may have to wait for a prune or a check, however long that takes.
	return wait.PollUntilContextCancel(ctx, 250*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		if err := api.Send(ctx, http.MethodGet, at, nil, now); err != nil {
			return false, err
		}
		completed := meta.FindStatusCondition(now.Status.Conditions, "Completed")
		if completed != nil && completed.Reason == "Succeeded" {
			return true, nil
		}
		if cause := jobFailure(ctx, api, namespace, now.Name); cause != "" {
			// It would go on trying for minutes, and hold up the others.
			return false, errors.Join(errors.New(cause), api.Send(ctx, http.MethodDelete, at, nil, nil))
		}
		if completed != nil && completed.Reason == "Failed" {
			return false, errors.New(completed.Message)
		}
		return false, nil
	})
}

// jobFailure says why a pod of a Backup has failed, or returns "".
func jobFailure(ctx context.Context, api *kubeapi.Client, namespace, backupName string) string {
	jobs := kubeapi.Pods(namespace) + "?labelSelector=" + JobLabel
	pods, _ := kubeapi.List[corev1.Pod](ctx, api, jobs) // the next look reports a failure
	cannotStart := []string{"ImagePullBackOff", "CreateContainerConfigError"}
	for _, pod := range pods {
		if !strings.HasPrefix(pod.Name, "backup-"+backupName+"-") {
			continue
		}
		for _, status := range pod.Status.ContainerStatuses {
			if waiting := status.State.Waiting; waiting != nil && slices.Contains(cannotStart, waiting.Reason) {
				return "its job cannot start: " + waiting.Message
			}
			if status.LastTerminationState.Terminated != nil {
				container := kubeapi.Container{Namespace: pod.Namespace, Pod: pod.Name, Name: status.Name}
				return "its job failed, and ended with:" + lastErrors(ctx, api, container)
			}
		}
	}
	return ""
}

// lastErrors returns the errors at the end of a container's previous run, each on a new and indented line.
func lastErrors(ctx context.Context, api *kubeapi.Client, container kubeapi.Container) string {
	var lines strings.Builder
	query := url.Values{"previous": {"true"}, "tailLines": {"25"}}
	_ = api.ReadLog(ctx, container, query, func(_ time.Time, text string) error { // the failure stands without them
		// K8up logs what the dump's command says on standard error as mere information.
		if strings.Contains(text, "ERROR") || strings.Contains(text, ".stderr") {
			fmt.Fprintf(&lines, "\n  %.300s", text)
		}
		return nil
	})
	return lines.String()
}
