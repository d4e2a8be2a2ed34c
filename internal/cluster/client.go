// Package cluster installs Flux on a Kubernetes cluster, points it at the rendered repository, and says how the
// platform there is doing. Flux does all the applying after that, but for the identity provider's users and clients.
//
// Everything that it reports comes from one [snapshot] of the cluster, which pure functions then explain. What
// is particular to one program is in a package below this one: k8up, pocketid and infisical.
package cluster

import "github.com/croft/croft/internal/cluster/kubeapi"

// A Client works on the platform in one cluster.
type Client struct {
	// Context is the kubeconfig's name for the cluster.
	Context string
	api     *kubeapi.Client
}

// Connect finds a cluster as kubectl would. Either argument may be empty.
func Connect(kubeconfig, context string) (*Client, error) {
	api, err := kubeapi.Connect(kubeconfig, context)
	if err != nil {
		return nil, err
	}
	return &Client{Context: api.Context, api: api}, nil
}
