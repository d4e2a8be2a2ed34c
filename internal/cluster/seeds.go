package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// A seed is a Secret of the plan that the tree does not hold.
type seed struct {
	namespace, name string
	data            map[string][]byte
	// missing names the secrets that it needs and that have no value.
	missing []string
}

func plannedSeeds(p *plan.Plan, values secrets.Values) []seed {
	var all []seed
	for _, unit := range p.Units {
		for _, secret := range unit.Seeds {
			s := seed{namespace: secret.Namespace, name: secret.Name, data: map[string][]byte{}}
			for _, file := range secret.Data {
				parts, _ := p.Resolve(unit.Name, file.Content) // making the plan has reported any mistake
				for _, part := range parts {
					value := part.Text + values[part.Secret.Name]
					if s.data[file.Name] = append(s.data[file.Name], value...); value == "" {
						s.missing = append(s.missing, part.Secret.Name)
					}
				}
			}
			all = append(all, s)
		}
	}
	return all
}

// unsetSeeds lists the secrets that have to be set before the plan's seeds can be made.
func unsetSeeds(p *plan.Plan, values secrets.Values) (problems []string) {
	for _, s := range plannedSeeds(p, values) {
		for _, name := range s.missing {
			problems = append(problems,
				fmt.Sprintf("the secret %s is not set; run: croft secrets set %[1]s --cluster", name))
		}
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}

// objects returns the Secret, after its namespace, which Flux takes over.
func (s seed) objects() []plan.Object {
	return []plan.Object{
		{APIVersion: "v1", Kind: "Namespace", Name: s.namespace},
		{APIVersion: "v1", Kind: "Secret", Namespace: s.namespace, Name: s.name, Fields: struct {
			Data map[string][]byte `json:"data"`
		}{s.data}},
	}
}

// staleSeeds lists the seeds that the cluster lacks or, as far as values can tell, holds an old value of.
func (c *Client) staleSeeds(ctx context.Context, p *plan.Plan, values secrets.Values) (problems []string, err error) {
	for _, s := range plannedSeeds(p, values) {
		held, err := kubeapi.Get[corev1.Secret](ctx, c.api, "/api/v1/namespaces/"+s.namespace+"/secrets/"+s.name)
		switch {
		case err != nil:
			return nil, err
		case held == nil:
			problems = append(problems, s.namespace+" has not been given its credential; run croft bootstrap")
		case s.missing == nil && !maps.EqualFunc(held.Data, s.data, slices.Equal):
			problems = append(problems,
				s.namespace+" has another credential than the secrets file; run croft bootstrap")
		}
	}
	return problems, nil
}
