package schema

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	automationv1 "github.com/fluxcd/image-automation-controller/api/v1"
	reflectorv1 "github.com/fluxcd/image-reflector-controller/api/v1"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1beta3 "github.com/fluxcd/notification-controller/api/v1beta3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	watcherv1beta1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/fluxbuild"
)

// goTypes holds the kinds of Kubernetes and Flux, by Kind.group and then by version.
var goTypes = sync.OnceValue(func() map[string]map[string]reflect.Type {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		admissionv1.AddToScheme, appsv1.AddToScheme, autoscalingv1.AddToScheme, autoscalingv2.AddToScheme,
		batchv1.AddToScheme, coordinationv1.AddToScheme, corev1.AddToScheme, discoveryv1.AddToScheme,
		networkingv1.AddToScheme, nodev1.AddToScheme, policyv1.AddToScheme, rbacv1.AddToScheme,
		schedulingv1.AddToScheme, storagev1.AddToScheme,

		helmv2.AddToScheme, automationv1.AddToScheme, reflectorv1.AddToScheme, kustomizev1.AddToScheme,
		notificationv1.AddToScheme, notificationv1beta3.AddToScheme, sourcev1.AddToScheme, watcherv1beta1.AddToScheme,
	)
	if err := builder.AddToScheme(scheme); err != nil {
		panic(err) // only if two of the packages above define the same kind
	}
	types := map[string]map[string]reflect.Type{}
	for kind, goType := range scheme.AllKnownTypes() {
		if _, isObject := goType.FieldByName("ObjectMeta"); isObject {
			name := kind.GroupKind().String()
			if types[name] == nil {
				types[name] = map[string]reflect.Type{}
			}
			types[name][kind.Version] = goType
		}
	}
	return types
})

// encodedTypes describes the Go types whose JSON is unlike their definition.
var encodedTypes = map[reflect.Type]*Schema{
	reflect.TypeFor[intstr.IntOrString](): {types: []fluxbuild.Type{fluxbuild.Integer, fluxbuild.String}},
	reflect.TypeFor[resource.Quantity](): {
		types: []fluxbuild.Type{fluxbuild.Number, fluxbuild.String},
		form:  quantityForm,
	},
	reflect.TypeFor[metav1.Duration](): {types: []fluxbuild.Type{fluxbuild.String}, form: durationForm},
	reflect.TypeFor[[]byte]():          {types: []fluxbuild.Type{fluxbuild.String}, form: base64Form},
}

// constraints add to Go types what they do not carry. Each is keyed by a type's name, or by that and a field's.
type constraints struct {
	choices, required map[string]string
	forms             map[string]func(string) string
}

// A describer derives schemas from Go types.
type describer struct {
	constraints
	nameOf func(reflect.Type) string

	lock      sync.Mutex
	described map[reflect.Type]*Schema
}

var kubernetesAndFlux = &describer{constraints: constraints{choices, required, forms}, nameOf: nameOf}

func fromGo(t reflect.Type) *Schema { return kubernetesAndFlux.schema(t) }

func (d *describer) schema(t reflect.Type) *Schema {
	d.lock.Lock()
	defer d.lock.Unlock()
	if d.described == nil {
		d.described = maps.Clone(encodedTypes)
	}
	return d.describe(t)
}

func (d *describer) describe(t reflect.Type) *Schema {
	if t.Kind() == reflect.Pointer {
		return d.describe(t.Elem())
	}
	if s, ok := d.described[t]; ok {
		return s
	}
	s := new(Schema)
	d.described[t] = s
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return s
	}
	is := func(t fluxbuild.Type) { s.types = []fluxbuild.Type{t} }
	switch t.Kind() {
	case reflect.Struct:
		is(fluxbuild.Map)
		s.fields = map[string]*Schema{}
		d.addFields(s, t)
	case reflect.Map:
		is(fluxbuild.Map)
		s.others = d.describe(t.Elem())
	case reflect.Slice:
		is(fluxbuild.List)
		s.items = d.describe(t.Elem())
	case reflect.String:
		is(fluxbuild.String)
		s.enum, s.form = strings.Fields(d.choices[d.nameOf(t)]), d.forms[d.nameOf(t)]
	case reflect.Bool:
		is(fluxbuild.Boolean)
	case reflect.Int, reflect.Int32, reflect.Int64:
		is(fluxbuild.Integer)
	default:
	}
	return s
}

func (d *describer) addFields(s *Schema, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	typeName := d.nameOf(t)
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			d.addFields(s, field.Type)
			continue
		}
		s.fields[name] = d.describe(field.Type)
		choice, form := d.choices[typeName+"."+name], d.forms[typeName+"."+name]
		if choice != "" || form != nil {
			s.fields[name] = &Schema{types: s.fields[name].types, enum: strings.Fields(choice), form: form}
		}
	}
	s.required = append(s.required, strings.Fields(d.required[typeName])...)
}

// nameOf gives a type as its API group's first word and its name: core.Protocol, or helm.Install.
func nameOf(t reflect.Type) string {
	name := strings.TrimPrefix(strings.TrimPrefix(t.PkgPath(), "k8s.io/api/"), "github.com/fluxcd/")
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "pkg/apis/"), "/")
	return strings.TrimSuffix(name, "-controller") + "." + t.Name()
}

func quantityForm(text string) string {
	if _, err := resource.ParseQuantity(strings.TrimSpace(text)); err != nil {
		return "must be a quantity such as 250m or 2Gi"
	}
	return ""
}

func durationForm(text string) string {
	if _, err := time.ParseDuration(text); err != nil {
		return "must be a duration such as 90s, 10m or 24h"
	}
	return ""
}

func base64Form(text string) string {
	if _, err := base64.StdEncoding.DecodeString(text); err != nil {
		return "must be base64"
	}
	return ""
}
