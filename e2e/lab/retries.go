//go:build full

package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SkipRetryDelays has Flux, CloudNativePG and K8up look at an object again as soon as there is a reason to, until
// Close. Each would otherwise do the same thing when a timer runs out.
func (l *Lab) SkipRetryDelays() {
	l.repeat("wake Kustomizations", l.wakeKustomizations)
	l.repeat("wake databases", l.wakeDatabases)
	l.repeat("wake K8up", l.wakeK8up)
}

// wakeK8up makes K8up notice that a job has ended. It ignores a change to a Job's status, and looks again only 30 s
// after it has started a backup. It does follow a change to the spec, so the Job gets a lifetime longer than any lab's.
func (l *Lab) wakeK8up(ctx context.Context) error {
	jobs, err := List[batchv1.Job](ctx, l, "/apis/batch/v1/jobs?labelSelector=k8upjob")
	errs := []error{err}
	for _, job := range jobs {
		if !hasEnded(job) || job.Spec.TTLSecondsAfterFinished != nil {
			continue
		}
		var patch struct {
			Spec struct {
				Lifetime int `json:"ttlSecondsAfterFinished"`
			} `json:"spec"`
		}
		patch.Spec.Lifetime = int((24 * time.Hour).Seconds())
		errs = append(errs, l.wake(ctx, objectPath("/apis/batch/v1", "jobs", job.ObjectMeta), patch))
	}
	return errors.Join(errs...)
}

func hasEnded(job batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		final := c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed
		return final && c.Status == corev1.ConditionTrue
	})
}

// wakeDatabases makes CloudNativePG try again what it has failed to apply. It may try a Database before its role
// exists, or a role before its Secret does, and then waits 30 s.
func (l *Lab) wakeDatabases(ctx context.Context) error {
	const api = "/apis/postgresql.cnpg.io/v1"
	type object struct {
		Metadata metav1.ObjectMeta
		Status   struct{ Applied *bool }
	}
	var errs []error
	for _, resource := range []string{"databaseroles", "databases"} {
		objects, err := List[object](ctx, l, api+"/"+resource)
		if refusedWith(err, http.StatusNotFound) {
			return nil // the operator is not installed yet
		}
		errs = append(errs, err)
		for _, o := range objects {
			if o.Status.Applied != nil && !*o.Status.Applied {
				errs = append(errs, l.stamp(ctx, objectPath(api, resource, o.Metadata), o.Metadata, "lab.test/woken"))
			}
		}
	}
	return errors.Join(errs...)
}

const kustomizeAPI = "/apis/kustomize.toolkit.fluxcd.io/v1"

type kustomization struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		SourceRef struct{ Name string }
		DependsOn []struct{ Name string }
		Suspend   bool
	}
	Status struct {
		LastAppliedRevision string
		Conditions          []metav1.Condition
	}
}

func (k kustomization) readyAt(revision string) bool {
	return meta.IsStatusConditionTrue(k.Status.Conditions, "Ready") && k.Status.LastAppliedRevision == revision
}

func (k kustomization) waitsForDependencies() bool {
	ready := meta.FindStatusCondition(k.Status.Conditions, "Ready")
	return ready != nil && ready.Reason == "DependencyNotReady" && !k.Spec.Suspend
}

// A rollout is the state of every Kustomization, all of which are in one namespace.
type rollout struct {
	kustomizations map[string]kustomization
	// revisions holds, by the name of each source, the revision at which a Kustomization last became ready.
	revisions map[string]string
}

// record notes a Kustomization's new state, and returns those that were waiting only for it.
func (r rollout) record(changed kustomization) (unblocked []kustomization) {
	name, revision := changed.Metadata.Name, changed.Status.LastAppliedRevision
	becameReady := changed.readyAt(revision) && !r.kustomizations[name].readyAt(revision)
	r.kustomizations[name] = changed
	if !becameReady {
		return nil
	}
	r.revisions[changed.Spec.SourceRef.Name] = revision
	for _, k := range r.kustomizations {
		needsChanged := slices.Contains(k.Spec.DependsOn, struct{ Name string }{name})
		if needsChanged && k.waitsForDependencies() && r.dependenciesReady(k) {
			unblocked = append(unblocked, k)
		}
	}
	return unblocked
}

func (r rollout) dependenciesReady(k kustomization) bool {
	for _, reference := range k.Spec.DependsOn {
		dependency := r.kustomizations[reference.Name]
		if !dependency.readyAt(r.revisions[dependency.Spec.SourceRef.Name]) {
			return false
		}
	}
	return true
}

// wakeKustomizations does as `flux reconcile` would, for each one whose last dependency has just become ready. Flux
// looks at a dependency only every few seconds, and each commit passes through a chain of about eight.
func (l *Lab) wakeKustomizations(ctx context.Context) error {
	state := rollout{kustomizations: map[string]kustomization{}, revisions: map[string]string{}}
	err := watch(ctx, l, kustomizeAPI+"/kustomizations", func(changed kustomization, deleted bool) error {
		if deleted {
			delete(state.kustomizations, changed.Metadata.Name)
			return nil
		}
		var errs []error
		for _, k := range state.record(changed) {
			path := objectPath(kustomizeAPI, "kustomizations", k.Metadata)
			errs = append(errs, l.stamp(ctx, path, k.Metadata, "reconcile.fluxcd.io/requestedAt"))
		}
		return errors.Join(errs...)
	})
	if refusedWith(err, http.StatusNotFound) {
		return nil // Flux is not installed yet
	}
	return err
}

// stamp sets an annotation to the time, unless the object has changed since it was read.
func (l *Lab) stamp(ctx context.Context, path string, read metav1.ObjectMeta, annotation string) error {
	return l.wake(ctx, path, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: read.ResourceVersion,
		Annotations:     map[string]string{annotation: time.Now().Format(time.RFC3339Nano)},
	}})
}

// wake patches an object for its controller to see. One that has changed or gone meanwhile needs no waking.
func (l *Lab) wake(ctx context.Context, path string, patch any) error {
	_, err := l.request(ctx, http.MethodPatch, path, patch)
	if refusedWith(err, http.StatusConflict) || refusedWith(err, http.StatusNotFound) {
		return nil
	}
	return err
}

func objectPath(api, resource string, object metav1.ObjectMeta) string {
	return fmt.Sprintf("%s/namespaces/%s/%s/%s", api, object.Namespace, resource, object.Name)
}
