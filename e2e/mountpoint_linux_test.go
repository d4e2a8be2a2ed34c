//go:build full

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestFullAVolumeThatIsAMountPointIsRestoredInPlace(t *testing.T) {
	m := newMishaps(t)
	m.Croft("down")
	mount(t, filepath.Join(m.State, "data", "shelf", "data"))
	m.Up()
	const listing = `cd "$D"; stat -c '%a %u' .; find . -name '.croft-*' -prune -o -type f -exec grep -H . {} + | sort`
	m.in("shelf", `cd "$D"; mkdir folder; echo before >folder/marker; echo before >.hidden; chmod 750 .`)
	before := m.in("shelf", listing)
	m.Croft("backup", "now", "shelf")

	m.in("shelf", `cd "$D"; echo after >folder/marker; echo after >later; chmod 700 .`)
	m.expect(0, "backup drill shelf", "2 files")
	m.expect(0, "backup restore shelf --yes", "stays inside it")
	must(t, differs(before, m.in("shelf", listing)))

	// What was replaced is kept inside the volume, and in no snapshot.
	m.Croft("backup", "now", "shelf")
	if files := m.Croft("backup", "files", "shelf"); strings.Contains(files, "later") {
		t.Errorf("the snapshot has:\n%s", files)
	}
	m.expect(0, "backup discard --yes", "/shelf/data/.croft-old-")
	must(t, differs(".hidden\nfolder", m.in("shelf", `ls -A "$D"`)))
}
