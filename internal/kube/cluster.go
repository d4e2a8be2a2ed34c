package kube

import (
	"slices"

	"github.com/croft/croft/internal/plan"
)

// MaxData is the most that Kubernetes keeps in a ConfigMap or a Secret.
const MaxData = 1 << 20

// AgentToken lets a machine join the cluster as an agent, and no more than that.
var AgentToken = plan.Secret{
	Name: "k3s/agent-token", Recipe: plan.Token,
	Fixed: "k3s keeps the first one in its datastore, and with another the server fails at its second restart",
}

// BorrowedNamespace reports whether a namespace is Kubernetes' or Flux's own, and so not croft's to make or to fence.
func BorrowedNamespace(namespace string) bool {
	borrowed := []string{"default", FluxNamespace, "kube-system", "kube-public", "kube-node-lease"}
	return slices.Contains(borrowed, namespace)
}

// ReservedName reports whether a cluster has a namespace or a stage of that name whatever its components are.
func ReservedName(name string) bool {
	stages := []string{NamespacesStage, SubstitutionsStage, PoliciesStage}
	return BorrowedNamespace(name) || slices.Contains(stages, name)
}

// Textfiles is the folder on each node in which its own timers leave metrics, for node-exporter to serve.
const Textfiles = "/var/lib/croft/textfiles"
