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
	Most                   // it lacks some of that, but repeats what no change would need to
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

const (
	podLabels    = "spec.template.metadata.labels "
	podImage     = "spec.template.spec.containers.*.image"
	cronJobTasks = "spec.jobTemplate.spec.template.spec.containers"
)

var workloadBodies = []string{
	"spec.selector " + podLabels + "spec.template.spec.containers", "spec.selector " + podImage, podLabels + podImage,
}

// bodies lists for a kind the sets of fields, any one of which is most of a definition.
var bodies = map[string][]string{
	"Deployment.apps":       workloadBodies,
	"StatefulSet.apps":      workloadBodies,
	"DaemonSet.apps":        workloadBodies,
	"ReplicaSet.apps":       workloadBodies,
	"Job.batch":             {"spec.template.spec.restartPolicy"},
	"CronJob.batch":         {"spec.schedule " + cronJobTasks},
	"Service":               {"spec.selector spec.type"},
	"PersistentVolumeClaim": {"spec.accessModes"},
	"PersistentVolume":      {"spec.accessModes"},

	"HorizontalPodAutoscaler.autoscaling": {"spec.scaleTargetRef"},
}

// ExtentOf judges an object by its shape.
func ExtentOf(o *fluxbuild.Object) Extent {
	all := strings.Fields(marks[o.Type])
	absent := absentFrom(o, all)
	containers := slices.Concat(
		o.Select("spec.template.spec.containers.*"), o.Select("spec.jobTemplate.spec.template.spec.containers.*"))
	lacksImage := slices.ContainsFunc(containers, func(v fluxbuild.Value) bool { return isEmpty(v.Get("image")) })
	lacksPod := len(containers) == 0 && (o.Group == "apps" || o.Group == "batch")
	switch {
	case len(absent) > 0 && len(absent) == len(all):
		return Sparse
	case len(absent) == 0 && !lacksImage && !lacksPod && o.Type != "Secret":
		return Whole
	}
	for _, body := range bodies[o.Type] {
		if len(absentFrom(o, strings.Fields(body))) == 0 {
			return Most
		}
	}
	return Fragment
}

func absentFrom(o *fluxbuild.Object, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return len(o.Select(path)) > 0 })
}
