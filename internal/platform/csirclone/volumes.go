package csirclone

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// Kubernetes refuses a change to nearly every field here, so they depend on names alone. All that can change about a
// remote is in its Secret.

const driver = "rclone.csi.veloxpack.io"

var (
	// size is required, and means nothing to the driver.
	size   = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	access = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
)

// class gives each claim a folder that is named after it, so that a rebuilt cluster finds the same files.
func class(remote string) plan.Object {
	className := kube.RemoteObject(remote)
	return plan.Object{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Name: className, Fields: struct {
		Provisioner   string                               `json:"provisioner"`
		ReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"reclaimPolicy"`
		Parameters    map[string]string                    `json:"parameters"`
	}{driver, corev1.PersistentVolumeReclaimRetain, map[string]string{
		"remote":     remote,
		"remotePath": "${pvc.metadata.namespace}/${pvc.metadata.name}",
		"csi.storage.k8s.io/node-publish-secret-name":      kube.RemoteObject(remote),
		"csi.storage.k8s.io/node-publish-secret-namespace": name,
	}}}
}

// claims returns the objects for c's volumes on remotes.
func claims(c *plan.Component) (objects []plan.Object) {
	for _, volume := range c.Volumes {
		if volume.Remote == "" {
			continue
		}
		claim := corev1.PersistentVolumeClaimSpec{
			AccessModes:      access,
			Resources:        corev1.VolumeResourceRequirements{Requests: size},
			StorageClassName: new(kube.RemoteObject(volume.Remote)),
		}
		if volume.Whole {
			// With no class at all, it would get the cluster's default.
			claim.StorageClassName, claim.VolumeName = new(""), kube.ClaimName(c, volume)
			objects = append(objects, root(c, volume))
		}
		objects = append(objects, plan.Object{
			APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: c.Namespace, Name: kube.ClaimName(c, volume),
			Spec: claim,
			// The claim on a root comes and goes with its PersistentVolume, which deletes no file.
			Keep: !volume.Whole,
		})
	}
	return objects
}

// root returns a volume for the whole of a remote, which only c's claim can have.
func root(c *plan.Component, volume plan.Volume) plan.Object {
	claim := kube.ClaimName(c, volume)
	return plan.Object{APIVersion: "v1", Kind: "PersistentVolume", Name: claim, Spec: struct {
		corev1.PersistentVolumeSpec
		// The embedded field would be left out for being empty.
		StorageClassName string `json:"storageClassName"`
	}{PersistentVolumeSpec: corev1.PersistentVolumeSpec{
		AccessModes: access, Capacity: size, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
		ClaimRef: &corev1.ObjectReference{Namespace: c.Namespace, Name: claim},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
			Driver: driver, VolumeHandle: claim,
			VolumeAttributes:     map[string]string{"remote": rootSection(volume.Remote), "remotePath": ""},
			NodePublishSecretRef: &corev1.SecretReference{Namespace: name, Name: kube.RemoteObject(volume.Remote)},
		}},
	}}}
}
