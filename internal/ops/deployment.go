package ops

import (
	"slices"

	"github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// A deployment is a repository and the cluster that follows it.
type deployment struct {
	repository
	client   *cluster.Client
	platform cluster.Platform
	// values is nil without the operator's key, and then keyErr says why.
	values secrets.Values
	keyErr error
}

// connect reads the secrets, if there is a key, and the kubeconfig. It sends nothing to the cluster yet.
func (r repository) connect(kube Kube) (*deployment, error) {
	store, err := repo.OpenSecrets(r.Dir, r.Croft)
	if err != nil {
		return nil, err
	}
	client, err := cluster.Connect(kube.Config, kube.Context)
	if err != nil {
		return nil, err
	}
	values, keyErr := store.Load()
	return &deployment{
		repository: r,
		client:     client,
		platform:   r.clusterPlatform(store, values),
		values:     values,
		keyErr:     keyErr,
	}, nil
}

// clusterPlatform describes what the cluster should be running.
func (r repository) clusterPlatform(store *sopsfile.Store, values secrets.Values) cluster.Platform {
	disclosed := r.tree.DisclosedSite(values)
	meshAddresses := map[string]string{}
	for _, node := range disclosed.Nodes {
		meshAddresses[node.Name] = string(node.Mesh)
		if stillSecret := len(node.Mesh.References()) > 0; stillSecret {
			meshAddresses[node.Name] = ""
		}
	}
	return cluster.Platform{
		Plan:       r.plan,
		ID:         store.PlatformID(),
		Recipients: cluster.Recipients{Current: store.ClusterRecipient(), Former: store.FormerClusterRecipients()},
		Nodes:      meshAddresses,
		Repository: r.gitRepository(values),
		Values:     values,
		Domain:     string(disclosed.Domain),
		Internal:   string(disclosed.Internal),
	}
}

// gitRepository says where Flux fetches the tree from, and with which credentials.
func (r repository) gitRepository(values secrets.Values) cluster.Repository {
	source := cluster.Repository{Dir: r.tree.Dir, Paths: r.tree.Paths()}
	git := r.plan.Site.Git
	if git == nil {
		return source
	}
	source.URL, source.Branch = git.URL, git.Branch
	if slices.Contains(r.tree.Secrets(), plan.DeployKey) {
		source.DeployKey = values[plan.DeployKey.Name]
	}
	for _, reference := range git.Token.References() {
		_, name := reference.Cut()
		source.Token = values[string(name)]
	}
	return source
}
