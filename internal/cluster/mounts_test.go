package cluster

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/kube"
)

func waitingPod(reason string) corev1.Pod {
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	pod := podOf("app-cache", corev1.ContainerStatus{State: waiting})
	pod.UID, pod.Spec.NodeName = "current", "core"
	return pod
}

func wantApp(t *testing.T, p Platform, s *snapshot, want string) {
	t.Helper()
	app := s.explain(p).Components[2]
	if got := string(app.State) + ": " + app.Reason; !strings.Contains(got, want) {
		t.Errorf("the app is %q, want %q", got, want)
	}
}

func TestTheStatusSaysWhyAVolumeCannotBeMounted(t *testing.T) {
	const (
		setUp = `MountVolume.SetUp failed for volume "v" : `
		nfs   = setUp + "mount failed: exit status 32\nMounting command: mount\n" +
			"Mounting arguments: -t nfs -o ro nas:/media /var/lib/kubelet/pods/1/volumes/kubernetes.io~nfs/v\nOutput: "
		notYet = "starting: cache: its pod app-cache-0 is not ready yet"
	)
	for _, test := range []struct{ message, want string }{
		{
			setUp + "hostPath type check failed: /dev/ttyUSB0 is not a character device",
			"failed: cache: on its node core, /dev/ttyUSB0 is not a character device",
		},
		{
			nfs + "mount.nfs: access denied by server while mounting nas:/media\n",
			"failed: cache: its node core cannot mount nas:/media: mount.nfs: access denied by server",
		},
		{
			nfs + "mount: /var/lib: bad option; for several filesystems (e.g. nfs, cifs) " +
				"you might need a /sbin/mount.<type> helper program.\n",
			"copy hosts/core there, and run install.sh again",
		},
		{setUp + `secret "app-cache" not found`, notYet},
	} {
		p, s := withCache(t)
		s.pods = []corev1.Pod{waitingPod("ContainerCreating")}
		s.failedMounts = []corev1.Event{{InvolvedObject: corev1.ObjectReference{UID: "current"}, Message: test.message}}
		wantApp(t, p, s, test.want)

		s.pods[0].UID = "another"
		wantApp(t, p, s, notYet)
		s.pods[0].UID = "current"
		s.pods[0].Status.ContainerStatuses[0].State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
		wantApp(t, p, s, notYet)
	}
}

func TestTheStatusOfAFailedPullPointsToRegistries(t *testing.T) {
	p, s := withCache(t)
	s.pods = []corev1.Pod{waitingPod("ImagePullBackOff")}
	s.pods[0].Spec.Containers[0].Image = "registry.test:5000/cache:1.0.0"
	wantApp(t, p, s, "add a login for registry.test:5000 under registries")
	s.pods[0].Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: kube.PullSecret}}
	wantApp(t, p, s, "check too the login for registry.test:5000 under registries")
}

func TestTheStatusOfAPodThatWaitsForAFoldersClaim(t *testing.T) {
	p, s := withCache(t)
	pod := waitingPod("")
	source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "tv.media.0"}
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}}}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
	ended := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "app", Name: "app-sweep-1"}, Spec: pod.Spec}
	ended.Status.Phase = corev1.PodSucceeded
	s.pods = []corev1.Pod{pod, ended}
	s.claims = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{
		Namespace: "app", Name: source.ClaimName, Labels: map[string]string{kube.FolderLabel: "media"},
	}}}
	wantApp(t, p, s, "starting: cache: its volume tv.media.0 is not bound yet")

	pod.Status.Conditions[0].Message = `0/1 nodes are available: persistentvolumeclaim "tv.media.0" is being deleted.`
	wantApp(t, p, s, "kubectl delete pod --namespace app app-sweep-1")
}
