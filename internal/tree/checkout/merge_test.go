package checkout

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAConflictedRecordIsJoinedWithoutGit(t *testing.T) {
	dir := t.TempDir()
	const conflict = "<<<<<<< HEAD\n%ours=======\n%theirs>>>>>>> other\n"
	conflicted := func(ours, theirs string) string {
		return strings.NewReplacer("%ours", ours, "%theirs", theirs).Replace(conflict)
	}
	put(t, dir, "flux/a", conflicted("ours\n", "theirs\n"))
	put(t, dir, RecordName, "version: 1\nsecrets:\n"+conflicted("  - ours\n", "  - theirs\n")+
		"files:\n"+conflicted("  - {path: flux/a, sha256: aa}\n", "  - {path: flux/a, sha256: bb}\n")+
		"holdings:\n"+conflicted("  - {component: blog, database: blog}\n", "  - {component: wiki, database: wiki}\n"))

	file := plain("flux/a", "both")
	render(t, dir, Options{}, []File{file}, DataLocation{Component: "blog", Database: "blog"})
	after := snapshot(t, dir)
	got, err := decodeRecord([]byte(after[RecordName]))
	must(t, err)
	want := record{
		secrets:   []string{"ours", "theirs"},
		files:     map[string]entry{"flux/a": {Path: "flux/a", Hash: hash(file.Content)}},
		locations: []DataLocation{{Component: "blog", Database: "blog"}},
		removed:   []DataLocation{{Component: "wiki", Database: "wiki"}},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(record{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if after["flux/a"] != string(file.Content) {
		t.Errorf("the conflicted file is now:\n%s", after["flux/a"])
	}
}
