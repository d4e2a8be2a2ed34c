package cluster

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets/infisical"
)

// An operated is what croft reads of one of the Infisical operator's objects.
type operated struct {
	metav1.ObjectMeta `json:"metadata"`

	Status struct{ Conditions []metav1.Condition }
}

// failures returns, by namespace, the first complaint of the operator about one of objects.
func failures(objects ...[]operated) map[string]string {
	found := map[string]string{}
	for _, o := range slices.Backward(slices.Concat(objects...)) {
		if message := infisical.Failure(o.Status.Conditions); message != "" {
			found[o.Namespace] = message
		}
	}
	return found
}

// retries returns a change to each delivery that has failed, at which its operator tries again. By itself it would wait
// for up to 17 minutes.
func (s *snapshot) retries(now time.Time) (objects []plan.Object) {
	for _, o := range s.deliveries {
		if infisical.Failure(o.Status.Conditions) != "" {
			objects = append(objects, plan.Object{
				APIVersion: infisical.APIVersion, Kind: "InfisicalStaticSecret", Namespace: o.Namespace, Name: o.Name,
				Annotations: map[string]string{"croft/retried": now.Format(time.RFC3339)},
			})
		}
	}
	return objects
}

// delivery explains why a namespace does not get its Secrets from Infisical. Its pods and Flux could say only that
// they wait.
func (s *snapshot) delivery(p Platform, namespace string) verdict {
	signIn, fetch := failures(s.connections, s.logins), failures(s.deliveries)[namespace]
	if message := signIn[namespace]; message != "" {
		return failed("it cannot sign in to Infisical: %s", message)
	}
	if fetch == "" {
		return verdict{}
	}
	for _, unit := range p.Plan.Units {
		if unit.Tier != nil && unit.Tier.Folders[namespace] != "" && signIn[unit.Namespace] != "" {
			v := failed("waiting for %s, which has failed", unit.Name)
			v.blocked = true
			return v
		}
	}
	if missing := infisical.MissingKey(fetch); missing != "" {
		return failed("%s in Infisical; run croft secrets sync, and then croft bootstrap", missing)
	}
	return failed("its Secret cannot be had from Infisical: %s", fetch)
}
