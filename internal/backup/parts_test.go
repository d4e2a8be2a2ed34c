package backup

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
)

// withFolders has an app and a shared folder that are both named media.
func withFolders(t *testing.T) Backups {
	t.Helper()
	dump := []string{"dump"}
	g, mistakes := plan.NewGraph([]plan.Definition{
		{Component: plan.Component{Name: "media", App: true, Volumes: []plan.Volume{{Name: "all", Folder: "media"}}}},
		{Component: plan.Component{
			Name: "wiki", App: true, Consistency: []plan.Consistency{{Dump: dump}, {Workload: "db", Dump: dump}},
		}},
	})
	equal(t, "mistakes", mistakes, nil)
	g.Site.Folders = []plan.SharedFolder{
		{Name: "media", NFS: "nas.test:/media", Node: "core", Backup: true},
		{Name: "scans", Host: "/srv/scans", Node: "core", Backup: true},
	}
	return Backups{Graph: g}
}

func TestANameFindsAnAppBeforeAFolder(t *testing.T) {
	for name, want := range map[string]string{
		"":              "[the dump of wiki.db the dump of wiki the folder media the folder scans]",
		"scans":         "[the folder scans]",
		"folders.media": "[the folder media]",
		"media":         "they cover wiki, folders.media, scans",
		"scan":          `did you mean "scans"`,
	} {
		if got := fmt.Sprint(Parts(withFolders(t).Graph, name)); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", name, got, want)
		}
	}
}

func TestAFoldersSnapshotsAreFoundWhicheverTargetMadeThem(t *testing.T) {
	b, scans := withFolders(t), Part{Component: "folders.scans", Volume: "scans"}
	for place, want := range map[string]bool{
		"folder-scans /data/folder-0123abcd":                         true,
		"folder-scans /state/backups/views/folders.scans/data/scans": true,
		"folder-media /data/folder-0123abcd":                         false,
		"folder-scans /data/folder-scans-data":                       false,
	} {
		words := strings.Fields(place)
		equal(t, place, b.isOf(&Snapshot{Namespace: words[0], Paths: words[1:]}, scans), want)
	}
}

func TestARefusalInAnExportNamesRootSquash(t *testing.T) {
	b := withFolders(t)
	media, scans := Part{Component: "folders.media", Volume: "media"}, Part{Component: "folders.scans", Volume: "scans"}
	hints := func(err error) bool {
		return strings.Contains(err.Error(), "export nas.test:/media to the node core with no_root_squash")
	}
	equal(t, "a partial snapshot", hints(b.partialError(&Snapshot{}, media)), true)
	equal(t, "a refused owner", hints(b.withExportHint(media, errors.New("lchown a: operation not permitted"))), true)
	equal(t, "a full disk", hints(b.withExportHint(media, errNoRoom)), false)
	equal(t, "a host folder", strings.Contains(b.partialError(&Snapshot{}, scans).Error(), "NFS"), false)
}
