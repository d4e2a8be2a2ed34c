package cluster

import "testing"

func TestAHelperPodHasRequestsAndNoLimitThatCouldKillARestore(t *testing.T) {
	for _, folder := range []string{"", "/var/lib/volumes"} {
		for _, c := range helperPod("k8up", "core", helperMount{path: folder}).Spec.Containers {
			if r := c.Resources; r.Requests.Cpu().IsZero() || r.Requests.Memory().IsZero() || len(r.Limits) > 0 {
				t.Errorf("%s has the resources %v", c.Name, r)
			}
		}
	}
}
