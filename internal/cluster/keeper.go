package cluster

import (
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// A Keeper does for backups what only a cluster knows how to.
//
// It runs restic in helper pods of K8up's image, beside the operator, so that the credentials stay in that namespace and
// no file passes through this machine. A helper is root, and mounts the folder that holds its node's volumes, which lets
// a copy and a volume change places by renaming.
type Keeper struct {
	client   *Client
	graph    *plan.Graph
	operator *plan.Component

	mu sync.Mutex
	// helpers holds the pods that it has made, by their node and their folders.
	helpers map[string]*corev1.Pod
}

const (
	helperLabel = "croft/backup-helper"
	// withVolumes is its value on a helper that mounts them.
	withVolumes = "volumes"
	// helperLife bounds that of a helper whose croft was killed.
	helperLife = 24 * time.Hour
)

// Keeper refuses a cluster that is another platform's. The caller has to Close it.
func (c *Client) Keeper(ctx context.Context, p Platform) (*Keeper, error) {
	k := &Keeper{client: c, graph: p.Plan.Graph, operator: p.Plan.Running(plan.BackupOperator), helpers: map[string]*corev1.Pod{}}
	if k.operator == nil {
		return nil, errors.New("the cluster has no backups; give croft.yaml a backup key, render and push")
	}
	return k, c.checkOwner(ctx, p, true)
}

// Close deletes the helpers, even after an interrupt.
func (k *Keeper) Close(ctx context.Context) (err error) {
	for _, pod := range k.helpers {
		err = errors.Join(err, k.client.send(context.WithoutCancel(ctx), http.MethodDelete, podsOf(pod.Namespace)+"/"+pod.Name, nil, nil))
	}
	return err
}

func podsOf(namespace string) string { return "/api/v1/namespaces/" + namespace + "/pods" }

// Postgres runs a command in the database server's pod.
func (k *Keeper) Postgres(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	server := k.graph.Performer(plan.DatabaseServer)
	pods, err := list[corev1.Pod](ctx, k.client, podsOf(server.Namespace)+"?labelSelector=cnpg.io/instanceRole=primary")
	if err == nil && len(pods) == 0 {
		err = errors.New(server.Name + " is not running; croft status says why")
	}
	if err != nil {
		return err
	}
	return k.client.exec(ctx, &pods[0], stdin, stdout, command)
}

// Run runs a command in a helper that has c's volumes.
func (k *Keeper) Run(ctx context.Context, c *plan.Component, stdout io.Writer, command ...string) error {
	var parents []string
	for _, volume := range c.Kept() {
		if folder, err := k.Folder(ctx, c, volume); err == nil && !slices.Contains(parents, path.Dir(folder)) {
			parents = append(parents, path.Dir(folder))
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	pod, err := k.helper(ctx, c.Node, parents)
	if err != nil {
		return err
	}
	return k.client.exec(ctx, pod, nil, stdout, command)
}

// Folder returns a volume's on its node, where a helper has it too.
func (k *Keeper) Folder(ctx context.Context, c *plan.Component, volume plan.Volume) (string, error) {
	name := kube.ClaimName(c, volume)
	claim, err := get[corev1.PersistentVolumeClaim](ctx, k.client, "/api/v1/namespaces/"+c.Namespace+"/persistentvolumeclaims/"+name)
	if err != nil {
		return "", err
	}
	if claim == nil || claim.Spec.VolumeName == "" {
		return "", noFolderError{name, "has no folder yet; croft status says why"}
	}
	bound, err := get[corev1.PersistentVolume](ctx, k.client, "/api/v1/persistentvolumes/"+claim.Spec.VolumeName)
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
	return "", noFolderError{name, "is not a folder of a node; restore it with restic, as in docs/recovery.md in croft's manual"}
}

// elsewhere is true of a volume that is tied to other nodes.
func elsewhere(volume *corev1.PersistentVolume, node string) bool {
	affinity := volume.Spec.NodeAffinity
	return affinity != nil && affinity.Required != nil && !slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool { return slices.Contains(r.Values, node) })
	})
}

type noFolderError struct{ claim, why string }

func (e noFolderError) Error() string { return "its claim " + e.claim + " " + e.why }
func (noFolderError) Unwrap() error   { return fs.ErrNotExist }

// Born returns when the cluster was made.
func (k *Keeper) Born(ctx context.Context) (time.Time, error) {
	var system corev1.Namespace
	err := k.client.send(ctx, http.MethodGet, "/api/v1/namespaces/"+metav1.NamespaceSystem, nil, &system)
	return system.CreationTimestamp.Time, err
}

func (k *Keeper) helper(ctx context.Context, node string, folders []string) (*corev1.Pod, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	key := fmt.Sprint(node, folders)
	if k.helpers[key] == nil {
		operators, err := list[appsv1.Deployment](ctx, k.client, "/apis/apps/v1/namespaces/"+k.operator.Namespace+"/deployments")
		if err == nil && len(operators) == 0 {
			err = errors.New(k.operator.Name + " is not installed yet; croft status says why")
		}
		if err != nil {
			return nil, err
		}
		pod := helperPod(operators[0].Spec.Template.Spec.Containers[0].Image, node, folders)
		if err := k.client.send(ctx, http.MethodPost, podsOf(k.operator.Namespace), pod, pod); err != nil {
			return nil, fmt.Errorf("make a helper pod: %w", err)
		}
		k.helpers[key] = pod
	}
	pod := k.helpers[key]
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for pod.Status.Phase != corev1.PodRunning {
		if err := k.client.send(ctx, http.MethodGet, podsOf(pod.Namespace)+"/"+pod.Name, nil, pod); err != nil || !pause(ctx, 100*time.Millisecond) {
			return nil, fmt.Errorf("the helper pod on %s did not start; check that the node is up: %w", node, errors.Join(err, ctx.Err()))
		}
	}
	return pod, nil
}

func helperPod(image, node string, folders []string) *corev1.Pod {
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
		EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: kube.BackupSecret}}}},
		Env:     []corev1.EnvVar{{Name: "RESTIC_CACHE_DIR", Value: "/tmp/cache"}},
		// Only root can give files their owners back.
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(0))},
	}
	for i, folder := range folders {
		name := fmt.Sprint("volumes-", i)
		pod.Labels[helperLabel] = withVolumes
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: folder}}})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: folder})
	}
	pod.Spec.Containers = []corev1.Container{container}
	return pod
}

// EndOtherHelpers deletes those that a killed croft left, which may still be writing a copy. It has to come before Run.
func (k *Keeper) EndOtherHelpers(ctx context.Context) error {
	return k.client.send(ctx, http.MethodDelete, podsOf(k.operator.Namespace)+"?labelSelector="+helperLabel+"="+withVolumes, nil, nil)
}
