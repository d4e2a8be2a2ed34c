package backup

import (
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
)

func taggedSnapshot(id, host, tags string) *Snapshot {
	return &Snapshot{ID: id, Namespace: host, Tags: strings.Fields(tags)}
}

func idsOf(snapshots []*Snapshot) (ids []string) {
	for _, s := range snapshots {
		ids = append(ids, s.ID)
	}
	return ids
}

func TestARepositoryIsAnothersUntilItIsTakenOver(t *testing.T) {
	t.Parallel()
	notes := plan.Component{Name: "notes", Namespace: "notes", Volumes: []plan.Volume{{Name: "data", Backup: true}}}
	g, _ := plan.NewGraph([]plan.Definition{{Component: notes}}) // it has no ingress, and needs none
	all := []*Snapshot{
		taggedSnapshot("own", "notes", "installation:new count:1"),
		taggedSnapshot("laptop", "laptop", ""),
		taggedSnapshot("by hand", "notes", "before-upgrade"),
		taggedSnapshot("old", "notes", "installation:old count:1"),
		taggedSnapshot("old claim", backuplayout.ConfigurationHost, "installation:old takeover"),
		taggedSnapshot("night", "notes", ""),
	}
	expect := func(o Ownership, want ...string) []*Snapshot {
		t.Helper()
		foreign := slices.DeleteFunc(slices.Clone(all), func(s *Snapshot) bool { return !o.isForeign(g, s) })
		if got := idsOf(foreign); !slices.Equal(got, want) {
			t.Errorf("the foreign snapshots are %q, want %q", got, want)
		}
		return foreign
	}
	own := Ownership{Installation: "new"}
	own = own.Accepting(expect(own, "old", "old claim", "night"))

	all = append(all, taggedSnapshot("begun before", "notes", "installation:old count:1"))
	expect(own)
	all = append(all,
		taggedSnapshot("taken back", backuplayout.ConfigurationHost, "installation:old takeover"),
		taggedSnapshot("cluster's set", "notes", "set:all-1 count:1"),
	)
	expect(own, "taken back", "cluster's set")
}

func TestAConfigurationStaysAsLongAsItsSet(t *testing.T) {
	t.Parallel()
	const host = backuplayout.ConfigurationHost
	got := idsOf(expiredConfigurations([]*Snapshot{
		taggedSnapshot("claim", host, "takeover"),
		taggedSnapshot("first", host, "with:all-1"),
		taggedSnapshot("data", "notes", "set:all-2"),
		taggedSnapshot("second", host, "with:all-2"),
		taggedSnapshot("newest", host, "with:all-3"),
	}))
	if want := []string{"first"}; !slices.Equal(got, want) {
		t.Errorf("%q expire, want %q", got, want)
	}
}
