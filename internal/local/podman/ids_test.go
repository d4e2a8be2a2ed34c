package podman

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// withRanges returns the ids of the account 1000, which has ranges of these sizes, a million apart.
func withRanges(sizes ...int) IDs {
	spans := []span{{0, 1000, 1}}
	for i, size := range sizes {
		spans = append(spans, span{end(spans), (i + 1) * 1_000_000, size})
	}
	return IDs{users: spans, groups: spans}
}

// onMachine translates an id by a mapping, or returns -1.
func onMachine(spans []span, id int) int {
	for _, s := range spans {
		if s.Inside <= id && id < s.Inside+s.Count {
			return s.Outside + id - s.Inside
		}
	}
	return -1
}

func fill(t *testing.T, ids IDs) (blocks []Block, full error) {
	t.Helper()
	for range 1000 {
		block, err := ids.NewBlock(blocks)
		if err != nil {
			return blocks, err
		}
		blocks = append(blocks, block)
	}
	t.Fatal("the ids never ran out")
	return nil, nil
}

func TestNoTwoAppsShareAnIDAndNoneHasTheAccounts(t *testing.T) {
	for name, c := range map[string]struct {
		ids          IDs
		wide, narrow int
	}{
		"the usual range":           {withRanges(65536), 0, 32},
		"two ranges that end oddly": {withRanges(3000, 5200), 0, 4},
		"a large range":             {withRanges(65536, 600_000), 3, 228},
	} {
		t.Run(name, func(t *testing.T) {
			blocks, full := fill(t, c.ids)
			if !strings.Contains(full.Error(), "usermod --add-subuids") {
				t.Errorf("once the ids have run out: %v", full)
			}
			widths, owners := map[int]int{}, map[int]int{1000: -1}
			for app, block := range blocks {
				widths[block.Direct]++
				for id := 70000; block.Include(id) == nil; {
					id++
				}
				mapping := c.ids.ofApp(block).users
				// Two blocks could overlap only at their edges.
				edges := append([]int{0, 1, block.Direct - 2, block.Direct - 1, block.Direct, 70100}, block.Extra...)
				for _, id := range edges {
					outside := onMachine(mapping, id)
					if _, included := block.engineID(id); included != (outside >= 0) {
						t.Fatalf("app %d: id %d is %d on the machine, and included is %t", app, id, outside, included)
					}
					if other, taken := owners[outside]; taken && outside >= 0 {
						t.Fatalf("%d and %d share the id %d", app, other, outside)
					}
					owners[outside] = app
				}
			}
			if widths[wideBlock] != c.wide || widths[narrowBlock] != c.narrow {
				t.Errorf("got the widths %v, want %d wide and %d narrow", widths, c.wide, c.narrow)
			}
		})
	}
}

func TestAStoredBlockKeepsItsOwnersAsItGrows(t *testing.T) {
	var block Block
	if err := json.Unmarshal([]byte(`{"first": 2049, "direct": 2001, "extra": [65534, 5050]}`), &block); err != nil {
		t.Fatal(err)
	}
	if err := block.Include(10001, 5050, 33); err != nil {
		t.Fatal(err)
	}
	mapping, got := withRanges(65536).ofApp(block).users, map[int]int{}
	want := map[int]int{
		0: 1_002_048, 33: 1_002_081, 65534: 1_004_049, 5050: 1_004_050, 10001: 1_004_051, 2001: -1, accountID: 1000,
	}
	for id := range want {
		got[id] = onMachine(mapping, id)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnImagesAccountsLeaveRoomForTheIDsThatItNeeds(t *testing.T) {
	block := Block{First: 1, Direct: narrowBlock}
	for id := 30001; id < 30100; id++ {
		block.IncludeIfRoom(id)
	}
	if err := block.Include(5050); err != nil {
		t.Error(err)
	}
}
