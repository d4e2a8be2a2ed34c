package cluster

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func releaseWith(namespace string, conditions ...metav1.Condition) fluxObject {
	release := fluxObject{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "wiki", Generation: 2, ResourceVersion: "815"},
	}
	release.Status.ObservedGeneration, release.Status.Conditions = 2, conditions
	return release
}

func TestStatusAndBootstrapSayWhetherFluxStillTriesARelease(t *testing.T) {
	notReady := metav1.Condition{Type: "Ready", Status: "False", Message: "timed out"}
	trying := metav1.Condition{Type: "Ready", Status: "Unknown"}
	notReleased := metav1.Condition{Type: "Released", Status: "False", Message: "timed out"}
	stalled := func(reason string) metav1.Condition {
		return metav1.Condition{Type: "Stalled", Status: "True", Reason: reason, Message: "gave up"}
	}
	edited := releaseWith("app", notReady, stalled("RetriesExceeded"))
	edited.Generation++
	suspended := releaseWith("app", notReady)
	suspended.Spec.Suspend = true

	const goesOn, stopped = "Flux goes on trying", "Flux has stopped trying"
	for name, c := range map[string]struct {
		release        fluxObject
		summary, cause string
	}{
		"between attempts": {releaseWith("app", notReady), goesOn, "app: its Helm release failed: timed out"},
		"during a retry":   {releaseWith("app", trying, notReleased), goesOn, "Flux is trying again: timed out"},
		"out of retries": {
			releaseWith("app", notReady, stalled("RetriesExceeded")), stopped,
			"the Helm release app/wiki is stalled (gave up); mend the cause, and have Flux try again with: " +
				"kubectl annotate --overwrite -n app helmrelease wiki " +
				"reconcile.fluxcd.io/requestedAt=815 reconcile.fluxcd.io/resetAt=815",
		},
		"in no component's namespace": {
			releaseWith("other", notReady, stalled("MissingRollbackTarget")), stopped, "-n other helmrelease wiki",
		},
		"with a wrong spec": {
			releaseWith("app", notReady, stalled("InvalidCELExpression")), stopped, "correct its manifest or patch",
		},
		"stalled before an edit": {edited, goesOn, "app: its Helm release failed"},
		"suspended":              {suspended, stopped, "kubectl patch -n app helmrelease wiki"},
	} {
		t.Run(name, func(t *testing.T) {
			p, s := converged(t)
			s.releases = []fluxObject{c.release}
			status := s.explain(p)
			got := status.notReady("abc")
			if !strings.Contains(got.Summary, c.summary) || !strings.Contains(got.Causes[0], c.cause) {
				t.Errorf("bootstrap says %v", got)
			}
			if status.Healthy() || (len(status.Problems) > 0) != (c.summary == stopped) {
				t.Errorf("the status is %+v", status)
			}
		})
	}
}
