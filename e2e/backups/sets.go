package backups

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// rowOf matches the row of the app's volume in a list of snapshots, and finds its ID, its time and its set.
var rowOf = regexp.MustCompile(`(?m)^(\w+) +(\S+) (\S+) .* (\S+) +the volume data of ` + app + `( \(partial\))?$`)

// newestVolume returns the ID, the time and the set of the last snapshot of the app's volume in some output.
func (s suite) newestVolume(output string) (id, time, set string) {
	s.t.Helper()
	rows := rowOf.FindAllStringSubmatch(output, -1)
	if rows == nil {
		s.t.Fatalf("there is no snapshot of the volume in:\n%s", output)
	}
	row := rows[len(rows)-1]
	return row[1], row[2] + "T" + row[3], row[4]
}

// roles has the server lose the roles that were made by hand, as a new one would have.
func (s suite) roles() {
	s.writeLater()
	s.sql(app, `DROP OWNED BY reporter; DROP ROLE reporter, "the auditors"; ALTER ROLE `+app+` SET work_mem = '9MB'`)
	const count = "SELECT count(*) FROM pg_roles"
	before := s.sql("postgres", count)
	s.croft(0, "backup drill "+app)
	s.equal("the number of roles after a drill", s.sql("postgres", count), before)
	s.croft(0, restore, `the role reporter`, `the grant of reporter to "the auditors"`)
	s.restored()
	s.discard()
}

// partial gives the volume a folder that even root cannot read, because its path is too long.
func (s suite) partial() {
	_, _, wholeSet := s.newestVolume(s.croft(0, "backup list"))
	s.writeLater()
	s.shell(`name=$(printf %0200d 0); mkdir deep; for n in $(seq 22); do mkdir up; mv deep up/$name; mv up deep; done`)
	id, _, set := s.newestVolume(s.croft(1, "backup now "+app, "(partial)", "could not be read"))
	s.shell("rm -r deep")

	s.croft(1, "backup drill "+app, id+" of the volume data of "+app+" is partial")
	s.croft(0, restore, "the newer set "+set+" is passed over", "in the set "+wholeSet)
	s.restored()
	s.discard()
	s.croft(0, "backup files "+app+" data/later --snapshot "+id, "is partial", "data/later")
	s.shell("restic forget --quiet --tag set:" + set + " --unsafe-allow-remove-all")
	s.writeLater()
}

func (s suite) files() {
	_, time, _ := s.newestVolume(s.croft(0, "backup list"))
	s.writeLater()
	s.croft(0, "backup now "+app)
	defer s.shell("restic forget --quiet --tag only:" + app + " --unsafe-allow-remove-all")

	s.croft(0, "backup files "+app, "data/later\n", "data/a folder/\n", "data/a folder/it's\n")
	earlier := s.croft(0, "backup files "+app+" data --at "+time, "data/marker")
	if strings.Contains(earlier, "later") {
		s.t.Errorf("the earlier snapshot has a later file:\n%s", earlier)
	}
	s.croft(2, "backup files "+app+" marker", "starts with the name of a volume")
	s.croft(2, "backup files "+app+" data --at 2020-01-01", "the oldest is from")

	dir, err := os.MkdirTemp("", "croft-get-")
	s.must(err)
	defer os.RemoveAll(dir)
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(dir, name))
		s.must(err)
		return string(content)
	}
	get := "backup get " + app + " --to " + dir + " "
	s.croft(0, get+"data/marker --at "+time)
	s.croft(2, get+"data/marker", "exists already")
	s.croft(2, get+"data/mark", `has no "data/mark"`)
	s.croft(0, get+"data")
	s.equal("what was fetched", read("marker")+read("data/link")+read("data/a folder/it's"), "beforelatery\n")
	s.equal("the room that it takes", s.output(exec.Command("du", "-sm", dir), "")[:2], "1\t")
	s.untouched()
}
