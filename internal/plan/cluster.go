package plan

import "fmt"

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

// MaxData is the most that Kubernetes keeps in a ConfigMap or a Secret.
const MaxData = 1 << 20

// PodSubnets lists the first address of each pod subnet that the tree provides for, with a prefix length. k3s assigns
// them as nodes join.
func PodSubnets(bits int) []string {
	subnets := make([]string, 32)
	for i := range subnets {
		subnets[i] = fmt.Sprintf("10.42.%d.0/%d", i, bits)
	}
	return subnets
}
