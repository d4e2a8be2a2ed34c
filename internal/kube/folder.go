package kube

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/plan"
)

// FolderLabel holds a shared folder's name on each claim that leads to it.
const FolderLabel = "croft/folder"

// FolderClaim returns the PersistentVolume and the claim through which pods in c's namespace reach a volume that is
// an NFS export, or a folder of c's node. Their strings are [plan.Text].
//
// Pod Security lets any pod mount a claim. The kubelet applies no fsGroup to either kind, so files keep their ids.
// Deleting the two deletes no file. Neither can be changed, so another place has another [ClaimName].
func FolderClaim(c *plan.Component, volume plan.Volume) (persistentVolume, claim plan.Object) {
	claim = plan.Object{
		APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: c.Namespace, Name: ClaimName(c, volume),
		Labels: map[string]string{},
	}
	persistentVolume = plan.Object{APIVersion: "v1", Kind: "PersistentVolume", Name: claim.Name}
	if volume.Folder != "" {
		persistentVolume.Name = c.Namespace + "." + claim.Name
		claim.Labels[FolderLabel] = volume.Folder
	}
	spec := folderSource(c.Node, volume)
	if c.IsFolderOwner() {
		// The backup operator puts its job on a claim's node only in this mode.
		spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	// A size is required, and means nothing.
	spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	spec.ClaimRef = &corev1.ObjectReference{Namespace: c.Namespace, Name: claim.Name}
	persistentVolume.Spec = spec
	claim.Spec = corev1.PersistentVolumeClaimSpec{
		AccessModes: spec.AccessModes, Resources: corev1.VolumeResourceRequirements{Requests: spec.Capacity},
		// With no class at all, it would get the cluster's default.
		StorageClassName: new(""), VolumeName: persistentVolume.Name,
	}
	return persistentVolume, claim
}

// Export returns the source of a volume that is an NFS export, which is given as SERVER:/PATH.
func Export(export string) *corev1.NFSVolumeSource {
	server, path, _ := strings.Cut(export, ":/")
	// The kubelet puts the brackets around an IPv6 address itself.
	return &corev1.NFSVolumeSource{Server: strings.Trim(server, "[]"), Path: "/" + path}
}

func folderSource(node string, volume plan.Volume) (spec corev1.PersistentVolumeSpec) {
	if volume.NFS != "" {
		spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
		spec.NFS = Export(string(plan.Literal(volume.NFS)))
		return spec
	}
	spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	spec.HostPath = &corev1.HostPathVolumeSource{
		Path: string(plan.Literal(volume.Host)), Type: new(corev1.HostPathDirectory),
	}
	onItsNode := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
	}}
	spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{onItsNode},
	}}
	return spec
}
