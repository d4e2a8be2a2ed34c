package podman

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyTheIDsThatOwnFilesCountAsMoved(t *testing.T) {
	ids := serverWith([2]int{1_000_000, 65536}, [2]int{33, 1})
	plain := Block{First: 1, Direct: narrowBlock}
	keeping, grown, other := plain, plain, Block{First: 5001, Direct: narrowBlock}
	keeping.Kept, grown.Extra = Kept{Users: []int{33}, Groups: []int{33}}, []int{65534}
	root, lent := User{1_000_000, 1_000_000}, User{1_000_033, 1_000_033}
	kept, stranger := User{33, 1_000_000}, User{7, 7}
	for name, c := range map[string]struct {
		last, next Block
		owners     []User
		want       []Move
	}{
		"kept": {
			plain, keeping, []User{root, lent, stranger},
			[]Move{{false, 33, 1_000_033, 33}, {true, 33, 1_000_033, 33}},
		},
		"after the chown": {plain, keeping, []User{root, {33, 33}}, nil},
		"lent again":      {keeping, plain, []User{kept}, []Move{{false, 33, 33, 1_000_033}}},
		"another block":   {plain, other, []User{{1_000_000, 7}}, []Move{{false, 0, 1_000_000, 1_005_000}}},
	} {
		last, next := ids.MappingOf(c.last), ids.MappingOf(c.next)
		if diff := cmp.Diff(c.want, last.Moves(next, c.owners)); diff != "" || !last.MovesAny(next) {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	if ids.MappingOf(plain).MovesAny(ids.MappingOf(grown)) {
		t.Error("one more id moves another")
	}
}
