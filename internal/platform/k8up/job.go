package k8up

import (
	_ "embed"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
)

// The first two must hold no comma, at which K8up splits them, and nothing that the kubelet expands: no $( and no $$.
var (
	//go:embed variables.sh
	variablesScript string
	//go:embed job.sh
	jobScript string
	//go:embed restic.sh
	resticScript string
)

// jobCommand is the variable by which the operator starts each job with a script. It could not mount one, since it
// replaces the mounts that a PodConfig asks for.
func jobCommand(script string) corev1.EnvVar {
	return corev1.EnvVar{Name: "BACKUP_COMMAND_RESTIC", Value: "/bin/sh,-c," + script + ",k8up"}
}

// resticVariable brings a job the script that stands in for restic.
func resticVariable() corev1.EnvVar {
	fill := strings.NewReplacer("EXPIRY_GROUPS", backuplayout.ExpiryGroups, "PARTIAL_TAG", backuplayout.PartialTag)
	return literalVariable("CROFT_RESTIC", fill.Replace(resticScript))
}

// literalVariable keeps the kubelet from reading $(NAME) in the value.
func literalVariable(name, value string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, Value: string(plan.Literal(strings.ReplaceAll(value, "$", "$$")))}
}
