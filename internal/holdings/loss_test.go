package holdings

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLossesAreAdvisedTheFewestRestoresThatReplaceNothingIntact(t *testing.T) {
	all := []string{"dex/", "one/", "one/data", "two/", "two/a", "two/b", "two/cache"}
	for lost, want := range map[string][]string{
		"":                                    nil,
		"one/":                                {"one --database"},
		"one/data":                            {"one --volume data"},
		"one/ one/data":                       {"one"},
		"two/a two/b two/cache":               {"two --volume a", "two --volume b", ""},
		"dex/ one/ two/":                      {"--all --database"},
		"dex/ one/ two/ one/data":             {"--all --database", "one --volume data"},
		"dex/ one/ two/ one/data two/a two/b": {"--all"},
	} {
		inventory := Inventory{Server: "postgres"}
		for _, name := range all {
			component, volume, _ := strings.Cut(name, "/")
			part := Part{Component: component, Volume: volume, BackedUp: volume != "cache"}
			if slices.Contains(strings.Fields(lost), name) {
				part.Lost = "is gone"
			}
			inventory.Parts = append(inventory.Parts, part)
		}
		var got []string
		for _, loss := range inventory.Losses() {
			got = append(got, loss.Restore)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("without %s (-want +got):\n%s", lost, diff)
		}
	}
}

func TestNamesThatWouldLeadElsewhereAreRefused(t *testing.T) {
	for _, l := range []Location{
		{Component: "..", Volumes: map[string]string{"data": ""}},
		{Component: "wiki", Volumes: map[string]string{"../notes": ""}},
		{Component: "wiki", Volumes: map[string]string{Volume{"data", OnRemote, ".."}.Key(): ""}},
		{Component: "wiki", Database: "notes"},
	} {
		if l.CheckNames() == nil {
			t.Errorf("%+v is accepted", l)
		}
	}
}
