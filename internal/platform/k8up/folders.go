package k8up

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// hostClaimLabel holds the name of a folder's claim. A claim for an earlier path may linger, and no job could mount it.
const hostClaimLabel = "croft/host-claim"

// isOutside reports whether a volume is a folder of a node or an export, which has no claim that K8up could find.
func isOutside(volume plan.Volume) bool { return volume.Host != "" || volume.NFS != "" }

// outsideClaim returns a claim on such a volume, since K8up backs up nothing else. Only its jobs mount the claim.
func outsideClaim(c *plan.Component, volume plan.Volume) []plan.Object {
	persistentVolume, claim := kube.FolderClaim(c, volume)
	claim.Labels[hostClaimLabel] = claim.Name
	if volume.NFS != "" {
		// The server may admit only this node, and no other need have an NFS client.
		claim.Annotations = map[string]string{"k8up.io/hostname": c.Node}
	}
	return []plan.Object{persistentVolume, claim}
}

// checkFolderNamespace refuses a shared folder whose jobs cannot have their namespace.
func checkFolderNamespace(g *plan.Graph, owner *plan.Component) error {
	folder := owner.Volumes[0].Name
	if excess := len(owner.Namespace) - validation.DNS1123LabelMaxLength; excess > 0 {
		return fmt.Errorf("the folder %s has too long a name to be backed up; shorten it to %d characters",
			folder, len(folder)-excess)
	}
	if g.Component(owner.Namespace) != nil {
		return fmt.Errorf("the backups of the folder %s need the namespace %s, which is that app's; rename the folder",
			folder, owner.Namespace)
	}
	return nil
}
