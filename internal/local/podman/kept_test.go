package podman

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// serverWith returns the ids of the account 990, which has some lines of first id and count.
func serverWith(lines ...[2]int) IDs {
	spans := []span{{0, 990, 1}}
	for _, line := range lines {
		spans = append(spans, span{end(spans), line[0], line[1]})
	}
	lent, kept := splitKept(spans)
	return IDs{lent, lent, kept, kept}
}

func TestAKeptIDIsTheMachinesAndMovesNoOther(t *testing.T) {
	lent := [2]int{1_000_000, 65536}
	// Root, the account, a lent id and a repeated one cannot be kept, or not twice.
	ids := serverWith([2]int{1000, 1}, [2]int{0, 1}, lent, [2]int{990, 1}, [2]int{1_000_005, 1}, [2]int{1000, 1})
	kept, lacking := ids.Keep(Kept{Users: []int{33, 990, 1000, 1_000_005}})
	if diff := cmp.Diff([][]int{{1000}, {33, 990, 1_000_005}}, [][]int{kept.Users, lacking.Users}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if spans := ids.ofEngine().users; len(spans) != 3 {
		t.Errorf("the engine has the ids %v", spans)
	}
	block := Block{First: 1, Direct: narrowBlock, Kept: kept}
	for id, want := range map[int]User{
		0: {1_000_000, 1_000_000}, 999: {1_000_999, 1_000_999}, 1000: {1000, 1_001_000}, 1001: {1_001_001, 1_001_001},
	} {
		if got := ids.OnMachine(block, User{id, id}); got != want {
			t.Errorf("%d is %v on the machine, want %v", id, got, want)
		}
	}
}

func TestRootKeepsAnyIDButItsOwnAndTheAccounts(t *testing.T) {
	ids := IDs{keptUsers: keepAllBut(65534)}
	kept, lacking := ids.Keep(Kept{Users: []int{0, 1, 65533, 65534, 65535, FirstServerID}})
	want := [][]int{{1, 65533, 65535}, {0, 65534, FirstServerID}}
	if diff := cmp.Diff(want, [][]int{kept.Users, lacking.Users}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
