package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// liveSQLiteMap is the ConfigMap, beside the backup operator, that lists by component the SQLite files that the last
// backup now or drill found in its volumes.
const liveSQLiteMap = "croft-live-sqlite"

// RunInApp runs a command in the pod of one of an app's workloads. It waits for one that is starting, and makes do with
// one that runs and is not ready, which is how an app with damaged data may stay.
func (b *BackupTarget) RunInApp(
	ctx context.Context, c *plan.Component, workload string, stdin io.Reader, stdout io.Writer, command ...string,
) error {
	running, err := b.awaitPod(ctx, c, workload, podPatience)
	if running == nil {
		return fmt.Errorf("%s is not running, and croft status says why: %w", c.WorkloadName(workload), err)
	}
	return b.api.Exec(ctx, running, stdin, stdout, command)
}

// AwaitReady allows for the workload's own time to start, and for its image to be pulled onto a new node.
func (b *BackupTarget) AwaitReady(ctx context.Context, c *plan.Component, workload string) error {
	patience := 2 * podPatience
	for _, unit := range b.units {
		if w := unit.Workload(workload); unit.Name == c.Name && w != nil {
			patience += w.Start
		}
	}
	_, err := b.awaitPod(ctx, c, workload, patience)
	if wait.Interrupted(err) {
		return fmt.Errorf("it did not start within %v", patience)
	}
	return err
}

const podPatience = 3 * time.Minute

// awaitPod waits for a workload to have a pod that is ready. With its error it returns one that runs, if there is one.
func (b *BackupTarget) awaitPod(
	ctx context.Context, c *plan.Component, workload string, patience time.Duration,
) (running *corev1.Pod, err error) {
	own := kubeapi.Pods(c.Namespace) + "?labelSelector=" + labels.Set(kube.PodLabels(c, workload)).String()
	isReady := func(ctx context.Context) (bool, error) {
		pods, err := kubeapi.List[corev1.Pod](ctx, b.api, own)
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
			statuses := pod.Status.ContainerStatuses
			return pod.DeletionTimestamp == nil && len(statuses) > 0 && statuses[0].State.Running != nil
		})
		if running = nil; i >= 0 {
			running = &pods[i]
		}
		return running != nil && running.Status.ContainerStatuses[0].Ready, err
	}
	err = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, patience, true, isReady)
	return running, err
}

func configMaps(operator *plan.Component) string {
	return "/api/v1/namespaces/" + operator.Namespace + "/configmaps"
}

// RecordLiveSQLite replaces the list of c's SQLite files.
func (b *BackupTarget) RecordLiveSQLite(ctx context.Context, c *plan.Component, files []string) error {
	text, _ := json.Marshal(files) // strings always encode
	entry := corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: liveSQLiteMap}, Data: map[string]string{c.Name: string(text)},
	}
	err := b.api.Send(ctx, http.MethodPatch, configMaps(b.operator)+"/"+liveSQLiteMap, entry, nil)
	if apierrors.IsNotFound(err) {
		return b.api.Send(ctx, http.MethodPost, configMaps(b.operator), entry, nil)
	}
	return err
}

// SQLiteFiles returns those that are known in each app's volumes, each as VOLUME/PATH.
func (c *Client) SQLiteFiles(ctx context.Context, p Platform) (map[string][]string, error) {
	operator := p.Plan.Running(plan.BackupOperator)
	if operator == nil {
		return nil, nil
	}
	stored, err := kubeapi.Get[corev1.ConfigMap](ctx, c.api, configMaps(operator)+"/"+liveSQLiteMap)
	if stored == nil {
		return nil, err
	}
	all := map[string][]string{}
	for component, text := range stored.Data {
		var files []string
		_ = json.Unmarshal([]byte(text), &files) // the next backup mends an entry that is damaged
		all[component] = files
	}
	return all, nil
}
