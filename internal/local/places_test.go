package local

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

func TestOnlyWhatIsMeantPassesForAPlace(t *testing.T) {
	export := placeOnMachine(plan.Volume{NFS: "nas.lan:/volume 1/My Media/"})
	folderOn := func(disk string) podman.Place { return podman.Place{Mode: fs.ModeDir, Disk: disk} }
	for _, c := range []struct {
		place    string
		kind     plan.HostKind
		found    podman.Place
		lastDisk string
		want     string
	}{
		{"/mnt/big/a", "", folderOn("/mnt/big"), "/mnt/big", "<nil>"},
		{"/mnt/big/a", "", folderOn("/mnt/big"), "/", "<nil>"},
		{"/mnt/big/a", "", folderOn("/"), "/mnt/big", "not mounted at /mnt/big"},
		{"/mnt/big/a", "", podman.Place{Forbidden: true, Disk: "/mnt"}, "/mnt/big", "not mounted at /mnt/big"},
		{"/mnt/big/a", "", podman.Place{Missing: true}, "", "the folder /mnt/big/a is missing"},
		{"/run/bus", plan.HostSocket, folderOn("/run"), "", "is not a socket"},
		{"/etc/licence", "", podman.Place{Disk: "/"}, "", "is not a folder"},
		{export, "", folderOn("/"), "", "no NFS export is mounted at /mnt/croft/mymedia_"},
		{export, "", folderOn(export), "", "<nil>"},
	} {
		if got := fmt.Sprint(whyAbsent(c.place, c.kind, c.found, c.lastDisk)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestNoContainerGetsTheEnginesOwnFolders(t *testing.T) {
	for path, isRefused := range map[string]bool{
		"/": true, "/dev": true, "/proc": true, "/dev/shm": true, "/dev/shm/croft": true,
		"/dev/shmoo": false, "/proc/meminfo": false, "/srv": false,
	} {
		if err := podman.CheckMountable(path); (err != nil) != isRefused {
			t.Errorf("%s: %v", path, err)
		}
	}
}
