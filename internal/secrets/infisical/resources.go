package infisical

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/plan"
)

// The API group of the operator's kinds, and the version that croft writes.
const (
	Group      = "secrets.infisical.com"
	APIVersion = Group + "/v1beta1"
)

// The conditions that say whether a connection or a login works, and whether a Secret was made.
const (
	isReady    = Group + "/IsReady"
	reconciled = Group + "/LastReconcileStatus"
)

// ReloadKey has the operator restart a Deployment on which it is "true", when a Secret that it reads changes.
const ReloadKey = Group + "/auto-reload"

// The keys of the Secret that holds a machine identity.
const (
	ClientIDKey     = "clientId"
	ClientSecretKey = "clientSecret"
)

// A Ref names an object, or one key of a Secret.
type Ref struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Key       string `json:"key,omitempty"`
}

// succeeded is a health expression. The operator has no condition called Ready, and says in each condition, and
// nowhere else, which generation it has seen.
func succeeded(condition string) string {
	return fmt.Sprintf("has(status.conditions) && status.conditions.exists(c, c.type == '%s' && c.status == 'True' && "+
		"c.observedGeneration == metadata.generation)", condition)
}

// Failure returns the operator's complaint among an object's conditions, or "".
func Failure(conditions []metav1.Condition) string {
	for _, c := range conditions {
		if (c.Type == isReady || c.Type == reconciled) && c.Status == metav1.ConditionFalse {
			return c.Message
		}
	}
	return ""
}

// SignIn returns the connection to a server and the login to it, which are named like the Secret with the identity.
func SignIn(address string, identity Ref) []plan.Object {
	var auth struct {
		Connection Ref    `json:"infisicalConnectionRef"`
		Method     string `json:"method"`
		Universal  struct {
			ID     Ref `json:"clientIdRef"`
			Secret Ref `json:"clientSecretRef"`
		} `json:"universal"`
	}
	auth.Connection, auth.Method = identity, "universal"
	auth.Universal.ID, auth.Universal.Secret = identity, identity
	auth.Universal.ID.Key, auth.Universal.Secret.Key = ClientIDKey, ClientSecretKey
	connection := struct {
		Address plan.Text `json:"address"`
	}{plan.Literal(address)}

	object := func(kind string, spec any) plan.Object {
		return plan.Object{
			APIVersion: APIVersion,
			Kind:       kind,
			Namespace:  identity.Namespace,
			Name:       identity.Name,
			Spec:       spec,
			Ready:      succeeded(isReady),
		}
	}
	return []plan.Object{object("InfisicalConnection", connection), object("InfisicalAuth", auth)}
}

// A Source is one folder of a project.
type Source struct {
	Project     string `json:"projectSlug"`
	Environment string `json:"environmentSlug"`
	Folder      string `json:"secretPath"`
}

// A Delivery is a Secret for the operator to make.
type Delivery struct {
	Auth                  Ref
	From                  Source
	Namespace, Name, Type string
	Labels, Annotations   map[string]string
	// Templates holds the template of each of its keys.
	Templates map[string]string
}

type staticSecretSpec struct {
	Auth        Ref `json:"infisicalAuthRef"`
	SyncOptions struct {
		RefreshInterval string `json:"refreshInterval"`
	} `json:"syncOptions"`
	Sources []Source `json:"sources"`
	Targets []target `json:"targets"`
}

type target struct {
	Ref
	Kind           string `json:"kind"`
	SecretType     string `json:"secretType,omitempty"`
	CreationPolicy string `json:"creationPolicy"`
	// Without this the Secret would get the resource's own labels, and Flux would take it for one of its own.
	Metadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Template struct {
		EngineVersion string            `json:"engineVersion"`
		Data          map[string]string `json:"data"`
	} `json:"template"`
}

// Object returns the InfisicalStaticSecret. The CRD requires both labels and annotations.
func (d Delivery) Object() plan.Object {
	t := target{
		Ref:            Ref{Name: d.Name, Namespace: d.Namespace},
		Kind:           "Secret",
		SecretType:     d.Type,
		CreationPolicy: "Owner",
	}
	t.Metadata.Labels, t.Metadata.Annotations = d.Labels, d.Annotations
	t.Template.EngineVersion, t.Template.Data = "v1", d.Templates
	spec := staticSecretSpec{Auth: d.Auth, Sources: []Source{d.From}, Targets: []target{t}}
	// Each refresh counts against the free plan's 120 secret operations a minute.
	spec.SyncOptions.RefreshInterval = "5m"
	return plan.Object{
		APIVersion: APIVersion, Kind: "InfisicalStaticSecret", Namespace: d.Namespace, Name: d.Name, Spec: spec,
		Ready: succeeded(reconciled),
	}
}
