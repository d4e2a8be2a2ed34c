//go:build full

package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// mariadb is the client in the wiki's own container.
const mariadb = `mariadb --host="$DB_HOST" --port="$DB_PORT" --user=wiki --skip-column-names wiki`

// edits returns the count of the wiki's edits. It fails unless both tables agree on that, as each transaction has them.
func (h household) edits(ctx context.Context) (int, error) {
	out, err := h.shell(ctx, "wiki", mariadb+" -e 'SELECT total, (SELECT count(*) FROM edits) FROM totals'")
	if err != nil {
		return 0, err
	}
	var total, rows int
	_, err = fmt.Sscan(out, &total, &rows)
	return total, errors.Join(err, differs(total, rows))
}

func (h household) checkMariaDB(t *testing.T) {
	ctx := t.Context()
	// The dump takes the tables in the order of their names, so the ballast keeps the other two well apart.
	h.mustShell(t, "wiki", mariadb+` -e "CREATE TABLE edits (id serial); CREATE TABLE totals SELECT 0 AS total;
		CREATE TABLE pages SELECT seq, repeat('ballast', 100) AS text FROM seq_1_to_10000"`)
	// Each file can be read only by its own container's user.
	const describe = "stat -c '%n %u:%g %a' */own; cat */own"
	files := map[string]string{"wiki": "/uploads", "wiki.search": "/index"}
	before := map[string]string{}
	for container, folder := range files {
		before[container] = h.mustShell(t, container, "cd "+folder+"; umask 077; mkdir a; echo before >a/own;"+describe)
	}

	writer := make(chan error, 1)
	go func() {
		_, err := h.shell(ctx, "wiki", `until [ -e /uploads/stop ]; do
			echo 'BEGIN; INSERT INTO edits VALUES (); UPDATE totals SET total = total + 1; COMMIT;'
			sleep 0.02
		done | `+mariadb)
		writer <- err
	}()
	var atStart int
	eventually(t, "the first edits", func(ctx context.Context) (err error) {
		atStart, err = h.edits(ctx)
		return errors.Join(err, differs(true, atStart > 0))
	})
	must(t, h.try(ctx, "backup", "now", "wiki").shows(0,
		"the dump of wiki.db", "the volume uploads of wiki", "the volume index of wiki"))
	h.mustShell(t, "wiki", "touch /uploads/stop")
	must(t, <-writer)
	atEnd, err := h.edits(ctx)
	must(t, err)
	for container, folder := range files {
		h.mustShell(t, container, "echo after >"+folder+"/a/own")
	}

	must(t, h.try(ctx, "backup", "restore", "wiki", "--yes").shows(0, "Restored"))
	var restored int
	eventually(t, "the wiki's tables", func(ctx context.Context) (err error) {
		restored, err = h.edits(ctx)
		return err
	})
	if restored <= atStart || restored >= atEnd {
		t.Errorf("%d edits came back, from a backup that began at %d and ended before %d", restored, atStart, atEnd)
	}
	for container, folder := range files {
		eventually(t, "the files of "+container, func(ctx context.Context) error {
			after, err := h.shell(ctx, container, "cd "+folder+";"+describe)
			return errors.Join(err, differs(before[container], after))
		})
	}
	must(t, h.try(ctx, "backup", "discard", "--yes").shows(0))
}

func (h household) checkSharedFolder(t *testing.T) {
	ctx := t.Context()
	h.mustShell(t, "scanner", "echo before >/scans/letter")
	must(t, differs("before", h.mustShell(t, "viewer", "cat /scans/letter")))
	h.mustFail(t, "viewer", "echo forged >/scans/letter", "Read-only file system")

	backup := h.try(ctx, "backup", "now", "scans")
	must(t, backup.shows(0, "the folder scans"))
	must(t, differs(1, strings.Count(h.try(ctx, "backup", "list").output, "the folder scans")))
	h.mustShell(t, "scanner", "echo after >/scans/letter; touch /scans/later")
	must(t, h.try(ctx, "backup", "restore", "scans", "--yes").shows(0, "Restored"))
	must(t, h.try(ctx, "backup", "discard", "--yes").shows(0))
	for _, app := range []string{"scanner", "viewer"} {
		eventually(t, "the folder in "+app, func(ctx context.Context) error {
			got, err := h.shell(ctx, app, "cd /scans; ls -A; stat -c %u:%g . letter; cat letter")
			return errors.Join(err, differs("letter\n1000:1000\n1000:1000\nbefore", got))
		})
	}
}
