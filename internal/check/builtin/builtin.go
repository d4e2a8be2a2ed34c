// Package builtin says what the API server's own code demands beyond a schema: of every object's metadata, and of the
// common kinds of Kubernetes. It follows upstream's validation of a new object, after defaulting. Where recent versions
// differ, it refuses only what all of them do.
//
// Types are package schema's concern. Here a value of the wrong type is passed over, as is an unknown one, and an empty
// string is mostly the same as none.
package builtin

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Violation is a reason for the API server to refuse an object.
type Violation struct {
	Cause Cause
	At    fluxbuild.Value
	// Message completes a sentence that starts with the value's path, and quotes nothing from a Secret. Fix is a
	// sentence.
	Message, Fix string
	// Lacks is where the object falls short, if the cause is [Absent].
	Lacks fluxbuild.Value
	// OfKey is set if the value's key is refused, and not the value.
	OfKey bool
}

// A Cause sorts violations by when they hold.
type Cause int

const (
	// Present is for what the object says, which is wrong however it is applied.
	Present Cause = iota
	// Absent is for what it leaves out, which an object that exists already may have.
	Absent
	// RepeatedKey is for two items of a list that only a server-side apply needs to tell apart.
	RepeatedKey
)

// kinds holds the check of each kind, by Kind.group and version.
var kinds = map[string]func(*checker, fluxbuild.Value){
	"Pod/v1":              (*checker).pod,
	"Deployment.apps/v1":  (*checker).deployment,
	"StatefulSet.apps/v1": (*checker).statefulSet,
	"DaemonSet.apps/v1":   (*checker).daemonSet,
	"ReplicaSet.apps/v1":  (*checker).replicaSet,
	"Job.batch/v1":        (*checker).job,
	"CronJob.batch/v1":    (*checker).cronJob,

	"HorizontalPodAutoscaler.autoscaling/v1": (*checker).autoscaler,
	"HorizontalPodAutoscaler.autoscaling/v2": (*checker).autoscaler,
	"PodDisruptionBudget.policy/v1":          (*checker).disruptionBudget,

	"Service/v1":                         (*checker).service,
	"Ingress.networking.k8s.io/v1":       (*checker).ingress,
	"NetworkPolicy.networking.k8s.io/v1": (*checker).networkPolicy,

	"ConfigMap/v1":                   (*checker).configMap,
	"Secret/v1":                      (*checker).secret,
	"PersistentVolume/v1":            (*checker).persistentVolume,
	"PersistentVolumeClaim/v1":       (*checker).claim,
	"StorageClass.storage.k8s.io/v1": (*checker).storageClass,

	"Namespace/v1":                            (*checker).namespace,
	"ServiceAccount/v1":                       (*checker).serviceAccount,
	"Role." + rbacGroup + "/v1":               (*checker).role,
	"ClusterRole." + rbacGroup + "/v1":        (*checker).role,
	"RoleBinding." + rbacGroup + "/v1":        (*checker).binding,
	"ClusterRoleBinding." + rbacGroup + "/v1": (*checker).binding,
}

// Validate checks an object as one that does not exist yet.
func Validate(o *fluxbuild.Object) []Violation {
	var c checker
	c.metadata(o)
	if check := kinds[o.Type+"/"+o.Version]; check != nil {
		check(&c, o.Get())
	}
	if len(c.found) == 0 {
		return nil
	}
	// What seems absent may be inside an unknown.
	unknowns := unknownsIn(o.Get())
	return slices.DeleteFunc(c.found, func(v Violation) bool {
		return v.Cause == Absent && slices.ContainsFunc(unknowns, func(unknown fluxbuild.Value) bool {
			return Within(v.Lacks, unknown)
		})
	})
}

// unknownsIn returns the unknown strings in a value, and the maps that have an unknown key.
func unknownsIn(v fluxbuild.Value) []fluxbuild.Value {
	if v.Known() {
		return nil
	}
	if isUnknown(v) || !fluxbuild.Known(strings.Join(v.Keys(), "")) {
		return []fluxbuild.Value{v}
	}
	var found []fluxbuild.Value
	for _, child := range v.Select("*") {
		found = append(found, unknownsIn(child)...)
	}
	return found
}

// Within reports whether a value is another of the same object, or a part of it.
func Within(v, outer fluxbuild.Value) bool {
	rest, found := strings.CutPrefix(v.Path(), outer.Path())
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[' || outer.Path() == "")
}
