package k8up

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// hostClaimLabel holds the name of a host folder's claim. A claim for an earlier path may linger, and no job could
// mount it.
const hostClaimLabel = "croft/host-claim"

// hostClaim returns a claim on a folder of the node, since K8up backs up nothing else. Only its jobs mount the claim,
// and deleting it deletes no file.
func hostClaim(c *plan.Component, volume plan.Volume) []plan.Object {
	claim := kube.ClaimName(c, volume)
	access := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	// A size is required, and means nothing.
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	onItsNode := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{c.Node}},
	}}
	folder := corev1.PersistentVolumeSpec{
		AccessModes: access, Capacity: size, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
		ClaimRef: &corev1.ObjectReference{Namespace: c.Namespace, Name: claim},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{onItsNode},
		}},
	}
	folder.HostPath = &corev1.HostPathVolumeSource{
		Path: string(plan.Literal(volume.Host)), Type: new(corev1.HostPathDirectory),
	}
	return []plan.Object{
		{APIVersion: "v1", Kind: "PersistentVolume", Name: claim, Spec: folder},
		{
			APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: c.Namespace, Name: claim,
			Labels: map[string]string{hostClaimLabel: claim},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: access, Resources: corev1.VolumeResourceRequirements{Requests: size},
				// With no class at all, it would get the cluster's default.
				StorageClassName: new(""), VolumeName: claim,
			},
		},
	}
}
