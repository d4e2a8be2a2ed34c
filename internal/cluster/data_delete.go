package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// A Deletion is what deleting a component's ownerless data takes from the cluster.
type Deletion struct {
	Component, Namespace string
	// Database is also the name of its role.
	Database string
	// Claims names those in the namespace that go, and with them their folders on the node.
	Claims []string
	// WholeNamespace is set if nothing of the platform is left in the namespace, which then goes too.
	WholeNamespace bool

	// volumes names the volumes whose claims are no longer to be known.
	volumes []string
	// finishedPods names the pods that have ended and still hold one of the claims, as a backup's does.
	finishedPods []string
}

// PlanDeletion says what would go with the locations of one component. It fails if the cluster still uses any of it,
// as when the render that left the data has not been pushed.
func (c *Client) PlanDeletion(ctx context.Context, p Platform, locations []holdings.Location) (Deletion, error) {
	if err := c.checkOwner(ctx, p, true); err != nil {
		return Deletion{}, err
	}
	name := locations[0].Component
	component := p.Plan.Component(name)
	if component == nil {
		component = &plan.Component{Name: name, Namespace: name}
	}
	d := Deletion{Component: name, Namespace: component.Namespace}
	var wanted []string
	for _, l := range locations {
		if err := l.CheckNames(); err != nil {
			return Deletion{}, err
		}
		if l.Database != "" {
			d.Database = l.Database
		}
		for _, key := range l.VolumeKeys() {
			switch volume := holdings.ParseVolume(key); volume.Kind {
			case holdings.Own:
				d.volumes = append(d.volumes, volume.Name)
				wanted = append(wanted, kube.ClaimName(component, plan.Volume{Name: volume.Name}))
			case holdings.OnRemote:
				wanted = append(wanted, kube.ClaimName(component, plan.Volume{Name: volume.Name, Remote: volume.Place}))
			default:
			}
		}
	}
	isInNamespace := func(other *plan.Component) bool { return other.Namespace == d.Namespace }
	isShared := kube.BorrowedNamespace(d.Namespace) || slices.ContainsFunc(p.Plan.Components(), isInNamespace)
	d.WholeNamespace = !isShared && !locations[0].IsRemote() && !locations[0].IsFolder()

	s, err := c.snapshot(ctx)
	if err != nil {
		return Deletion{}, err
	}
	for _, claim := range s.claims {
		if claim.Namespace == d.Namespace && (d.WholeNamespace || slices.Contains(wanted, claim.Name)) {
			d.Claims = append(d.Claims, claim.Name)
		}
	}
	for _, pod := range s.pods {
		if hasEnded(pod) && d.mountsClaim(pod.Namespace, pod.Spec) {
			d.finishedPods = append(d.finishedPods, pod.Name)
		}
	}
	user, err := c.userOf(ctx, d, s)
	if user != "" {
		return Deletion{}, fmt.Errorf("the cluster %s still has %s, so nothing was deleted; "+
			"push the render that took the data from %s, and wait until Flux has applied it", c.Context, user, name)
	}
	return d, err
}

func hasEnded(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (d Deletion) mountsClaim(namespace string, pod corev1.PodSpec) bool {
	return namespace == d.Namespace && slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && slices.Contains(d.Claims, volume.PersistentVolumeClaim.ClaimName)
	})
}

// userOf names an object that still uses what would be deleted, or returns "".
func (c *Client) userOf(ctx context.Context, d Deletion, s *snapshot) (string, error) {
	for _, k := range s.kustomizations {
		if d.WholeNamespace && owner(k.Name) == d.Component {
			return "the Kustomization " + k.Name, nil
		}
	}
	for _, deployment := range s.deployments {
		if d.mountsClaim(deployment.Namespace, deployment.Spec.Template.Spec) {
			return "the Deployment " + deployment.Namespace + "/" + deployment.Name, nil
		}
	}
	for _, pod := range s.pods {
		if !hasEnded(pod) && d.mountsClaim(pod.Namespace, pod.Spec) {
			return "the pod " + pod.Namespace + "/" + pod.Name, nil
		}
	}
	databases, err := kubeapi.List[databaseObject](ctx, c.api, operatorAPI+"/databases")
	for _, object := range databases {
		if d.Database != "" && object.Spec.Name == d.Database {
			return "the Database " + object.Namespace + "/" + object.Name, nil
		}
	}
	return "", err
}

// Delete carries out a deletion. It can be repeated after a failure.
func (c *Client) Delete(ctx context.Context, p Platform, d Deletion) error {
	if d.Database != "" {
		server := p.Plan.Performer(plan.DatabaseServer)
		if _, err := c.inServer(ctx, server, holdings.DropScript, holdings.DropCommand(d.Database)); err != nil {
			return fmt.Errorf("delete the database %s and its role: %w", d.Database, err)
		}
	}
	var paths []string
	namespace := "/api/v1/namespaces/" + d.Namespace
	for _, pod := range d.finishedPods {
		paths = append(paths, namespace+"/pods/"+pod)
	}
	for _, claim := range d.Claims {
		paths = append(paths, namespace+"/persistentvolumeclaims/"+claim)
	}
	if d.WholeNamespace {
		paths = append(paths, namespace)
	}
	for _, path := range paths {
		if err := c.api.Send(ctx, http.MethodDelete, path, nil, nil); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete %s: %w", strings.TrimPrefix(path, "/api/v1/"), err)
		}
	}

	known, err := c.knownClaims(ctx)
	if err != nil {
		return err
	}
	forgotten := map[string]*string{}
	for key := range known {
		words := strings.Split(key, ".")
		isItsDatabase := len(words) == 2 && d.Database != ""
		isItsVolume := len(words) > 2 && slices.Contains(d.volumes, words[2])
		if words[0] == d.Component && (isItsDatabase || isItsVolume) {
			forgotten[key] = nil
		}
	}
	return c.rememberClaims(ctx, forgotten)
}
