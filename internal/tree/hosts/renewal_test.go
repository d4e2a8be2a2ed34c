package hosts

import (
	"fmt"
	"testing"
)

func TestNoTwoNodesRenewAtOneTime(t *testing.T) {
	nodes := []string{"core"}
	for i := range renewalSlots - 1 {
		nodes = append(nodes, fmt.Sprint("node-", i))
	}
	owners := map[string]string{}
	for node, at := range RenewalTimes("core", nodes) {
		if other, taken := owners[at]; taken {
			t.Errorf("%s and %s both renew at %s", node, other, at)
		}
		owners[at] = node
	}
	if len(owners) != len(nodes) {
		t.Errorf("%d nodes have %d times", len(nodes), len(owners))
	}
}
