package local

import (
	"testing"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

func TestFoldersAreLinkedThroughTheAppsThatMountThem(t *testing.T) {
	mounting := func(name string, folders ...string) plan.Definition {
		d := app(name, 80, nil)
		for _, folder := range folders {
			d.Volumes = append(d.Volumes, plan.Volume{Name: folder, Folder: folder})
		}
		return d
	}
	g, _ := plan.NewGraph([]plan.Definition{
		mounting("films", "media"), mounting("series", "media", "downloads"),
		mounting("cloud", "scans"), mounting("wiki"),
	})
	for name, want := range map[string][]string{"films": {"downloads", "media"}, "cloud": {"scans"}, "wiki": nil} {
		same(t, want, linkedFolders(g, g.Component(name)))
	}
}

func TestAnAppHasAFoldersIDsOnlyWhileItMountsIt(t *testing.T) {
	own, shared := podman.Block{First: 1, Direct: 10}, podman.Block{First: 100, Direct: 10}
	blocks := idBlocks{"series": own}
	blocks.give(shared, []string{"films", folderKey("media")})
	found, _ := blocks.find("series", []string{"media"})
	same(t, shared, found)

	found.Extra = []int{5000}
	blocks.give(found, []string{"series", folderKey("media")})
	same(t, []podman.Block{own}, blocks["series"].Former)
	same(t, []int{5000}, blocks["films"].Extra)

	found, _ = blocks.find("series", nil)
	same(t, own, found)
	if _, hasOwn := blocks.find("films", nil); hasOwn {
		t.Error("an app that has left its folder keeps the folder's ids")
	}
}
