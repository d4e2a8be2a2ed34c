package tree

import (
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// addNamespaces keeps every namespace for good. One that seems empty may hold a volume that an earlier render made.
func (r *renderer) addNamespaces() {
	s := r.ownStage(kube.NamespacesStage)
	for _, unit := range r.Plan.Units {
		if kube.BorrowedNamespace(unit.Namespace) {
			continue
		}
		mode := "enforce"
		if unit.Package != nil || len(unit.Patches) > 0 {
			// Its pods are the user's to define, and may need a device or the node's network.
			mode = "warn"
		}
		r.add(s, "", plan.Object{
			APIVersion: "v1", Kind: "Namespace", Name: unit.Namespace, Keep: true,
			Labels: map[string]string{"pod-security.kubernetes.io/" + mode: securityLevel(unit)},
		})
	}
	// These alone hold no data.
	for _, name := range r.folderNamespaces() {
		r.add(s, "", plan.Object{
			APIVersion: "v1", Kind: "Namespace", Name: name,
			Labels: map[string]string{"pod-security.kubernetes.io/enforce": "baseline"},
		})
	}
}

// folderNamespaces lists those of the jobs that back up shared folders. Snapshots are named, expired and watched by
// namespace, so each folder has its own.
func (r *renderer) folderNamespaces() (names []string) {
	for _, folder := range r.Plan.Site.Folders {
		if folder.Backup && r.Plan.Running(plan.BackupOperator) != nil {
			names = append(names, folder.Owner().Namespace)
		}
	}
	return names
}

func securityLevel(unit plan.Unit) string {
	switch {
	case unit.Privileged || unit.OnHost() || len(privileges(unit)) > 0:
		return "privileged"
	case restricted(unit):
		return "restricted"
	}
	return "baseline"
}

// restricted reports whether all of a unit's pods can do without root and its capabilities.
func restricted(unit plan.Unit) bool {
	if len(unit.Workloads) == 0 {
		return !unit.App
	}
	backedUpByRoot := len(unit.BackedUpVolumes()) > 0 && kube.BackupUser(unit.Component) == 0
	return !backedUpByRoot && !slices.ContainsFunc(unit.Workloads, func(w plan.Workload) bool {
		return mayBeRoot(podUser(unit, &w)) || len(fileCapabilities(&w)) > 0
	})
}
