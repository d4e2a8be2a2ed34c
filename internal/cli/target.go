package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/tree"
)

// A target is the choice between the platform on this machine and the cluster's.
type target struct {
	local, cluster bool
}

func (t *target) addFlags(cmd *cobra.Command) {
	cmd.PersistentFlags().BoolVar(&t.local, "local", false, "work on the platform that croft up runs")
	cmd.PersistentFlags().BoolVar(&t.cluster, "cluster", false, "work on the cluster's platform")
	cmd.MarkFlagsMutuallyExclusive("local", "cluster")
}

// choose goes by the flags, or else by which of the two exists. The cluster's does if the folder has the file sign.
func (t target) choose(p *project, sign string) (state local.State, cluster bool, err error) {
	if t.cluster {
		_, err = p.path()
		return state, true, err
	}
	if state, err = p.state(); err != nil || t.local {
		return state, false, err
	}
	info, _ := os.Stat(filepath.Join(p.dir, sign))
	if info != nil && state.Exists() {
		return state, false, usageError{errors.New("this folder has both a platform from croft up and a cluster's; choose with --local or --cluster")}
	}
	return state, info != nil, nil
}

// kube says which cluster, as kubectl's flags do.
type kube struct {
	config, context string
}

func (k *kube) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&k.config, "kubeconfig", "", "use this `FILE` instead of KUBECONFIG or ~/.kube/config")
	cmd.Flags().StringVar(&k.context, "context", "", "use the kubeconfig's context `NAME` instead of the current one")
}

func (k kube) given() bool { return k != kube{} }

// A deployment is a repository and the cluster that follows it.
type deployment struct {
	repository tree.Repository
	client     *cluster.Client
	platform   cluster.Platform
	// values is nil without the key, and then keyErr says why.
	values secrets.Values
	keyErr error
}

func (p *project) deployment(k kube) (*deployment, error) {
	repository, err := p.repository()
	if err != nil {
		return nil, err
	}
	store, err := sopsfile.Open(p.dir)
	if err != nil {
		return nil, err
	}
	d := &deployment{repository: repository}
	d.values, d.keyErr = store.Load()
	disclosed := repository.Disclosed(d.values).Spec
	d.platform = cluster.Platform{
		Plan: repository.Plan, ID: store.ClusterRecipient(), Nodes: map[string]string{},
		Values: d.values, Domain: string(disclosed.Domain), Internal: string(disclosed.Internal),
		Repository: cluster.Repository{Dir: repository.Dir, Paths: repository.Paths()},
	}
	for name, node := range disclosed.Nodes {
		if d.platform.Nodes[name] = ""; len(node.Mesh.References()) == 0 {
			d.platform.Nodes[name] = string(node.Mesh)
		}
	}
	if git, r := repository.Spec.Git, &d.platform.Repository; git != nil {
		r.URL, r.Branch = git.URL, git.Branch
		if slices.Contains(repository.Secrets(), plan.DeployKey) {
			r.DeployKey = d.values[plan.DeployKey.Name]
		}
		for _, reference := range git.Token.References() {
			_, name := reference.Cut()
			r.Token = d.values[string(name)]
		}
	}
	d.client, err = cluster.Connect(k.config, k.context)
	return d, err
}

// staleness says why the tree is not what croft.yaml would render, or returns "".
func (d *deployment) staleness(p *project) string {
	comparison, err := d.repository.Compare()
	switch {
	case err != nil:
		return p.locate(err).Error()
	case comparison.Stale():
		return "the tree is stale; run " + p.croft() + " render, then commit and push"
	}
	return ""
}
