package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/plan"
)

// k8upJobLabel is on the pods of K8up's jobs.
const k8upJobLabel = "k8upjob"

type k8upBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   map[string]json.RawMessage `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status"`
}

// Snapshot has K8up do now what c's Schedule does each night.
func (k *Keeper) Snapshot(ctx context.Context, c *plan.Component) error {
	api := "/apis/k8up.io/v1/namespaces/" + c.Namespace
	schedule, err := get[struct {
		Spec struct{ Backup map[string]json.RawMessage }
	}](ctx, k.client, api+"/schedules/"+c.Name)
	if err == nil && schedule == nil {
		err = errors.New("it has no Schedule yet; render, push, and see croft status")
	}
	if err != nil {
		return err
	}
	backup := &k8upBackup{
		TypeMeta: metav1.TypeMeta{APIVersion: "k8up.io/v1", Kind: "Backup"}, ObjectMeta: metav1.ObjectMeta{GenerateName: "now-"}, Spec: schedule.Spec.Backup,
	}
	delete(backup.Spec, "schedule")
	if err := k.client.send(ctx, http.MethodPost, api+"/backups", backup, backup); err != nil {
		return err
	}
	at := api + "/backups/" + backup.Name
	// This may have to wait for a prune or a check, however long that takes.
	for pause(ctx, 250*time.Millisecond) {
		if err := k.client.send(ctx, http.MethodGet, at, nil, backup); err != nil {
			return err
		}
		completed := meta.FindStatusCondition(backup.Status.Conditions, "Completed")
		if completed != nil && completed.Reason == "Succeeded" {
			return nil
		}
		if cause := k.jobTrouble(ctx, c, backup.Name); cause != "" {
			// It would go on trying for minutes, and hold up the others.
			return errors.Join(errors.New(cause), k.client.send(ctx, http.MethodDelete, at, nil, nil))
		}
		if completed != nil && completed.Reason == "Failed" {
			return errors.New(completed.Message)
		}
	}
	return ctx.Err()
}

// jobTrouble says why a pod of a Backup has failed, or returns "".
func (k *Keeper) jobTrouble(ctx context.Context, c *plan.Component, backup string) string {
	pods, _ := list[corev1.Pod](ctx, k.client, podsOf(c.Namespace)+"?labelSelector="+k8upJobLabel) // the next look reports a failure
	for _, pod := range pods {
		if !strings.HasPrefix(pod.Name, "backup-"+backup+"-") {
			continue
		}
		for _, status := range pod.Status.ContainerStatuses {
			if waiting := status.State.Waiting; waiting != nil && (waiting.Reason == "ImagePullBackOff" || waiting.Reason == "CreateContainerConfigError") {
				return "its job cannot start: " + waiting.Message
			}
			if status.LastTerminationState.Terminated == nil {
				continue
			}
			cause := "its job failed, and ended with:"
			_ = k.client.read(ctx, stream{namespace: pod.Namespace, pod: pod.Name, container: status.Name}, // the failure stands without them
				url.Values{"previous": {"true"}, "tailLines": {"25"}}, func(line Line) error {
					// K8up logs what the dump's command says on standard error as mere information.
					if strings.Contains(line.Text, "ERROR") || strings.Contains(line.Text, ".stderr") {
						cause += fmt.Sprintf("\n  %.300s", line.Text)
					}
					return nil
				})
			return cause
		}
	}
	return ""
}
