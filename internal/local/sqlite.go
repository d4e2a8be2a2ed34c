package local

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
)

// liveSQLiteFile lists, by component, the SQLite files that the last backup or drill found in its volumes.
var liveSQLiteFile = filepath.Join(backupsDir, "sqlite.json")

// searchLimit is how many entries of a volume a status looks at.
const searchLimit = 2000

// RecordLiveSQLite replaces the list of c's SQLite files.
func (b *Backups) RecordLiveSQLite(_ context.Context, c *plan.Component, files []string) error {
	all := map[string][]string{}
	_ = b.state.readJSON(liveSQLiteFile, &all) // without it, none is known
	all[c.Name] = files
	return b.state.writeJSON(liveSQLiteFile, all)
}

// SQLiteFiles returns those that are known in each app's volumes, each as VOLUME/PATH. A backup finds them all. For the
// time until the next one, this also searches the tops of the volumes that have no excludes, as far as it may.
func (s State) SQLiteFiles(g *plan.Graph) map[string][]string {
	all := map[string][]string{}
	_ = s.readJSON(liveSQLiteFile, &all) // without it, none is known
	for _, c := range g.Components() {
		for _, volume := range c.BackedUpVolumes() {
			if c.App && c.CopiedLive(volume) && volume.Exclude == nil {
				all[c.Name] = append(all[c.Name], searchForSQLite(s.path(dataDir, c.Name), volume.Name)...)
			}
		}
		slices.Sort(all[c.Name])
		all[c.Name] = slices.Compact(all[c.Name])
	}
	return all
}

// searchForSQLite goes level by level, since a database is rarely deep in a volume.
func searchForSQLite(parent, volume string) (files []string) {
	seen := 0
	for folders := []string{volume}; len(folders) > 0 && seen < searchLimit; folders = folders[1:] {
		entries, _ := os.ReadDir(filepath.Join(parent, folders[0])) // a container's folder may be closed to this user
		for _, entry := range entries[:min(len(entries), searchLimit-seen)] {
			switch name := path.Join(folders[0], entry.Name()); {
			case entry.IsDir() && !strings.HasPrefix(entry.Name(), ".croft-"):
				folders = append(folders, name)
			case entry.Type().IsRegular() && isSQLite(filepath.Join(parent, name)):
				files = append(files, name)
			}
		}
		seen += len(entries)
	}
	return files
}

func isSQLite(name string) bool {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(backuplayout.SQLiteHeader))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == backuplayout.SQLiteHeader
}
