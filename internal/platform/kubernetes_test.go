package platform_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

// A cluster is a second target in miniature. It sees only the plan, and names no component.
type cluster struct {
	t *testing.T
	*plan.Plan
}

func (c cluster) port(component, name string) int32 {
	declared := c.Declared()
	port, _ := declared[slices.IndexFunc(declared, func(d *plan.Component) bool { return d.Name == component })].Port(name)
	return int32(port.Number)
}

func secretKey(secret plan.Secret) string {
	return strings.NewReplacer("/", "_", "-", "_").Replace(secret.Name)
}

// expand leaves secrets to the kubelet and the domain to Flux.
func (c cluster) expand(unit plan.Unit, text plan.Text) string {
	parts, err := c.Resolve(unit.Name, text)
	if err != nil {
		c.t.Fatal(err)
	}
	var out strings.Builder
	for _, part := range parts {
		switch part.Kind {
		case plan.Typed, plan.Known:
			out.WriteString(part.Text)
		case plan.SecretValue:
			out.WriteString("$(" + secretKey(part.Secret) + ")")
		case plan.Domain:
			out.WriteString("${DOMAIN}")
		case plan.InternalLabel:
			out.WriteString("${INTERNAL}")
		case plan.InsideHost:
			out.WriteString(part.Component + "." + part.Component + ".svc")
		case plan.BindHost:
			out.WriteString("0.0.0.0")
		case plan.PortNumber:
			out.WriteString(strconv.Itoa(int(c.port(part.Component, part.Name))))
		case plan.IngressSources:
			out.WriteString("10.42.0.0/32")
		case plan.OutsidePort:
		default:
			c.t.Fatalf("%s uses a reference of kind %d", text, part.Kind)
		}
	}
	return out.String()
}

func (c cluster) deployment(unit plan.Unit) appsv1.Deployment {
	w, probe := unit.Workload, unit.Readiness()
	container := corev1.Container{
		Name: unit.Name, Image: w.Program.Image,
		SecurityContext: &corev1.SecurityContext{RunAsUser: w.User},
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
			HTTPGet: &corev1.HTTPGetAction{Path: probe.Path, Port: intstr.FromInt32(c.port(unit.Name, probe.Port))},
		}},
	}
	for _, secret := range unit.Reads {
		container.Env = append(container.Env, corev1.EnvVar{Name: secretKey(secret), ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: unit.Name}, Key: secretKey(secret)},
		}})
	}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: c.expand(unit, w.Env[name])})
	}
	return appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: unit.Name, Namespace: unit.Name},
		Spec: appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			NodeSelector: map[string]string{corev1.LabelHostname: unit.Node},
			Containers:   []corev1.Container{container},
		}}},
	}
}

func (c cluster) ingress(unit plan.Unit) networkingv1.Ingress {
	return networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Name: unit.Name, Namespace: unit.Name},
		Spec: networkingv1.IngressSpec{
			IngressClassName: new(string(unit.Route.Exposure)),
			Rules:            []networkingv1.IngressRule{{Host: c.expand(unit, "((host))")}},
		},
	}
}

// policies admits each call that any unit makes to or from the named one.
func (c cluster) policies(name string) (policies []networkingv1.NetworkPolicy) {
	for _, caller := range c.Units {
		for _, call := range caller.Reaches {
			if caller.Name != name && call.Component != name {
				continue
			}
			policies = append(policies, networkingv1.NetworkPolicy{
				ObjectMeta: metav1.ObjectMeta{Name: "allow-from-" + caller.Name, Namespace: call.Component},
				Spec: networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{
					From:  []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: caller.Name}}}},
					Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(c.port(call.Component, call.Port)))}},
				}}},
			})
		}
	}
	return policies
}

func TestThePlanHoldsAllThatKubernetesNeedsForAnAppWithADatabase(t *testing.T) {
	p, err := plan.New(platform.Definitions(parse(t, string(spec.Starter()))), plan.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	c := cluster{t, p}
	reader := p.Units[slices.IndexFunc(p.Units, func(u plan.Unit) bool { return u.Name == "reader" })]

	pod := c.deployment(reader).Spec.Template.Spec
	container, ingress := pod.Containers[0], c.ingress(reader).Spec
	env := map[string]string{}
	for _, variable := range container.Env {
		env[variable.Name] = variable.Value
	}
	var admitted []string
	for _, policy := range c.policies("reader") {
		admitted = append(admitted, policy.Namespace+" "+policy.Name+" "+policy.Spec.Ingress[0].Ports[0].Port.String())
	}
	for what, pair := range map[string][2]any{
		"image":        {container.Image, "docker.io/miniflux/miniflux:2.3.5"},
		"user":         {*container.SecurityContext.RunAsUser, int64(65534)},
		"node":         {pod.NodeSelector[corev1.LabelHostname], "core"},
		"probe":        {*container.ReadinessProbe.HTTPGet, corev1.HTTPGetAction{Path: "/healthcheck", Port: intstr.FromInt32(8080)}},
		"secret":       {container.Env[0].ValueFrom.SecretKeyRef.Key, "database_reader"},
		"database URL": {env["DATABASE_URL"], "postgresql://reader:$(database_reader)@postgres.postgres.svc:5432/reader?sslmode=disable"},
		"own URL":      {env["BASE_URL"], "https://reader.${INTERNAL}.${DOMAIN}"},
		"address":      {env["LISTEN_ADDR"], "0.0.0.0:8080"},
		"route":        {*ingress.IngressClassName + " " + ingress.Rules[0].Host, "internal reader.${INTERNAL}.${DOMAIN}"},
		"policies":     {admitted, []string{"reader allow-from-gatus 8080", "postgres allow-from-reader 5432"}},
		"start order":  {p.Needs(reader.Component), []string{"postgres"}},
	} {
		if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", what, diff)
		}
	}
}
