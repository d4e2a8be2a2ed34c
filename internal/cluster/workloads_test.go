package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// withCache returns a converged platform whose app has a second workload, named cache.
func withCache(t *testing.T) (Platform, *snapshot) {
	t.Helper()
	p, s := converged(t)
	p.Plan.Units[2].Workloads = []plan.Workload{{}, {Name: "cache"}}
	return p, s
}

func deploymentOf(namespace, name string, replicas int32) appsv1.Deployment {
	return appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas},
		Status:     appsv1.DeploymentStatus{AvailableReplicas: replicas},
	}
}

// podOf returns a pod of one of the app's Deployments.
func podOf(deployment string, status corev1.ContainerStatus) corev1.Pod {
	status.Name = deployment
	labels := map[string]string{kube.NameLabel: deployment}
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "app", Name: deployment + "-0", Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: deployment}}},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{status}},
	}
}

func writeJSON(t *testing.T, w http.ResponseWriter, value any) {
	t.Helper()
	if err := json.NewEncoder(w).Encode(value); err != nil {
		t.Error(err)
	}
}

func TestTheStatusNamesTheWorkloadThatFails(t *testing.T) {
	p, s := withCache(t)
	want := func(cause string) {
		t.Helper()
		if diff := cmp.Diff([]string{cause}, s.explain(p).causes); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	s.deployments = []appsv1.Deployment{deploymentOf("app", "app", 1), deploymentOf("app", "app-cache", 0)}
	want("app: cache: its Deployment is scaled to zero")

	exited := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3}}
	s.deployments = nil
	s.pods = []corev1.Pod{podOf("app-cache", corev1.ContainerStatus{State: exited, RestartCount: 5})}
	want("app: cache: it keeps exiting, last with status 3; croft logs shows what it printed")
}

func TestTheStatusCountsTheRestartsOfAllOfAComponentsPods(t *testing.T) {
	p, s := withCache(t)
	replaced := podOf("app", corev1.ContainerStatus{RestartCount: 4})
	replaced.Status.Phase = corev1.PodFailed
	s.pods = []corev1.Pod{
		podOf("app", corev1.ContainerStatus{RestartCount: 1}),
		podOf("app-cache", corev1.ContainerStatus{RestartCount: 2}),
		replaced,
	}
	got := map[string]int{}
	for _, c := range s.explain(p).Components {
		got[c.Name] = c.Restarts
	}
	if diff := cmp.Diff(map[string]int{"ingress": 0, "db": 0, "app": 3}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheLogsOfAComponentHoldEachOfItsWorkloads(t *testing.T) {
	p, _ := withCache(t)
	mux := http.NewServeMux()
	mux.HandleFunc("/api/v1/namespaces/flux-system/configmaps/croft", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(t, w, corev1.ConfigMap{Data: map[string]string{"platform": p.ID}})
	})
	mux.HandleFunc("/api/v1/pods", func(w http.ResponseWriter, _ *http.Request) {
		var running corev1.ContainerStatus
		writeJSON(t, w, corev1.PodList{Items: []corev1.Pod{podOf("app", running), podOf("app-cache", running)}})
	})
	mux.HandleFunc("/api/v1/namespaces/app/pods/{pod}/log", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "2026-01-02T03:04:05Z from", r.PathValue("pod"))
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	both := []string{"app: from app-0", "app.cache: from app-cache-0"}
	for names, want := range map[string][]string{"app": both, "app.cache": both[1:], "app.cache app": both} {
		var got []string
		err := clientOf(t, server).Logs(t.Context(), p, strings.Fields(names), -1, false, func(line Line) error {
			got = append(got, line.Name+": "+line.Text)
			return nil
		})
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("for %s the error is %v, and the lines (-want +got):\n%s", names, err, diff)
		}
	}
}

// A deploymentServer is an API server that has only Deployments, which can be listed and patched.
type deploymentServer struct {
	mu    sync.Mutex
	items []appsv1.Deployment
}

func (d *deploymentServer) start(t *testing.T) *httptest.Server {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /apis/apps/v1/deployments", func(w http.ResponseWriter, _ *http.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		writeJSON(t, w, appsv1.DeploymentList{Items: d.items})
	})
	const one = "/apis/apps/v1/namespaces/{namespace}/deployments/{name}"
	mux.HandleFunc("PATCH "+one, func(_ http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		i := slices.IndexFunc(d.items, func(item appsv1.Deployment) bool { return item.Name == r.PathValue("name") })
		// Decoding over the object changes just the fields that the patch has.
		if err := json.NewDecoder(r.Body).Decode(&d.items[i]); err != nil {
			t.Error(err)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func (d *deploymentServer) replicas() map[string]int32 {
	d.mu.Lock()
	defer d.mu.Unlock()
	replicas := map[string]int32{}
	for _, item := range d.items {
		replicas[item.Name] = *item.Spec.Replicas
	}
	return replicas
}

func TestAHoldStopsEveryWorkloadOfTheComponentAndNoOther(t *testing.T) {
	p, _ := withCache(t)
	deployments := &deploymentServer{items: []appsv1.Deployment{
		deploymentOf("app", "app", 1), deploymentOf("app", "app-cache", 2), deploymentOf("db", "db", 1),
	}}
	target := &BackupTarget{api: clientOf(t, deployments.start(t)).api}

	if err := target.Hold(t.Context(), []plan.Hold{{Component: p.Plan.Component("app")}}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]int32{"app": 0, "app-cache": 0, "db": 1}, deployments.replicas()); diff != "" {
		t.Errorf("the replicas while held (-want +got):\n%s", diff)
	}
	if err := target.Release(t.Context()); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]int32{"app": 1, "app-cache": 2, "db": 1}, deployments.replicas()); diff != "" {
		t.Errorf("the replicas once released (-want +got):\n%s", diff)
	}
}
