package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/kube"
)

const (
	runPollInterval = 500 * time.Millisecond
	// obstaclePatience is how long a run may be unable to start, since a pull or a volume can fail once and then work.
	obstaclePatience = time.Minute
	// pendingPatience is how long a pod may take to start when nothing is known to be wrong. The alert has the same.
	pendingPatience = 15 * time.Minute
)

// RunJob runs one of an app's jobs now, and calls each with the lines that it prints. It ends the run if ctx ends, or
// if the run cannot start. If it only loses touch with the cluster, the run goes on.
func (c *Client) RunJob(
	ctx context.Context, p Platform, app, job string, each func(line string) error, warn func(string),
) (health.Run, error) {
	if err := c.checkOwner(ctx, p, true); err != nil {
		return health.Run{}, err
	}
	component := p.Plan.Component(app)
	name := component.WorkloadName(job)
	run, err := c.startRun(ctx, name, component.Namespace, kube.ObjectName(component, job), warn)
	if err != nil {
		return health.Run{}, err
	}
	f := &follower{Client: c, run: run, each: each, warn: warn, shown: map[string]bool{}}
	err = wait.PollUntilContextCancel(ctx, runPollInterval, true, f.step)
	switch {
	case ctx.Err() != nil, f.gaveUp:
		if err := deleteRun(context.WithoutCancel(ctx), c.api, run); err != nil {
			warn(fmt.Sprintf("the run of %s goes on, since it could not be ended: %v", name, err))
		}
	case err != nil:
		err = fmt.Errorf("%w; the run of %s goes on, and croft status will have its result", err, name)
	}
	return f.result, err
}

// startRun makes a Job as the CronJob would. That owns it, so it counts in the job's history and for its alerts.
func (c *Client) startRun(
	ctx context.Context, name, namespace, object string, warn func(string),
) (*batchv1.Job, error) {
	cronJob, err := kubeapi.Get[batchv1.CronJob](ctx, c.api, "/apis/batch/v1/namespaces/"+namespace+"/cronjobs/"+object)
	switch {
	case err != nil:
		return nil, err
	case cronJob == nil:
		return nil, fmt.Errorf("%s is not in the cluster yet; run croft render, then commit and push", name)
	case cronJob.Annotations[heldKey] != "":
		return nil, fmt.Errorf("%s cannot run now: %s", name, heldJobCause)
	}
	// If a run starts just after this, the pods' anti-affinity makes the later wait.
	if err := c.makeWayForRun(ctx, name, cronJob, warn); err != nil {
		return nil, err
	}
	template := cronJob.Spec.JobTemplate
	run := &batchv1.Job{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	run.GenerateName = object + "-run-"
	run.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob")),
	}
	// Not under ctx: a run that was made has to be known, to be ended.
	if err := c.api.Send(context.WithoutCancel(ctx), http.MethodPost, runsPath(namespace), run, run); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return run, nil
}

// makeWayForRun ends a job's run that cannot start, with any that wait behind it. It fails if one is under way.
func (c *Client) makeWayForRun(ctx context.Context, name string, cronJob *batchv1.CronJob, warn func(string)) error {
	runs, err := kubeapi.List[batchv1.Job](ctx, c.api, runsPath(cronJob.Namespace)+ofJobs)
	runs = slices.DeleteFunc(runsOf(cronJob, runs), func(run batchv1.Job) bool { return runEnd(&run) != nil })
	if err != nil || len(runs) == 0 {
		return err
	}
	s, err := c.surroundings(ctx, cronJob.Namespace)
	if err != nil {
		return err
	}
	var cause string
	for _, run := range runs {
		cause = cmp.Or(cause, s.whyStuck(&run, time.Now()))
	}
	if cause == "" || slices.ContainsFunc(runs, s.isAtWork) {
		return fmt.Errorf("%s is running already, and no two runs overlap", name)
	}
	for _, run := range runs {
		if err := deleteRun(ctx, c.api, &run); err != nil {
			return fmt.Errorf("end the run of %s that cannot start: %w", name, err)
		}
	}
	warn(fmt.Sprintf("this replaces a run of %s that could not start: %s", name, cause))
	return nil
}

// deleteRun ends a run, and leaves no result. Its pod takes a moment longer to go.
func deleteRun(ctx context.Context, api *kubeapi.Client, run *batchv1.Job) error {
	at := runsPath(run.Namespace) + "/" + run.Name + "?propagationPolicy=Background"
	if err := api.Send(ctx, http.MethodDelete, at, nil, nil); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// endRuns ends the runs of the chosen jobs.
func (b *BackupTarget) endRuns(ctx context.Context, chosen choice) error {
	runs, err := kubeapi.List[batchv1.Job](ctx, b.api, allRuns)
	for _, run := range runs {
		if chosen(run.ObjectMeta, false) && runEnd(&run) == nil {
			err = errors.Join(err, deleteRun(ctx, b.api, &run))
		}
	}
	return err
}

// A follower passes on a run's output, and finds its result.
type follower struct {
	*Client
	run  *batchv1.Job
	each func(line string) error
	warn func(string)

	// shown names the containers whose output has been passed on.
	shown map[string]bool
	// unableSince is when the run was first seen not to start, and gaveUp says that it is to be ended.
	unableSince time.Time
	gaveUp      bool
	result      health.Run
}

// step looks at the run once, and reports whether it has a result.
func (f *follower) step(ctx context.Context) (done bool, err error) {
	run, err := kubeapi.Get[batchv1.Job](ctx, f.api, runsPath(f.run.Namespace)+"/"+f.run.Name)
	if err != nil {
		return false, err
	}
	if run == nil {
		f.result = health.Run{Result: health.RunInterrupted, Reason: "its Job was deleted, as a restore does"}
		return true, nil
	}
	// After the Job, so that the pod of a run that has ended has too.
	s, err := f.surroundings(ctx, run.Namespace)
	if err != nil {
		return false, err
	}
	pod := s.podOf(run)
	if pod != nil {
		if err := f.showOutput(ctx, pod); err != nil {
			return false, err
		}
	}
	if result := s.resultOf(run); result != nil {
		f.result = *result
		return true, nil
	}
	obstacle := s.obstacleTo(run)
	if pod == nil {
		obstacle = noPodCause(run)
	}
	switch {
	case pod != nil && pod.Status.Phase != corev1.PodPending, obstacle == "":
		f.unableSince = time.Time{}
	case f.unableSince.IsZero():
		f.unableSince = time.Now()
	case time.Since(f.unableSince) > obstaclePatience:
		f.result, f.gaveUp = health.Run{Result: health.RunFailed, Reason: obstacle}, true
	}
	return f.gaveUp, nil
}

// surroundings reads what explains the pods of a namespace's runs.
func (c *Client) surroundings(ctx context.Context, namespace string) (*snapshot, error) {
	s := &snapshot{}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(kubeapi.ListInto(ctx, c.api, &s.pods, kubeapi.Pods(namespace)+ofJobs))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.nodes, "/api/v1/nodes"))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.claims, "/api/v1/namespaces/"+namespace+"/persistentvolumeclaims"))
	group.Go(kubeapi.ListInto(ctx, c.api, &s.failedMounts, failedMountsPath))
	return s, group.Wait()
}

// showOutput follows each container that has started to its end, in the order in which they run.
func (f *follower) showOutput(ctx context.Context, pod *corev1.Pod) error {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		hasStarted := status.State.Waiting == nil && status.ContainerID != ""
		if !hasStarted || f.shown[status.Name] {
			continue
		}
		f.shown[status.Name] = true
		var outputErr error
		container := kubeapi.Container{Namespace: pod.Namespace, Pod: pod.Name, Name: status.Name}
		err := f.api.ReadLog(ctx, container, url.Values{"follow": {"true"}}, func(_ time.Time, text string) error {
			outputErr = f.each(text)
			return outputErr
		})
		if err := cmp.Or(outputErr, ctx.Err()); err != nil {
			f.gaveUp = true
			return err
		}
		if err != nil {
			f.warn(fmt.Sprintf("the rest of the output is only in croft logs: %v", err))
		}
	}
	return nil
}
