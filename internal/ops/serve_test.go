package ops

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

func TestARepositoryAndTheStateAreKeptApartFromWhatChanges(t *testing.T) {
	const file = `version: 1
name: box
domain: example.com
nodes: {box: {mesh: 192.168.1.10}}
ingress: {private: [192.168.1.0/24]}
users: {admin: {email: admin@example.com, groups: [administrators]}}
auth: {provider: dex}
backup: {repository: "ROOT/%s"}
folders:
  scans: {host: "ROOT/%s", backup: true}
  idle: {host: "ROOT/idle"}
apps:
  photos:
    image: example.com/photos:1
    port: 8080
    volumes:
      uploads: {path: /uploads, host: "ROOT/uploads"}
      albums: {path: /albums, host: "ROOT/albums", readOnly: true, backup: true}
      shown: {path: /shown, host: "ROOT/shown", readOnly: true}
`
	root := t.TempDir()
	must(t, os.Mkdir(filepath.Join(root, "scans"), 0o700))
	must(t, os.Symlink("scans", filepath.Join(root, "link")))
	state := local.State{Dir: filepath.Join(root, "lib", "server"), Server: true}
	for _, c := range []struct{ repository, scans, want string }{
		{"scans-backups", "scans", ""},
		{"idle/backups", "scans", ""},
		{"shown/backups", "scans", ""},
		{"scans/backups", "scans", "backup.repository: it overlaps ROOT/scans, which is backed up"},
		{"link/backups", "scans", "backup.repository: it overlaps ROOT/scans, which is backed up"},
		{"usb", "usb/scans", "backup.repository: it overlaps ROOT/usb/scans, which is backed up"},
		{"albums", "scans", "backup.repository: it overlaps ROOT/albums, which is backed up"},
		{"uploads/backups", "scans", "backup.repository: it overlaps ROOT/uploads, which the app photos may write to"},
		{"lib/server/backups", "scans", "backup.repository: it overlaps the server's own folder"},
		{"usb", "lib", "folders.scans: ROOT/lib overlaps the server's own folder"},
	} {
		text := strings.ReplaceAll(fmt.Sprintf(file, c.repository, c.scans), "ROOT", root)
		_, err := spec.Parse([]byte(text), root, platform.Check, func(s *spec.Spec, report func(spec.Path, string)) {
			checkOverlaps(state, platform.ServerForm(s), report)
		})
		want := strings.ReplaceAll(c.want, "ROOT", root)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
