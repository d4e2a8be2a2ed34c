package tree

// fluxSpec is the part of a Flux Kustomization's spec that croft uses.
type fluxSpec struct {
	Interval         string             `json:"interval"`
	RetryInterval    string             `json:"retryInterval"`
	Timeout          string             `json:"timeout,omitempty"`
	SourceRef        reference          `json:"sourceRef"`
	Path             string             `json:"path"`
	TargetNamespace  string             `json:"targetNamespace,omitempty"`
	Prune            bool               `json:"prune"`
	Wait             bool               `json:"wait,omitempty"`
	CommonMetadata   *commonMetadata    `json:"commonMetadata,omitempty"`
	DependsOn        []dependency       `json:"dependsOn,omitempty"`
	Decryption       *decryption        `json:"decryption,omitempty"`
	PostBuild        *postBuild         `json:"postBuild,omitempty"`
	HealthCheckExprs []healthExpression `json:"healthCheckExprs,omitempty"`
	Patches          []patch            `json:"patches,omitempty"`
}

type reference struct {
	Kind string `json:"kind,omitempty"`
	Name string `json:"name"`
}

type dependency struct {
	Name      string `json:"name"`
	ReadyExpr string `json:"readyExpr,omitempty"`
}

type commonMetadata struct {
	Annotations map[string]string `json:"annotations"`
}

type decryption struct {
	Provider  string    `json:"provider"`
	SecretRef reference `json:"secretRef"`
}

type postBuild struct {
	SubstituteFrom []reference `json:"substituteFrom"`
}

type healthExpression struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Current    string `json:"current"`
}

// A kustomization is a kustomization.yaml.
type kustomization struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Resources  []string `json:"resources"`
	Patches    []patch  `json:"patches,omitempty"`
}

func (k kustomization) complete() kustomization {
	k.APIVersion, k.Kind = "kustomize.config.k8s.io/v1beta1", "Kustomization"
	return k
}

type patch struct {
	Target patchSelector `json:"target"`
	Patch  string        `json:"patch"`
}

// patchSelector has the fields of [plan.PatchSelector].
type patchSelector struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Name               string `json:"name,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}
