package kube

// The names by which the tree and the bootstrap find each other's objects, all in FluxNamespace. The repository
// and the key are not in the tree: the one's address may hold the domain, and the other opens the rest.
const (
	FluxNamespace = "flux-system"
	// FluxSource is the platform's GitRepository, and the Kustomization that applies the tree.
	FluxSource = "flux-system"
	// FluxKey is the Secret with the key that opens the tree's Secrets.
	FluxKey = "sops-age"
	// FluxValues is the Secret that variables are substituted from, these two among them.
	FluxValues       = "cluster-values"
	DomainVariable   = "DOMAIN"
	InternalVariable = "INTERNAL"
)

// The stages of the tree that belong to no component.
const (
	NamespacesStage    = "namespaces"
	SubstitutionsStage = "substitutions"
	PoliciesStage      = "policies"
)

// ReadyCondition is the Ready expression for a kind that has no status at all until its controller has seen it, which
// Flux would take for success.
const ReadyCondition = "has(status.conditions) && status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')"

// The ConfigMap, in the namespace of a component with a [plan.Directory], that holds its route back. The tree
// makes it, and bootstrap adds the key once the users exist.
const (
	ProvisionedMarker = "provisioned"
	ProvisionedKey    = "done"
)
