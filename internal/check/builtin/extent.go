package builtin

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// An Extent says how much of an object is written. One that changes what exists already needs only a few fields.
type Extent int

// The extents.
const (
	Whole    Extent = iota // it has all that marks a definition of its kind
	Fragment               // it has some of that
	Sparse                 // it has none of that
)

const templateMarks = "spec.selector spec.template.metadata.labels"

// marks lists the fields that the definition of a kind has, and that a change to it seldom does.
var marks = map[string]string{
	"Deployment.apps":  templateMarks,
	"StatefulSet.apps": templateMarks,
	"DaemonSet.apps":   templateMarks,
	"ReplicaSet.apps":  templateMarks,
	"Pod":              "spec.containers",
	"Job.batch":        "spec.template",
	"CronJob.batch":    "spec.jobTemplate",

	"Service":                             "spec.ports spec.selector",
	"Ingress.networking.k8s.io":           "spec.rules",
	"HorizontalPodAutoscaler.autoscaling": "spec.scaleTargetRef spec.maxReplicas",
	"PersistentVolumeClaim":               "spec.accessModes spec.storageClassName",
	"PersistentVolume":                    "spec.accessModes spec.capacity",
	"StorageClass.storage.k8s.io":         "provisioner parameters",
	"RoleBinding." + rbacGroup:            "roleRef subjects",
	"ClusterRoleBinding." + rbacGroup:     "roleRef subjects",
	"Secret":                              "type",
}

// ExtentOf judges an object by its shape.
func ExtentOf(o *fluxbuild.Object) Extent {
	all := strings.Fields(marks[o.Type])
	absent := slices.DeleteFunc(slices.Clone(all), func(path string) bool { return len(o.Select(path)) > 0 })
	containers := slices.Concat(
		o.Select("spec.template.spec.containers.*"), o.Select("spec.jobTemplate.spec.template.spec.containers.*"))
	lacksImage := slices.ContainsFunc(containers, func(v fluxbuild.Value) bool { return isEmpty(v.Get("image")) })
	lacksPod := len(containers) == 0 && (o.Group == "apps" || o.Group == "batch")
	switch {
	case len(absent) > 0 && len(absent) == len(all):
		return Sparse
	case len(absent) > 0 || lacksImage || lacksPod || o.Type == "Secret":
		return Fragment
	}
	return Whole
}
