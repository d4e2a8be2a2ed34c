// Package infisical explains what the Infisical operators in a cluster say about their objects.
package infisical

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/plan"
	store "github.com/croft/croft/internal/secrets/infisical"
)

// An Object is what croft reads of one of an operator's objects.
type Object struct {
	metav1.ObjectMeta `json:"metadata"`

	Status struct{ Conditions []metav1.Condition }
}

// State holds the operators' objects. It is empty in a cluster that has no such operator.
type State struct {
	Connections, Logins, Deliveries []Object
}

// Read returns the state of a cluster.
func Read(ctx context.Context, api *kubeapi.Client) (State, error) {
	var s State
	group, ctx := errgroup.WithContext(ctx)
	group.Go(kubeapi.ListInto(ctx, api, &s.Connections, "/apis/"+store.APIVersion+"/infisicalconnections"))
	group.Go(kubeapi.ListInto(ctx, api, &s.Logins, "/apis/"+store.APIVersion+"/infisicalauths"))
	group.Go(kubeapi.ListInto(ctx, api, &s.Deliveries, "/apis/"+store.APIVersion+"/infisicalstaticsecrets"))
	err := group.Wait()
	return s, err
}

// Retries returns a change to each delivery that has failed, at which its operator tries again. By itself the operator
// would wait for up to 17 minutes.
func (s State) Retries(now time.Time) (objects []plan.Object) {
	for _, o := range s.Deliveries {
		if store.Failure(o.Status.Conditions) != "" {
			objects = append(objects, plan.Object{
				APIVersion: store.APIVersion, Kind: "InfisicalStaticSecret", Namespace: o.Namespace, Name: o.Name,
				Annotations: map[string]string{"croft/retried": now.Format(time.RFC3339)},
			})
		}
	}
	return objects
}

// Failure says why a namespace does not get its Secrets, or returns "". blocked is set if the cause lies with the
// operator of its tier.
func (s State) Failure(p *plan.Plan, namespace string) (reason string, blocked bool) {
	signIn, fetch := complaints(s.Connections, s.Logins), complaints(s.Deliveries)[namespace]
	if message := signIn[namespace]; message != "" {
		return "it cannot sign in to Infisical: " + message, false
	}
	if fetch == "" {
		return "", false
	}
	for _, unit := range p.Units {
		deliversHere := unit.Tier != nil && unit.Tier.Folders[namespace] != ""
		if deliversHere && signIn[unit.Namespace] != "" {
			return "waiting for " + unit.Name + ", which has failed", true
		}
	}
	if missing := store.MissingKey(fetch); missing != "" {
		return missing + " in Infisical; run croft secrets sync, and then croft bootstrap", false
	}
	return "its Secret cannot be had from Infisical: " + fetch, false
}

// complaints returns, by namespace, the first complaint of an operator about one of objects.
func complaints(objects ...[]Object) map[string]string {
	found := map[string]string{}
	for _, o := range slices.Backward(slices.Concat(objects...)) {
		if message := store.Failure(o.Status.Conditions); message != "" {
			found[o.Namespace] = message
		}
	}
	return found
}
