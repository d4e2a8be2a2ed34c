package holdings

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"

	"github.com/croft/croft/internal/plan"
)

// DropScript deletes a database and its role. It is the input of [DropCommand].
//
//go:embed drop.sql
var DropScript string

// DropCommand runs [DropScript] for a database, as the server's superuser.
func DropCommand(database string) []string {
	return []string{
		"psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--dbname=postgres", "--set=name=" + database,
	}
}

var label = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)

// CheckNames refuses a location that croft cannot have recorded. Its names become paths, and a record can be edited.
func (l Location) CheckNames() error {
	if l.IsRemote() || l.IsFolder() {
		return nil // nothing of either is ever deleted
	}
	names := []string{l.Component}
	for _, key := range l.VolumeKeys() {
		switch volume := ParseVolume(key); volume.Kind {
		case Own:
			names = append(names, volume.Name)
		case OnRemote:
			names = append(names, volume.Name, volume.Place)
		default:
		}
	}
	owner := plan.Component{Name: l.Component}
	hasOthersDatabase := l.Database != "" && l.Database != owner.DatabaseName()
	if hasOthersDatabase || slices.ContainsFunc(names, func(name string) bool { return !label.MatchString(name) }) {
		return fmt.Errorf("the record of %q has a name that croft does not give, so nothing was deleted", l.Component)
	}
	return nil
}
