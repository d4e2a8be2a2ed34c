package cluster

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// releaseVerdict explains a HelmRelease that has failed.
func releaseVerdict(release *fluxObject) verdict {
	ready := release.ready()
	if ready.Status == metav1.ConditionFalse {
		return failed("its Helm release failed: %s", ready.Message)
	}
	// While Flux tries again, which is most of the time, only this condition tells of the failure.
	released := release.currentCondition("Released")
	if ready.Status == metav1.ConditionUnknown && released.Status == metav1.ConditionFalse {
		return failed("its Helm release failed, and Flux is trying again: %s", released.Message)
	}
	return verdict{}
}

// currentCondition returns a condition, or an empty one if it is missing or dates from before the spec last changed.
func (o *fluxObject) currentCondition(kind string) metav1.Condition {
	c := meta.FindStatusCondition(o.Status.Conditions, kind)
	if c == nil || max(c.ObservedGeneration, o.Status.ObservedGeneration) < o.Generation {
		return metav1.Condition{}
	}
	return *c
}

// haltedReleases names each HelmRelease that Flux will not try again by itself, with the remedy. Those that croft
// renders do not stall, but one from a patch or from an app's manifests can.
func (s *snapshot) haltedReleases() (problems []string) {
	for _, release := range s.releases {
		name := fmt.Sprintf("the Helm release %s/%s", release.Namespace, release.Name)
		object := fmt.Sprintf("-n %s helmrelease %s", release.Namespace, release.Name)
		stalled := release.currentCondition("Stalled")
		switch {
		case release.Spec.Suspend && release.ready().Status == metav1.ConditionFalse:
			problems = append(problems, fmt.Sprintf("%s has failed and is suspended; resume it with: "+
				`kubectl patch %s --type=merge -p '{"spec":{"suspend":false}}'`, name, object))
		case stalled.Status != metav1.ConditionTrue:
		case stalled.Reason == "RetriesExceeded" || stalled.Reason == "MissingRollbackTarget":
			// Flux forgets the failures when both annotations have the same value, and one that it has not seen yet.
			remedy := fmt.Sprintf("kubectl annotate --overwrite %s reconcile.fluxcd.io/requestedAt=%s "+
				"reconcile.fluxcd.io/resetAt=%[2]s", object, release.ResourceVersion)
			problems = append(problems, fmt.Sprintf(
				"%s is stalled (%s); mend the cause, and have Flux try again with: %s", name, stalled.Message, remedy))
		default:
			problems = append(problems, fmt.Sprintf("%s is stalled (%s); correct its manifest or patch, and push",
				name, stalled.Message))
		}
	}
	return problems
}
