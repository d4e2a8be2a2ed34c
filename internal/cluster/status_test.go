package cluster

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

const revision = "main@sha1:abc"

func stageAt(name string, ready metav1.ConditionStatus, reason string, dependsOn ...string) fluxObject {
	k := fluxObject{ObjectMeta: metav1.ObjectMeta{Name: name}}
	k.Spec.SourceRef.Name = kube.FluxSource
	for _, other := range dependsOn {
		k.Spec.DependsOn = append(k.Spec.DependsOn, struct{ Name string }{other})
	}
	k.Status.Conditions = []metav1.Condition{{
		Type: "Ready", Status: ready, Reason: reason, Message: "because of " + reason,
	}}
	k.Status.LastAppliedRevision, k.Status.Artifact.Revision = revision, revision
	return k
}

// clientOf returns a client for which server is the cluster.
func clientOf(t *testing.T, server *httptest.Server) *Client {
	t.Helper()
	api, err := kubeapi.New("test", &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return &Client{Context: api.Context, api: api}
}

// converged returns a small platform, and a cluster on which it is ready.
func converged(t *testing.T) (Platform, *snapshot) {
	t.Helper()
	var definitions []plan.Definition
	for _, c := range []plan.Component{{Name: "ingress", Role: plan.InternalIngress}, {Name: "db"}, {Name: "app"}} {
		c.Node = "core"
		empty := func(*plan.Graph) (plan.Body, error) { return plan.Body{}, nil }
		definitions = append(definitions, plan.Definition{Component: c, Cluster: empty})
	}
	p, err := (plan.Platform{Definitions: definitions}).Plan(plan.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	s := &snapshot{sources: []fluxObject{stageAt(kube.FluxSource, "True", "")}, nodes: []corev1.Node{{
		ObjectMeta: metav1.ObjectMeta{Name: "core"},
		Spec:       corev1.NodeSpec{PodCIDR: "10.42.31.0/24"},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "100.64.0.11"}},
		},
	}}}
	s.kustomizations = []fluxObject{
		stageAt(kube.FluxSource, "True", ""), stageAt("ingress", "True", ""), stageAt("db", "True", ""),
		stageAt("app.database", "True", "", "db"), stageAt("app", "True", "", "app.database"),
	}
	return Platform{Plan: p, Nodes: map[string]string{"core": "100.64.0.11"}}, s
}

func TestOnlyTheFirstCauseIsNamed(t *testing.T) {
	p, s := converged(t)
	if status := s.explain(p); !status.Healthy() || !status.applied || status.Commit != "abc" {
		t.Fatalf("a converged cluster is %+v", status)
	}
	s.kustomizations[2] = stageAt("db", "False", "BuildFailed")
	s.kustomizations[3] = stageAt("app.database", "False", "DependencyNotReady", "db")
	s.kustomizations[4] = stageAt("app", "False", "DependencyNotReady", "app.database")
	status := s.explain(p)
	diff := cmp.Diff([]string{"db: because of BuildFailed"}, status.firstCauses("abc"))
	if diff != "" || status.applied {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := status.Components[2].Reason; got != "waiting for db, which has failed" {
		t.Errorf("the app's reason is %q", got)
	}

	s.kustomizations[2] = stageAt("db", "Unknown", "Progressing")
	if diff := cmp.Diff([]string{"db: Flux is applying it"}, s.explain(p).firstCauses("abc")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAHostsCertificateDoesNotHoldUpItsIngress(t *testing.T) {
	for reason, want := range map[string]bool{"HealthCheckFailed": true, "BuildFailed": false} {
		p, s := converged(t)
		s.kustomizations = append(s.kustomizations, stageAt("ingress.certificates", "False", reason, "ingress"))
		if status := s.explain(p); (status.applied && status.Healthy()) != want {
			t.Errorf("after %s, the causes are %q", reason, status.causes)
		}
	}
}

func TestReadyAtAnOlderCommitIsNotReady(t *testing.T) {
	p, s := converged(t)
	s.kustomizations[4].Status.LastAppliedRevision = "main@sha1:old"
	if status := s.explain(p); status.Healthy() || status.applied {
		t.Errorf("the status is %+v", status)
	}
}

func TestAStoppedAppIsNotReady(t *testing.T) {
	p, s := converged(t)
	s.kustomizations[2].Spec.Suspend = true
	s.deployments = []appsv1.Deployment{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "app", Name: "app"},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32)},
	}}
	got := strings.Join(s.explain(p).causes, "\n")
	namesSuspension := strings.Contains(got, "db: it is suspended")
	if !namesSuspension || !strings.Contains(got, "app: its Deployment is scaled to zero") {
		t.Errorf("the causes are %q", got)
	}
}

func TestSomeoneElsesFluxIsNotTakenOver(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || !strings.HasSuffix(r.URL.Path, "/kustomizations") {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"items": [{"metadata": {"name": "flux-system"}}]}`)
	}))
	defer server.Close()
	p, _ := converged(t)
	_, err := clientOf(t, server).Bootstrap(t.Context(), p, Options{}, nil)
	if err == nil || !strings.Contains(err.Error(), "already has a Flux that croft did not set up") {
		t.Errorf("got %v", err)
	}
}

func TestALoopAmongKustomizationsEnds(t *testing.T) {
	p, s := converged(t)
	s.kustomizations[2] = stageAt("db", "False", "DependencyNotReady", "app")
	s.kustomizations[3] = stageAt("app.database", "False", "DependencyNotReady", "db")
	s.kustomizations[4] = stageAt("app", "False", "DependencyNotReady", "app.database")
	if s.explain(p).Healthy() {
		t.Error("it is healthy")
	}
}

func TestAClusterThatTheTreeCannotWorkOnIsExplained(t *testing.T) {
	for want, change := range map[string]func(*snapshot){
		"core is not in the cluster": func(s *snapshot) { s.nodes = nil },
		"core is not ready":          func(s *snapshot) { s.nodes[0].Status.Conditions = nil },
		"has the address 192.0.2.1": func(s *snapshot) {
			s.nodes[0].Status.Addresses[0].Address = "192.0.2.1"
		},
		`has the pod subnet "10.42.32.0/24"`: func(s *snapshot) { s.nodes[0].Spec.PodCIDR = "10.42.32.0/24" },
		"Flux cannot fetch the repository: b": func(s *snapshot) {
			s.sources[0] = stageAt(kube.FluxSource, "False", "GitOperationFailed")
		},
		"k3s's own Traefik": func(s *snapshot) {
			s.deployments = []appsv1.Deployment{{
				ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "traefik"},
			}}
		},
	} {
		p, s := converged(t)
		change(s)
		if got := s.explain(p).Problems; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("the problems are %q, want one with %q", got, want)
		}
	}
}
