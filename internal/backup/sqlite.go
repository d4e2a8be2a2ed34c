package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// smallestPage divides the size of every SQLite database, and of few other files.
const smallestPage = 512

// An SQLiteFile is a database that was found in the copy of a volume.
type SQLiteFile struct {
	// Path counts from the top of the volume.
	Path string
	// Err is why it is not sound.
	Err error
}

// findSQLiteFiles lists the databases that a snapshot has, by looking at the start of its files in a folder.
func (b Backups) findSQLiteFiles(ctx context.Context, part Part, from *Snapshot, folder string) ([]string, error) {
	var candidates, found []string
	err := b.walk(ctx, from, "", func(e Entry) {
		if e.Mode.IsRegular() && e.Size > 0 && e.Size%smallestPage == 0 {
			candidates = append(candidates, e.Path)
		}
	})
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(candidates, 100) {
		out, err := b.shell(ctx, part, append([]string{"sqlite_files", folder}, some...)...)
		if err != nil {
			return nil, fmt.Errorf("look for SQLite files: %w", err)
		}
		found = append(found, strings.FieldsFunc(out, func(r rune) bool { return r == 0 })...)
	}
	return found, nil
}

// checkSQLiteFiles checks each database in the folder that a snapshot was restored to.
func (b Backups) checkSQLiteFiles(ctx context.Context, part Part, from *Snapshot, folder string) ([]SQLiteFile, error) {
	paths, err := b.findSQLiteFiles(ctx, part, from, folder)
	var files []SQLiteFile
	for _, name := range paths {
		files = append(files, SQLiteFile{name, checkSQLite(ctx, func(suffix string, w io.Writer) error {
			return b.runScript(ctx, part, w, "print_file", path.Join(folder, name)+suffix)
		})})
	}
	return files, err
}

// checkSQLite fetches a database and its journals to this machine, and opens it as an app would after a crash.
func checkSQLite(ctx context.Context, fetch func(suffix string, w io.Writer) error) error {
	dir, err := os.MkdirTemp("", "croft-sqlite-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	name := filepath.Join(dir, "database")
	for _, suffix := range []string{"", "-wal", "-journal"} {
		file, err := os.Create(name + suffix)
		if err == nil {
			err = errors.Join(fetch(suffix, file), file.Close())
		}
		if err != nil {
			return fmt.Errorf("could not be checked: %w", err)
		}
	}
	database, err := sql.Open("sqlite", name)
	if err != nil {
		return err
	}
	defer database.Close()

	// The full check needs any function or collation that the app adds to SQLite, and the quick one only some.
	for _, check := range []string{"integrity_check", "quick_check"} {
		var verdict string
		err := database.QueryRowContext(ctx, "PRAGMA "+check+"(1)").Scan(&verdict)
		failure, _ := errors.AsType[*sqlite.Error](err)
		switch {
		case failure != nil && failure.Code()&0xff == sqlitecodes.SQLITE_ERROR:
			continue
		case err != nil:
			return fmt.Errorf("is corrupt: %w", err)
		case verdict != "ok":
			return fmt.Errorf("is corrupt: %s", strings.TrimPrefix(verdict, "*** in database main ***\n"))
		}
		break
	}
	return nil
}

// nameLiveSQLite warns of the databases in new snapshots that were copied while their app ran, and records them.
func (b Backups) nameLiveSQLite(ctx context.Context, made []*Snapshot, parts []Part) {
	for _, name := range componentsOf(parts) {
		c := b.Graph.DataOwner(name)
		if !hasLiveVolumes(c) || ctx.Err() != nil {
			continue
		}
		files, err := b.liveSQLite(ctx, made, partsOfComponent(parts, name))
		if err == nil {
			err = b.recordLiveSQLite(ctx, c, files)
		}
		if err != nil {
			b.warn("whether %s has SQLite files is not known: %v", name, err)
		}
	}
}

// hasLiveVolumes reports whether c is an app with a volume that backups copy while it is written to.
func hasLiveVolumes(c *plan.Component) bool {
	return c.App && slices.ContainsFunc(c.Volumes, c.CopiedLive)
}

func (b Backups) liveSQLite(ctx context.Context, made []*Snapshot, parts []Part) (files []string, err error) {
	for _, part := range parts {
		i := slices.IndexFunc(made, func(s *Snapshot) bool { return b.isOf(s, part) })
		if i < 0 || !b.component(part).CopiedLive(b.volume(part)) {
			continue
		}
		folder, err := b.folder(ctx, part)
		if err != nil {
			return nil, err
		}
		paths, err := b.findSQLiteFiles(ctx, part, made[i], folder)
		if err != nil {
			return nil, err
		}
		for _, name := range paths {
			files = append(files, path.Join(part.Volume, name))
		}
	}
	return files, nil
}

func (b Backups) recordLiveSQLite(ctx context.Context, c *plan.Component, files []string) error {
	if warning := LiveSQLiteWarning(c, files); warning != "" {
		b.Warn(warning)
	}
	return b.Target.RecordLiveSQLite(ctx, c, files)
}

// LiveSQLiteWarning returns what to say of a component's SQLite files, each VOLUME/PATH, or "" if backups no longer
// copy any of them while it runs.
func LiveSQLiteWarning(c *plan.Component, files []string) string {
	var live, keys []string
	for _, file := range files {
		name, _, _ := strings.Cut(file, "/")
		volume, _ := c.Volume(name)
		if !c.CopiedLive(volume) {
			continue
		}
		key := "apps." + c.Name + ".backup"
		if len(volume.Writers) > 0 && volume.Writers[0] != "" {
			key = "apps." + c.Name + ".services." + volume.Writers[0] + ".backup"
		}
		if live = append(live, file); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if live == nil {
		return ""
	}
	return fmt.Sprintf("backups copy SQLite files of %s while it runs, so they may come back corrupt: %s; "+
		"give %s a dump and a load command or, on one machine, stop: true",
		c.Name, prose.OneLine(strings.Join(live, ", ")), prose.List(keys))
}
