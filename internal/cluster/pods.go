package cluster

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/cluster/k8up"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/kube"
)

// A verdict is a state and its cause. The zero verdict has found nothing wrong.
type verdict struct {
	state  health.State
	reason string
	// blocked marks a verdict whose cause lies with something else.
	blocked bool
}

func failed(format string, args ...any) verdict {
	return verdict{state: health.Failed, reason: fmt.Sprintf(format, args...)}
}

func starting(format string, args ...any) verdict {
	return verdict{state: health.Starting, reason: fmt.Sprintf(format, args...)}
}

// worst returns the first failure with a cause of its own, or else the first verdict that says anything.
func worst(verdicts []verdict) verdict {
	for _, wanted := range []func(verdict) bool{
		func(v verdict) bool { return v.state == health.Failed && !v.blocked },
		func(v verdict) bool { return v.state == health.Failed },
		func(v verdict) bool { return v.state != "" },
	} {
		if i := slices.IndexFunc(verdicts, wanted); i >= 0 {
			return verdicts[i]
		}
	}
	return verdict{}
}

// workloads explains the pods in a namespace. named is from [Platform.namedWorkloads], and what is said about one of
// those workloads starts with its name.
func (s *snapshot) workloads(namespace string, named map[string]string) verdict {
	var verdicts []verdict
	add := func(object string, v verdict) {
		if name := named[object]; name != "" && v.state != "" {
			v.reason = name + ": " + v.reason
		}
		verdicts = append(verdicts, v)
	}
	for _, d := range s.deployments {
		for _, condition := range d.Status.Conditions {
			podRefused := condition.Type == appsv1.DeploymentReplicaFailure &&
				condition.Status == corev1.ConditionTrue
			if d.Namespace == namespace && podRefused {
				add(d.Name, failed("Kubernetes refuses to create its pod: %s", condition.Message))
			}
		}
	}
	for _, pod := range s.pods {
		if runsWorkload(pod, namespace) {
			add(pod.Labels[kube.NameLabel], s.pod(pod))
		}
	}
	for _, d := range s.deployments {
		switch {
		case d.Namespace != namespace || d.Status.AvailableReplicas > 0:
		case d.Annotations[heldKey] != "":
			verdicts = append(verdicts, failed("a restore has stopped it; "+
				"if that was cut short, run croft backup restore again"))
		case d.Spec.Replicas != nil && *d.Spec.Replicas == 0:
			// A chart may have others that are off on purpose.
			if d.Name == namespace || named[d.Name] != "" {
				add(d.Name, failed("its Deployment is scaled to zero"))
			}
		default:
			add(d.Name, starting("its Deployment %s has no ready pod", d.Name))
		}
	}
	return worst(verdicts)
}

// runsWorkload reports whether a pod is a current one of the workloads in a namespace.
func runsWorkload(pod corev1.Pod, namespace string) bool {
	// A pod that has ended is a job's, or has been replaced.
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	isCurrent := pod.DeletionTimestamp == nil && !ended
	// The trouble of a backup, of a job or of a challenge's solver is not its component's.
	servesBackup := pod.Labels[k8up.JobLabel] != "" || pod.Labels[helperLabel] != ""
	keepsRunning := !servesBackup && pod.Labels[kube.JobLabel] == "" && pod.Labels[kube.SolverLabel] == ""
	return pod.Namespace == namespace && isCurrent && keepsRunning
}

// restarts adds up how often the containers in a component's namespace have been started again. A namespace that
// others share counts for none.
func (s *snapshot) restarts(namespace string) int {
	if kube.BorrowedNamespace(namespace) {
		return 0
	}
	var count int
	for _, pod := range s.pods {
		if !runsWorkload(pod, namespace) {
			continue
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			count += int(status.RestartCount)
		}
	}
	return count
}

func (s *snapshot) pod(pod corev1.Pod) verdict {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return s.unscheduled(pod, condition.Message)
		}
	}
	if podReady(pod) {
		return verdict{}
	}
	if node := s.node(pod.Spec.NodeName); node != nil && !nodeReady(node) {
		return verdict{health.Failed, "its node " + node.Name + " is not ready", true}
	}
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name })
		if v := container(pod, containers[i], status); v.state != "" {
			return v
		}
	}
	if v := s.failedMount(pod); v.state != "" {
		return v
	}
	if claim := s.unboundClaim(pod); claim != "" {
		return starting("its volume %s is not bound yet", claim)
	}
	return starting("its pod %s is not ready yet", pod.Name)
}

func podReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (s *snapshot) unscheduled(pod corev1.Pod, message string) verdict {
	node := pod.Spec.NodeSelector[corev1.LabelHostname]
	switch claim := s.unboundClaim(pod); {
	case node != "" && s.node(node) == nil:
		return verdict{health.Failed, "its node " + node + " is not in the cluster", true}
	case strings.Contains(message, "Insufficient"):
		return failed("its node has too little memory or CPU left for what it requests; " +
			"lower its resources, or move it")
	case strings.Contains(message, "is being deleted"):
		return s.heldClaim(pod, message)
	case claim != "" && s.leadsToFolder(pod.Namespace, claim):
		return starting("its volume %s is not bound yet", claim)
	case claim != "":
		return failed("its volume %s is not bound, because no storage class has made it; "+
			"check the claim's storageClassName, and that k3s's local-path provisioner runs", claim)
	}
	return failed("no node can run it: %s", message)
}

func (s *snapshot) unboundClaim(pod corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		source := volume.PersistentVolumeClaim
		if source != nil && !slices.ContainsFunc(s.claims, func(claim corev1.PersistentVolumeClaim) bool {
			isMounted := claim.Namespace == pod.Namespace && claim.Name == source.ClaimName
			return isMounted && claim.Status.Phase == corev1.ClaimBound
		}) {
			return source.ClaimName
		}
	}
	return ""
}

// crashesBeforeFailure is how many restarts make a container that is not ready count as failed.
const crashesBeforeFailure = 2

func container(pod corev1.Pod, c corev1.Container, status corev1.ContainerStatus) verdict {
	if waiting := status.State.Waiting; waiting != nil {
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			return failed("the image %s cannot be pulled; "+
				"check its name and tag, and that the node can reach its registry; %s", c.Image, loginAdvice(pod, c))
		case "CreateContainerConfigError", "CreateContainerError":
			wouldBeRoot := strings.Contains(waiting.Message, "runAsNonRoot") ||
				strings.Contains(waiting.Message, "non-root policy")
			if wouldBeRoot {
				return failed("its container was refused because it would run as root; " +
					"give the app a user, as a number")
			}
			return failed("its container cannot be made: %s", waiting.Message)
		}
	}
	last := status.State.Terminated
	if last == nil {
		last = status.LastTerminationState.Terminated
	}
	switch {
	case last == nil || status.Ready:
		return verdict{}
	case last.Reason == "OOMKilled" || strings.Contains(last.Message, "OOM-killed"):
		return failed("it was killed for using more than its %s of memory; raise resources.memory",
			c.Resources.Limits.Memory())
	case last.Reason == "StartError":
		return failed("its command cannot be started: %s", last.Message)
	case status.RestartCount >= crashesBeforeFailure:
		return failed("it keeps exiting, last with status %d; croft logs shows what it printed", last.ExitCode)
	}
	return verdict{}
}

// loginAdvice points to the key of croft.yaml by which a container's image could be pulled if it is private.
func loginAdvice(pod corev1.Pod, c corev1.Container) string {
	host := imagename.Split(c.Image).Registry()
	if slices.Contains(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: kube.PullSecret}) {
		return "check too the login for " + host + " under registries in croft.yaml, and that it has not expired"
	}
	return "if it is private, add a login for " + host + " under registries in croft.yaml"
}
