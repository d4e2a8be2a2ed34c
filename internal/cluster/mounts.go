package cluster

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/kube"
)

// failedMountsPath lists the events in which alone the kubelet says why a pod's volumes are not ready.
const failedMountsPath = "/api/v1/events?fieldSelector=reason=FailedMount"

var (
	wrongPath = regexp.MustCompile(`hostPath type check failed: (.*)`)
	failedNFS = regexp.MustCompile(`(?s)Mounting arguments: [^\n]*-t nfs [^\n]*?(\S+:/\S*)[^\n]*\nOutput: (.*)`)
	// lacksHelper is what mount says of NFS on a machine without mount.nfs.
	lacksHelper = regexp.MustCompile(`helper program|mount program didn't pass remote address`)
)

// failedMount explains a pod that waits for a path of its node, or for an export. Other mounts fail in passing, as
// while a Secret is on its way.
func (s *snapshot) failedMount(pod corev1.Pod) verdict {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	hasStarted := func(c corev1.ContainerStatus) bool { return c.State.Waiting == nil || c.RestartCount > 0 }
	if slices.ContainsFunc(statuses, hasStarted) {
		return verdict{} // events outlive their causes
	}
	node := pod.Spec.NodeName
	for _, event := range s.failedMounts {
		if event.InvolvedObject.UID != pod.UID {
			continue
		}
		switch path, nfs := wrongPath.FindStringSubmatch(event.Message), failedNFS.FindStringSubmatch(event.Message); {
		case path != nil:
			return failed("on its node %s, %s; make it or plug it in there, or correct its path or type", node, path[1])
		case nfs != nil && lacksHelper.MatchString(nfs[2]):
			return failed("its node %s cannot mount NFS; copy hosts/%[1]s there, and run install.sh again", node)
		case nfs != nil:
			return failed("its node %s cannot mount %s: %s; check that the server exports that to the node",
				node, nfs[1], strings.Join(strings.Fields(nfs[2]), " "))
		}
	}
	return verdict{}
}

// leadsToFolder reports whether a claim is a shared folder's, which is bound by name a moment after it is made.
func (s *snapshot) leadsToFolder(namespace, name string) bool {
	return slices.ContainsFunc(s.claims, func(claim corev1.PersistentVolumeClaim) bool {
		return claim.Namespace == namespace && claim.Name == name && claim.Labels[kube.FolderLabel] != ""
	})
}

// heldClaim explains a pod whose claim is on its way out, as after an edit to a folder is undone. Flux makes it again
// once it is gone, and even a pod that has ended keeps it from going.
func (s *snapshot) heldClaim(waiting corev1.Pod, message string) verdict {
	isLeaving := func(volume corev1.Volume) bool {
		claim := volume.PersistentVolumeClaim
		return claim != nil && strings.Contains(message, `"`+claim.ClaimName+`"`)
	}
	var holders []string
	for _, pod := range s.pods {
		if pod.Namespace == waiting.Namespace && hasEnded(pod) && slices.ContainsFunc(pod.Spec.Volumes, isLeaving) {
			holders = append(holders, pod.Name)
		}
	}
	if holders == nil {
		return failed("no node can run it: %s", message)
	}
	return failed("its claim is being deleted, and pods that have ended still hold it; "+
		"run: kubectl delete pod --namespace %s %s", waiting.Namespace, strings.Join(holders, " "))
}
