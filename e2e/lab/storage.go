//go:build full

package lab

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	volumesPath  = "/api/v1/persistentvolumes"
	storageClass = "local-path"
	// VolumesFolder is on each node. Gate's is a tmpfs, which a test can shrink.
	VolumesFolder = "/var/lib/storage"
)

// provisionVolumes stands in for local-path: a claim gets a folder on the node that the scheduler chose for its first
// pod, and the folder goes when the claim does.
func (l *Lab) provisionVolumes(ctx context.Context) error {
	claims, claimsErr := List[corev1.PersistentVolumeClaim](ctx, l, "/api/v1/persistentvolumeclaims")
	volumes, volumesErr := List[corev1.PersistentVolume](ctx, l, volumesPath)
	if err := errors.Join(claimsErr, volumesErr); err != nil {
		return err
	}
	var errs []error
	for _, claim := range claims {
		isItsVolume := func(v corev1.PersistentVolume) bool { return v.Name == volumeName(claim) }
		localPath := claim.Spec.StorageClassName != nil && *claim.Spec.StorageClassName == storageClass
		if !localPath || slices.ContainsFunc(volumes, isItsVolume) {
			continue
		}
		for _, node := range l.Nodes() {
			if claim.Annotations["volume.kubernetes.io/selected-node"] == node.Name {
				errs = append(errs, node.provision(ctx, claim))
			}
		}
	}
	for _, volume := range volumes {
		released := volume.Spec.StorageClassName == storageClass && volume.Status.Phase == corev1.VolumeReleased
		if released && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
			errs = append(errs, l.reclaim(ctx, volume))
		}
	}
	return errors.Join(errs...)
}

func volumeName(claim corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func (n *Node) provision(ctx context.Context, claim corev1.PersistentVolumeClaim) error {
	name := volumeName(claim)
	folder := filepath.Join(VolumesFolder, name)
	if _, err := n.Run(ctx, "mkdir", "--parents", "--mode=0777", folder); err != nil {
		return err
	}
	source := corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: folder}}
	owner := &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	thisNode := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Name}},
	}}
	return n.lab.Create(ctx, volumesPath, corev1.PersistentVolume{
		// The annotation tells the controller manager that someone else will delete the volume.
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": "lab.test/local-path"},
		},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        source,
			StorageClassName:              storageClass,
			Capacity:                      claim.Spec.Resources.Requests,
			AccessModes:                   []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:                      owner,
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{thisNode},
			}},
		},
	})
}

func (l *Lab) reclaim(ctx context.Context, volume corev1.PersistentVolume) error {
	for _, node := range l.Nodes() {
		if _, err := node.Run(ctx, "rm", "-rf", filepath.Join(VolumesFolder, volume.Name)); err != nil {
			return err
		}
	}
	_, err := l.request(ctx, http.MethodDelete, volumesPath+"/"+volume.Name, nil)
	return err
}
