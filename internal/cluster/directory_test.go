package cluster

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/cluster/pocketid"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

func withProvider(t *testing.T) (Platform, *snapshot) {
	t.Helper()
	p, s := converged(t)
	var definitions []plan.Definition
	for _, c := range []plan.Component{
		{Name: "ingress", Role: plan.InternalIngress, Ports: []plan.Port{{Number: 443}}},
		{Name: "edge", Role: plan.EdgeIngress, Ports: []plan.Port{{Number: 8443}}},
		{
			Name: "idp", Role: plan.IdentityProvider,
			Directory: &plan.Directory{Name: "our-home", SignIn: []string{"users"}},
		},
		{
			Name: "gate", Title: "Gate", Role: plan.LoginGate,
			Route:  &plan.Route{Host: "sso", Exposure: plan.Internal},
			Client: &plan.OIDCClient{Callbacks: []string{"/back"}},
		},
		{
			Name: "app", Title: "App", App: true,
			Route:  &plan.Route{Host: "www", Exposure: plan.Edge, Groups: []string{"family"}},
			Client: &plan.OIDCClient{Callbacks: []string{"/back", "app.mobile:///back"}},
		},
	} {
		c.Node = "core"
		empty := func(*plan.Graph) (plan.Body, error) { return plan.Body{}, nil }
		definitions = append(definitions, plan.Definition{Component: c, Cluster: empty})
	}
	var err error
	if p.Plan, err = (plan.Platform{Definitions: definitions}).Plan(plan.Cluster); err != nil {
		t.Fatal(err)
	}
	return p, s
}

func TestEachClientGetsItsURLsGroupsAndSecret(t *testing.T) {
	p, _ := withProvider(t)
	p.Domain, p.Internal, p.Values = "example.com", "in", secrets.Values{"oidc/gate": "one", "oidc/app": "two"}
	want := []pocketid.Client{
		{
			ID: "gate", Name: "our-home", Secret: "one",
			Callbacks: []string{"https://sso.in.example.com/back"}, Groups: []string{"users"},
		},
		{
			ID: "app", Name: "App", Secret: "two", Home: "https://www.example.com:8443",
			Callbacks: []string{"https://www.example.com:8443/back", "app.mobile:///back"}, Groups: []string{"family"},
		},
	}
	if diff := cmp.Diff(want, p.directory().Clients); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAProviderWithoutUsersAsksForBootstrap(t *testing.T) {
	p, s := withProvider(t)
	s.kustomizations = append(s.kustomizations, stageAt("idp", "False", "HealthCheckFailed"))
	s.pods = []corev1.Pod{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "idp"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "idp"}}},
		Status: corev1.PodStatus{
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}}
	s.markers = []corev1.ConfigMap{{ObjectMeta: metav1.ObjectMeta{Namespace: "idp"}, Data: map[string]string{}}}
	want := []string{"idp: its route is held back until its users exist; run croft bootstrap"}
	if diff := cmp.Diff(want, s.explain(p).causes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	s.markers[0].Data[kube.ProvisionedKey] = "true"
	if diff := cmp.Diff([]string{"idp: because of HealthCheckFailed"}, s.explain(p).causes); diff != "" {
		t.Errorf("once it is provisioned (-want +got):\n%s", diff)
	}
}
