package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/cluster/k8up"
	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// A BackupTarget does for backups what only a cluster knows how to.
//
// It runs restic in helper pods of K8up's image, beside the operator, so that the credentials stay in that namespace
// and no file passes through this machine. A helper is root, and mounts the folder that holds its node's volumes, which
// lets a copy and a volume change places by renaming.
//
// A cluster without backups has no operator, and can still take a load. Its helpers have the database server's image.
type BackupTarget struct {
	api      *kubeapi.Client
	graph    *plan.Graph
	units    []plan.Unit
	operator *plan.Component

	mu sync.Mutex
	// helpers holds the pods that it has made, by their node and their folder.
	helpers map[string]*corev1.Pod
}

const (
	helperLabel = "croft/backup-helper"
	// withVolumes is its value on a helper that mounts them.
	withVolumes = "volumes"
	// primaryLabel is the label that the database operator puts on the pod that takes writes.
	primaryLabel = "cnpg.io/instanceRole=primary"
	// helperLife bounds that of a helper whose croft was killed.
	helperLife = 24 * time.Hour
	// exportsFolder is where a helper mounts an NFS export.
	exportsFolder = "/exports"
	// workFolder is where it mounts a folder that, at its own path, might hide the helper's programs.
	workFolder = "/node-folder"
)

// BackupTarget returns the platform's, which the caller has to Close. It refuses a cluster that is another platform's.
func (c *Client) BackupTarget(ctx context.Context, p Platform) (*BackupTarget, error) {
	b := &BackupTarget{
		api:      c.api,
		graph:    p.Plan.Graph,
		units:    p.Plan.Units,
		operator: p.Plan.Running(plan.BackupOperator),
		helpers:  map[string]*corev1.Pod{},
	}
	return b, c.checkOwner(ctx, p, true)
}

// CheckRepository fails if the cluster has no backups.
func (b *BackupTarget) CheckRepository() error {
	if b.operator == nil {
		return errors.New("the cluster has no backups; give croft.yaml a backup key, render and push")
	}
	return nil
}

// Close deletes the helpers, even after an interrupt.
func (b *BackupTarget) Close(ctx context.Context) (err error) {
	for _, pod := range b.helpers {
		at := kubeapi.Pods(pod.Namespace) + "/" + pod.Name
		err = errors.Join(err, b.api.Send(context.WithoutCancel(ctx), http.MethodDelete, at, nil, nil))
	}
	return err
}

// Snapshot has the operator do now what c's Schedule does each night, which for the server is every database.
func (b *BackupTarget) Snapshot(ctx context.Context, c *plan.Component, tags, _ []string) error {
	return k8up.BackUp(ctx, b.api, c.Namespace, c.Namespace, tags)
}

// Pause refuses, as render does for a cluster with backups.
func (b *BackupTarget) Pause(context.Context, plan.Hold) (func() error, error) {
	return nil, errors.New("a cluster cannot honour backup.stop; give the app a dump and a load command instead")
}

// Postgres runs a command in the database server's pod.
func (b *BackupTarget) Postgres(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	pod, err := b.databasePod(ctx)
	if err != nil {
		return err
	}
	return b.api.Exec(ctx, pod, stdin, stdout, command)
}

func (b *BackupTarget) databasePod(ctx context.Context) (*corev1.Pod, error) {
	server := b.graph.Performer(plan.DatabaseServer)
	pods, err := kubeapi.List[corev1.Pod](ctx, b.api, kubeapi.Pods(server.Namespace)+"?labelSelector="+primaryLabel)
	if err == nil && len(pods) == 0 {
		err = errors.New(server.Name + " is not running; croft status says why")
	}
	if err != nil {
		return nil, err
	}
	return &pods[0], nil
}

// Run runs a command in a helper that has no volume.
func (b *BackupTarget) Run(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	pod, err := b.helper(ctx, b.graph.Performer(plan.DatabaseServer).Node, helperMount{})
	if err != nil {
		return err
	}
	return b.api.Exec(ctx, pod, stdin, stdout, command)
}

// RunAtVolume runs a command in a helper that has the folder in which a volume's is. Of a host folder or an export,
// whose neighbours restic must not reach, it has only that.
func (b *BackupTarget) RunAtVolume(
	ctx context.Context, c *plan.Component, volume plan.Volume, stdin io.Reader, stdout io.Writer, command ...string,
) error {
	folder, err := b.Folder(ctx, c, volume)
	if err != nil {
		return err
	}
	if volume.Host == "" && volume.NFS == "" {
		folder = path.Dir(folder)
	}
	pod, err := b.helper(ctx, c.Node, helperMount{path: folder, export: volume.NFS})
	if err != nil {
		return err
	}
	return b.api.Exec(ctx, pod, stdin, stdout, command)
}

// RunInNodeFolder runs a command in a helper whose working directory is a folder of a node.
func (b *BackupTarget) RunInNodeFolder(
	ctx context.Context, node, folder string, stdout io.Writer, command ...string,
) error {
	pod, err := b.helper(ctx, node, helperMount{path: workFolder, nodeFolder: folder})
	if err != nil {
		return err
	}
	inFolder := []string{"sh", "-c", `cd "$0" && exec "$@"`, workFolder}
	return b.api.Exec(ctx, pod, nil, stdout, append(inFolder, command...))
}

// Folder returns a volume's on its node, where a helper has it too.
func (b *BackupTarget) Folder(ctx context.Context, c *plan.Component, volume plan.Volume) (string, error) {
	if volume.Host != "" {
		return path.Clean(volume.Host), nil
	}
	if volume.NFS != "" {
		return path.Join(exportsFolder, volume.Name), nil
	}
	name := kube.ClaimName(c, volume)
	claims := "/api/v1/namespaces/" + c.Namespace + "/persistentvolumeclaims/"
	claim, err := kubeapi.Get[corev1.PersistentVolumeClaim](ctx, b.api, claims+name)
	if err != nil {
		return "", err
	}
	if claim == nil || claim.Spec.VolumeName == "" {
		return "", noFolderError{name, "has no folder yet; croft status says why"}
	}
	bound, err := kubeapi.Get[corev1.PersistentVolume](ctx, b.api, "/api/v1/persistentvolumes/"+claim.Spec.VolumeName)
	switch {
	case err != nil:
		return "", err
	case bound != nil && elsewhere(bound, c.Node):
		return "", noFolderError{name, "is not on " + c.Node + "; see docs/moving-data.md in croft's manual"}
	case bound != nil && bound.Spec.Local != nil:
		return path.Clean(bound.Spec.Local.Path), nil
	case bound != nil && bound.Spec.HostPath != nil:
		return path.Clean(bound.Spec.HostPath.Path), nil
	}
	return "", noFolderError{name, "is not a folder of a node; " +
		"restore it with restic, as in docs/without-croft.md in croft's manual"}
}

// elsewhere is true of a volume that is tied to other nodes.
func elsewhere(volume *corev1.PersistentVolume, node string) bool {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return false
	}
	namesNode := func(r corev1.NodeSelectorRequirement) bool { return slices.Contains(r.Values, node) }
	return !slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), namesNode)
	})
}

type noFolderError struct{ claim, why string }

func (e noFolderError) Error() string { return "its claim " + e.claim + " " + e.why }
func (noFolderError) Unwrap() error   { return fs.ErrNotExist }

// ClusterCreated returns when the cluster was made.
func (b *BackupTarget) ClusterCreated(ctx context.Context) (time.Time, error) {
	var system corev1.Namespace
	err := b.api.Send(ctx, http.MethodGet, "/api/v1/namespaces/"+metav1.NamespaceSystem, nil, &system)
	return system.CreationTimestamp.Time, err
}

// A helperMount is what a helper has at a path: an NFS export, or else a folder of the node, which by default is the
// one at the same path.
type helperMount struct{ path, export, nodeFolder string }

func (m helperMount) source() corev1.VolumeSource {
	if m.export != "" {
		return corev1.VolumeSource{NFS: kube.Export(m.export)}
	}
	return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: cmp.Or(m.nodeFolder, m.path)}}
}

func (b *BackupTarget) helper(ctx context.Context, node string, mount helperMount) (*corev1.Pod, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := node + mount.path + mount.nodeFolder
	if b.helpers[key] == nil {
		image, err := b.helperImage(ctx)
		if err != nil {
			return nil, err
		}
		pod := helperPod(image, node, mount)
		if b.operator == nil {
			pod.Spec.Containers[0].EnvFrom = nil // there is no repository
		}
		if err := b.api.Send(ctx, http.MethodPost, kubeapi.Pods(b.helpersNamespace()), pod, pod); err != nil {
			return nil, fmt.Errorf("make a helper pod: %w", err)
		}
		b.helpers[key] = pod
	}
	pod := b.helpers[key]
	hasStartedOrFailed := func(ctx context.Context) (bool, error) {
		if pod.Status.Phase == corev1.PodRunning {
			return true, nil
		}
		err := b.api.Send(ctx, http.MethodGet, kubeapi.Pods(pod.Namespace)+"/"+pod.Name, nil, pod)
		return pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodFailed, err
	}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, true, hasStartedOrFailed)
	if err != nil {
		check := "that the node is up"
		if mount.export != "" {
			check += ", and can mount " + mount.export
		}
		return nil, fmt.Errorf("the helper pod on %s did not start; check %s: %w", node, check, err)
	}
	if pod.Status.Phase == corev1.PodFailed {
		return nil, fmt.Errorf("the helper pod on %s failed; if the node is full, make room there and try again: %s",
			node, cmp.Or(pod.Status.Message, "its container exited"))
	}
	return pod, nil
}

// helpersNamespace is one in which a pod may mount the node's folders.
func (b *BackupTarget) helpersNamespace() string {
	if b.operator == nil {
		return metav1.NamespaceSystem
	}
	return b.operator.Namespace
}

func (b *BackupTarget) helperImage(ctx context.Context) (string, error) {
	if b.operator == nil {
		pod, err := b.databasePod(ctx)
		if err != nil {
			return "", err
		}
		return pod.Spec.Containers[0].Image, nil
	}
	deployments := "/apis/apps/v1/namespaces/" + b.operator.Namespace + "/deployments"
	operators, err := kubeapi.List[appsv1.Deployment](ctx, b.api, deployments)
	if err == nil && len(operators) == 0 {
		err = errors.New(b.operator.Name + " is not installed yet; croft status says why")
	}
	if err != nil {
		return "", err
	}
	return operators[0].Spec.Template.Spec.Containers[0].Image, nil
}

func helperPod(image, node string, mount helperMount) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "croft-", Labels: map[string]string{helperLabel: "reader"}},
		Spec: corev1.PodSpec{
			NodeName: node, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(0)),
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		},
	}
	container := corev1.Container{
		Name: "restic", Image: image, Command: []string{"sleep", fmt.Sprint(helperLife.Seconds())},
		EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: kube.BackupSecret},
		}}},
		Env: []corev1.EnvVar{{Name: "RESTIC_CACHE_DIR", Value: "/tmp/cache"}},
		// restic's memory grows with the repository's index, so any limit would one day kill a restore. The request is
		// small, so that a nearly full node still takes the pod.
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
		}},
		// Only root can give files their owners back.
		// An app can replace a copy inside its own folder with a link, which must not lead to restic itself.
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true)},
		VolumeMounts:    []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
	}
	empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: empty}}
	if mount.path != "" {
		const name = "volumes"
		pod.Labels[helperLabel] = withVolumes
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: mount.source()})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: mount.path})
	}
	pod.Spec.Containers = []corev1.Container{container}
	return pod
}

// EndOtherHelpers deletes those that a killed croft left, which may still be writing a copy. It has to come before Run.
func (b *BackupTarget) EndOtherHelpers(ctx context.Context) error {
	helpers := kubeapi.Pods(b.helpersNamespace()) + "?labelSelector=" + helperLabel + "=" + withVolumes
	return b.api.Send(ctx, http.MethodDelete, helpers, nil, nil)
}
