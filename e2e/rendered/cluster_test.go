package rendered

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A cluster holds what Flux has applied.
type cluster struct {
	t       tester
	files   repository
	stages  map[string]*stage
	objects []*object
	byID    map[string]*object
}

// An object is as the API server receives it.
type object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	stage             string
	json              []byte
}

func (o *object) String() string { return path.Join(o.Kind, o.Namespace, o.Name) }

// definers names the stage that brings each API group that Kubernetes lacks. Flux's own are there from the start.
var definers = map[string]string{
	"kustomize.toolkit.fluxcd.io": fluxSystem,
	"source.toolkit.fluxcd.io":    fluxSystem,
	"helm.toolkit.fluxcd.io":      fluxSystem,
	"cert-manager.io":             "cert-manager",
	"k8up.io":                     "k8up",
	"postgresql.cnpg.io":          "cloudnative-pg",
	"secrets.infisical.com":       "infisical-infra",
	"traefik.io":                  "traefik-crds.definitions",
}

var (
	clusterScoped = []string{
		"Namespace", "ClusterRole", "ClusterRoleBinding", "IngressClass", "ClusterIssuer", "StorageClass",
		"PersistentVolume", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	}
	preexisting   = []string{fluxSystem, "kube-system"}
	strictDecoder = func() runtime.Decoder {
		scheme := runtime.NewScheme()
		err := errors.Join(
			corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), batchv1.AddToScheme(scheme),
			networkingv1.AddToScheme(scheme), rbacv1.AddToScheme(scheme), admissionv1.AddToScheme(scheme),
			storagev1.AddToScheme(scheme), discoveryv1.AddToScheme(scheme),
		)
		if err != nil {
			panic(err)
		}
		return serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	}()
)

// create refuses what an API server would at this point, as far as Go's types can tell.
func (c *cluster) create(stage string, text []byte) {
	o := &object{stage: stage, json: text}
	check(c.t, wrap(stage, json.Unmarshal(text, o)))
	if definer := definers[o.GroupVersionKind().Group]; definer == "" {
		_, _, err := strictDecoder.Decode(text, nil, nil)
		check(c.t, wrap(o.String(), err))
	} else if definer != fluxSystem && !c.stages[stage].after[definer] {
		c.t.Errorf("%s does not wait for %s, which defines its kind", o, definer)
	}

	valid := validation.IsDNS1123Subdomain
	switch o.Kind {
	case "Namespace":
		valid = validation.IsDNS1123Label
	case "Service":
		valid = validation.IsDNS1035Label
	case "Kustomization", "HelmRelease":
		valid = validation.IsValidLabelValue // Flux labels what it applies with the name
	}
	if problems := valid(o.Name); problems != nil {
		c.t.Errorf("%s: %v", o, problems)
	}
	if (o.Namespace == "") != slices.Contains(clusterScoped, o.Kind) {
		c.t.Errorf("%s has the wrong scope", o)
	} else if o.Namespace != "" && !slices.Contains(preexisting, o.Namespace) {
		c.need(stage, "Namespace", "", o.Namespace)
	}
	if other := c.byID[o.String()]; other != nil {
		c.t.Errorf("%s is applied by both %s and %s", o, other.stage, stage)
	}
	c.objects, c.byID[o.String()] = append(c.objects, o), o
}

// find returns an object, or nil.
func (c *cluster) find(kind, namespace, name string) *object {
	return c.byID[path.Join(kind, namespace, name)]
}

func (c *cluster) get(kind, namespace, name string) *object {
	c.t.Helper()
	o := c.find(kind, namespace, name)
	if o == nil {
		c.t.Fatalf("there is no %s", path.Join(kind, namespace, name))
	}
	return o
}

// need returns an object that has to be there by the time that a stage is applied.
func (c *cluster) need(stage, kind, namespace, name string) *object {
	c.t.Helper()
	o := c.get(kind, namespace, name)
	if o.stage != stage && !c.stages[stage].after[o.stage] {
		c.t.Errorf("%s needs %s, and does not wait for %s", stage, o, o.stage)
	}
	return o
}

func (c *cluster) all(kinds ...string) []*object {
	return slices.DeleteFunc(slices.Clone(c.objects), func(o *object) bool { return !slices.Contains(kinds, o.Kind) })
}

func as[T any](t tester, o *object) (value T) {
	t.Helper()
	check(t, wrap(o.String(), json.Unmarshal(o.json, &value)))
	return value
}

// specOf reads the spec of a custom resource into a struct with the fields that a test wants.
func specOf[T any](t tester, o *object) T {
	t.Helper()
	return as[struct{ Spec T }](t, o).Spec
}

func equal[T any](t tester, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func includes(t tester, what string, got []string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !slices.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", what, want, strings.Join(got, "\n"))
		}
	}
}
