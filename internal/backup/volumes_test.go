//go:build linux

package backup

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A mountPoint is a folder with a restore's copy inside it.
type mountPoint struct {
	t   *testing.T
	dir string
}

const (
	live     = "live"
	itsCopy  = "live/.croft-new-1/data/volume"
	itsOld   = "live/.croft-old-1/files"
	oldFiles = "750\n./.hidden old\n./both/file old\n./only old/file old\n"
	newFiles = "2775\n./-only new new\n./.hidden new\n./both/file new\n"
)

func newMountPoint(t *testing.T) mountPoint {
	t.Helper()
	m := mountPoint{t, t.TempDir()}
	must(t, os.Mkdir(filepath.Join(m.dir, "bin"), 0o755))
	// Each step that changes something counts down, and the last one fails half way. mv takes one entry at a time.
	const step = `#!/bin/sh
name=${0##*/} PATH=${PATH#*:}
step() { left=$(cat "$STEPS"); [ "$left" != 0 ] || exit 9; echo $((left - 1)) >"$STEPS"; "$name" "$@"; }
[ "$name" = mv ] || { step "$@"; exit; }
for to; do :; done
while [ $# -gt 1 ]; do step "$1" "$to" || exit; shift; done`
	for _, name := range []string{"mv", "mkdir", "rm", "chmod"} {
		must(t, os.WriteFile(filepath.Join(m.dir, "bin", name), []byte(step), 0o755))
	}
	m.sh(`mkdir -p live/both 'live/only old' live/lost+found ` + itsCopy + `/both
		chmod 750 live; chmod 2775 ` + itsCopy + `
		for file in .hidden both/file 'only old/file'; do echo old >"live/$file"; done
		for file in .hidden both/file '-only new'; do echo new >"` + itsCopy + `/$file"; done`)
	return m
}

func (m mountPoint) sh(script string) string {
	m.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = m.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// call runs one of the script's functions for at most some steps, and reports whether it finished.
func (m mountPoint) call(steps int, args ...string) bool {
	m.t.Helper()
	counter := filepath.Join(m.dir, "steps")
	must(m.t, os.WriteFile(counter, fmt.Appendln(nil, steps), 0o644))
	cmd := exec.Command("sh", append([]string{"-c", "sync() { :; }\n" + volumesScript, "test"}, args...)...)
	cmd.Dir, cmd.Env = m.dir, []string{"STEPS=" + counter, "PATH=" + m.dir + "/bin:" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if len(out) > 0 {
		m.t.Fatalf("%v printed %s", args, out)
	}
	return err == nil
}

func (m mountPoint) files(folder string) string {
	m.t.Helper()
	listing := m.sh(`cd ` + folder + `; stat -c %a .
		find . -name '.croft-*' -prune -o -type f -exec grep -H . {} + | LC_ALL=C sort`)
	return strings.ReplaceAll(listing, ":", " ")
}

func TestAMountPointsEntriesAreSwappedOrPutBackFromEveryStep(t *testing.T) {
	forward := []string{"exchange_entries", itsCopy, live, itsOld}
	back := []string{"restore_entries", itsCopy, live, itsOld, itsCopy + ".undone"}
	const unlimited = 1000
	for steps, finished := 0, false; !finished; steps++ {
		m := newMountPoint(t)
		finished = m.call(steps, forward...)
		equal(t, "it finishes when run again", m.call(unlimited, forward...), true)
		equal(t, fmt.Sprint("the folder, after a stop at step ", steps), m.files(live), newFiles)
		equal(t, "what is kept", m.files(itsOld), oldFiles)
		m.sh("test -d live/lost+found")

		// The way back is cut short too, after as many steps.
		m = newMountPoint(t)
		m.call(steps, forward...)
		m.call(steps, back...)
		equal(t, "it is undone when run again", m.call(unlimited, back...), true)
		equal(t, fmt.Sprint("the folder, undone from step ", steps), m.files(live), oldFiles)
	}
}
