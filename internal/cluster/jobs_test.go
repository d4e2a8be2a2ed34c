package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// A jobCluster holds the objects of the job app.tidy, and serves them as an API server would.
type jobCluster struct {
	mu      sync.Mutex
	cronJob batchv1.CronJob
	runs    []batchv1.Job
	pods    []corev1.Pod
	// next is what becomes of the pod of a run that is made.
	next corev1.PodStatus
}

func jobMeta(name string, at time.Time) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: "app", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(at),
		Labels: map[string]string{kube.JobLabel: "tidy"},
	}
}

func newJobCluster(t *testing.T) (Platform, *jobCluster) {
	t.Helper()
	body := plan.Body{Workloads: []plan.Workload{{Name: "tidy", Schedule: "0 3 * * *"}}}
	p, err := plan.Platform{Definitions: []plan.Definition{{
		Component: plan.Component{Name: "app", Node: "core"},
		Cluster:   func(*plan.Graph) (plan.Body, error) { return body, nil },
	}}}.Plan(plan.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	c := &jobCluster{cronJob: batchv1.CronJob{
		ObjectMeta: jobMeta("app-tidy", noon.AddDate(0, -1, 0)),
		Spec:       batchv1.CronJobSpec{Schedule: "0 3 * * *", TimeZone: new("Europe/Paris")},
		Status:     batchv1.CronJobStatus{LastScheduleTime: new(metav1.NewTime(noon.Add(-10 * time.Hour)))},
	}}
	return Platform{Plan: p, ID: "mine"}, c
}

func inState(phase corev1.PodPhase, state corev1.ContainerState) corev1.PodStatus {
	return corev1.PodStatus{
		Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: "main", ContainerID: "1", State: state}},
	}
}

func exitedWith(code int32, reason string) corev1.PodStatus {
	state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}}
	if code == 0 {
		return inState(corev1.PodSucceeded, state)
	}
	return inState(corev1.PodFailed, state)
}

var (
	podRunning  = inState(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	podUnpulled = inState(corev1.PodPending,
		corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}})
	podUnscheduled = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: "anti-affinity"},
	}}
)

// add adds a run that is newer than the others, as the controllers would leave it once its pod has a status.
func (c *jobCluster) add(status corev1.PodStatus, owners ...metav1.OwnerReference) batchv1.Job {
	n := len(c.runs)
	run := batchv1.Job{ObjectMeta: jobMeta(fmt.Sprint("run-", n), noon.Add(time.Duration(n-60)*time.Minute))}
	if run.OwnerReferences = owners; owners == nil {
		run.OwnerReferences = []metav1.OwnerReference{{UID: c.cronJob.UID, Controller: new(true)}}
	}
	ends := map[corev1.PodPhase]batchv1.JobConditionType{
		corev1.PodSucceeded: batchv1.JobComplete, corev1.PodFailed: batchv1.JobFailed,
	}
	if end := ends[status.Phase]; end != "" {
		run.Status.Conditions = []batchv1.JobCondition{{Type: end, Status: corev1.ConditionTrue}}
	}
	pod := corev1.Pod{ObjectMeta: jobMeta(fmt.Sprint("pod-", n), noon), Status: status, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "tidy:1"}}, ActiveDeadlineSeconds: new(int64(90)),
	}}
	if status.Conditions == nil {
		pod.Spec.NodeName = "core"
	}
	pod.OwnerReferences = []metav1.OwnerReference{{UID: run.UID, Controller: new(true)}}
	c.runs, c.pods = append(c.runs, run), append(c.pods, pod)
	return run
}

func TestAJobsStatusFollowsItsRunsAndIsNotItsApps(t *testing.T) {
	timedOut := exitedWith(143, "Error")
	timedOut.Reason = "DeadlineExceeded"
	type pods = []corev1.PodStatus
	for want, statuses := range map[string]pods{
		"scheduled":                                              nil,
		"scheduled; succeeded":                                   {exitedWith(3, "Error"), exitedWith(0, "")},
		"scheduled; failed exited with status 3":                 {exitedWith(0, ""), exitedWith(3, "Error")},
		"running; failed it was killed for using more than":      {exitedWith(137, "OOMKilled"), podRunning},
		"scheduled; failed it was ended at its timeout of 1m30s": {timedOut},
		"stuck the image tidy:1 cannot be pulled":                {podUnpulled},
		"running": {podUnscheduled, podRunning},
	} {
		p, c := newJobCluster(t)
		for _, status := range statuses {
			c.add(status)
		}
		s := &snapshot{pods: c.pods}
		jobs := s.explainJobs(p.Plan, []batchv1.CronJob{c.cronJob}, c.runs, noon)
		got := strings.TrimSpace(fmt.Sprint(jobs[0].State, " ", jobs[0].Reason))
		if last := jobs[0].Last; last != nil {
			got += strings.TrimSpace(fmt.Sprint("; ", last.Result, " ", last.Reason))
		}
		isWell := !strings.Contains(want, "failed") && !strings.Contains(want, "stuck")
		if !strings.HasPrefix(got, want) || jobs.Healthy() != isWell {
			t.Errorf("it is %q, and healthy is %v; want %q", got, jobs.Healthy(), want)
		}
		if next := jobs[0].Next.Format(time.RFC3339); next != "2026-03-03T03:00:00+01:00" {
			t.Errorf("%s: its next run is at %s", want, next)
		}
		if v := s.workloads("app", nil); v.state != "" {
			t.Errorf("%s: the app is %+v", want, v)
		}
	}
}

func TestAJobIsStuckOnceOverdueUnlessItIsSuspended(t *testing.T) {
	p, c := newJobCluster(t)
	stateTomorrow := func() health.JobState {
		return new(snapshot).explainJobs(p.Plan, []batchv1.CronJob{c.cronJob}, nil, noon.AddDate(0, 0, 1))[0].State
	}
	if state := stateTomorrow(); state != health.JobStuck {
		t.Errorf("it is %s", state)
	}
	c.cronJob.Spec.Suspend = new(true)
	if state := stateTomorrow(); state != health.JobSuspended {
		t.Errorf("suspended, it is %s", state)
	}
}

func (c *jobCluster) serve(t *testing.T) *Client {
	t.Helper()
	mux := http.NewServeMux()
	handle := func(pattern string, answer func(*http.Request) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.mu.Lock()
			defer c.mu.Unlock()
			_ = json.NewEncoder(w).Encode(answer(r))
		})
	}
	const runs = "/apis/batch/v1/namespaces/app/jobs"
	listRuns := func(*http.Request) any { return batchv1.JobList{Items: c.runs} }
	handle("GET /api/v1"+inFlux+"/configmaps/"+markerName, func(*http.Request) any {
		return corev1.ConfigMap{Data: map[string]string{"platform": "mine"}}
	})
	handle("GET /apis/batch/v1/namespaces/app/cronjobs/app-tidy", func(*http.Request) any { return c.cronJob })
	handle("GET /api/v1/namespaces/app/pods", func(*http.Request) any { return corev1.PodList{Items: c.pods} })
	handle("GET /apis/batch/v1/jobs", listRuns)
	handle("GET "+runs, listRuns)
	handle("GET "+runs+"/{name}", func(*http.Request) any { return c.runs[len(c.runs)-1] })
	handle("POST "+runs, func(r *http.Request) any {
		var run batchv1.Job
		if err := json.NewDecoder(r.Body).Decode(&run); err != nil || run.OwnerReferences == nil {
			t.Errorf("the new Job has no owner: %v", err)
		}
		return c.add(c.next, run.OwnerReferences...)
	})
	handle("DELETE "+runs+"/{name}", func(r *http.Request) any {
		for i := range c.runs {
			// Otherwise a Job's pod stays.
			if c.runs[i].Name == r.PathValue("name") && r.FormValue("propagationPolicy") == "Background" {
				c.runs[i].DeletionTimestamp = new(metav1.Now())
			}
		}
		return nil
	})
	mux.HandleFunc("GET /api/v1/namespaces/app/pods/{pod}/log", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "2026-03-02T12:00:00Z from %s\n", r.PathValue("pod"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return clientOf(t, server)
}

// left names the runs that have not been deleted.
func (c *jobCluster) left() (names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, run := range runsOf(&c.cronJob, c.runs) {
		names = append(names, run.Name)
	}
	return names
}

func TestARunOnDemandShowsItsOwnOutputAndResult(t *testing.T) {
	p, c := newJobCluster(t)
	c.add(exitedWith(0, ""))
	c.next = exitedWith(3, "Error")
	var lines []string
	collect := func(line string) error {
		lines = append(lines, line)
		return nil
	}
	run, err := c.serve(t).RunJob(t.Context(), p, "app", "tidy", collect, func(warning string) { t.Error(warning) })
	if err != nil || run.Result != health.RunFailed || run.Reason != "exited with status 3" {
		t.Errorf("the run: %+v, %v", run, err)
	}
	if diff := cmp.Diff([][]string{{"from pod-1"}, {"run-0", "run-1"}}, [][]string{lines, c.left()}); diff != "" {
		t.Errorf("its output, and the job's runs (-want +got):\n%s", diff)
	}
}

func TestARunOnDemandEndsWithItsCaller(t *testing.T) {
	p, c := newJobCluster(t)
	c.next = podRunning
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	pressCtrlC := func(string) error {
		interrupt()
		return nil
	}
	_, err := c.serve(t).RunJob(ctx, p, "app", "tidy", pressCtrlC, func(warning string) { t.Error(warning) })
	if !errors.Is(err, context.Canceled) || c.left() != nil {
		t.Errorf("it ends with %v, and leaves %v", err, c.left())
	}
}

func TestNoRunStartsBesideAnotherOrDuringARestore(t *testing.T) {
	for want, prepare := range map[string]func(*jobCluster){
		"is running already": func(c *jobCluster) { c.add(podRunning) },
		"no two runs overlap": func(c *jobCluster) { // it has only just been made
			c.add(corev1.PodStatus{Phase: corev1.PodPending})
			c.pods[0].CreationTimestamp = metav1.Now()
		},
		"a restore has stopped": func(c *jobCluster) { c.cronJob.Annotations = map[string]string{heldKey: "null"} },
	} {
		p, c := newJobCluster(t)
		prepare(c)
		before := len(c.left())
		_, err := c.serve(t).RunJob(t.Context(), p, "app", "tidy", nil, nil)
		if !strings.Contains(fmt.Sprint(err), want) || len(c.left()) != before {
			t.Errorf("it ends with %v and the runs %v; want %q", err, c.left(), want)
		}
	}
}

func TestARunOnDemandReplacesOneThatCannotStart(t *testing.T) {
	for cause, prepare := range map[string]func(*jobCluster){
		"cannot be pulled": func(c *jobCluster) {
			c.add(podUnpulled)
			c.add(podUnscheduled) // it waits for its turn
		},
		"is not ready yet": func(c *jobCluster) { c.add(corev1.PodStatus{Phase: corev1.PodPending}) },
		"makes no pod": func(c *jobCluster) {
			c.add(podUnpulled)
			c.pods = nil
		},
	} {
		p, c := newJobCluster(t)
		prepare(c)
		s := &snapshot{pods: c.pods}
		job := s.explainJobs(p.Plan, []batchv1.CronJob{c.cronJob}, c.runs, noon.Add(time.Hour))[0]
		if job.State != health.JobStuck || !strings.Contains(job.Reason, "croft run app tidy replaces") {
			t.Errorf("%s: it is %s: %s", cause, job.State, job.Reason)
		}

		c.next = exitedWith(0, "")
		var warning string
		ignore := func(string) error { return nil }
		run, err := c.serve(t).RunJob(t.Context(), p, "app", "tidy", ignore, func(text string) { warning = text })
		if err != nil || run.Result != health.RunSucceeded || len(c.left()) != 1 || !strings.Contains(warning, cause) {
			t.Errorf("%s: the run is %+v, %v, with the warning %q, and leaves %v", cause, run, err, warning, c.left())
		}
	}
}

func TestARestoreEndsARunAndKeepsTheHistory(t *testing.T) {
	p, c := newJobCluster(t)
	c.add(exitedWith(3, "Error"))
	c.add(podRunning)
	target := &BackupTarget{api: c.serve(t).api}
	if err := target.Hold(t.Context(), []plan.Hold{{Component: p.Plan.Component("app")}}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"run-0"}, c.left()); diff != "" {
		t.Errorf("the runs (-want +got):\n%s", diff)
	}
}
