package local

import (
	"fmt"
	"io/fs"
	"slices"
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

func TestAFolderIsAdvisedToOneUserForAnAppAndItsJob(t *testing.T) {
	ids := func(id int) podman.Kept { return podman.Kept{Users: []int{id}, Groups: []int{id}} }
	block := ids(33).With(ids(20))
	same(t, podman.User{UID: 33, GID: 33}, likelyWriter(ids(0), ids(33), block))
	same(t, podman.User{UID: 33, GID: 33}, likelyWriter(ids(33), ids(33), block))
	same(t, podman.User{UID: 20, GID: 20}, likelyWriter(ids(0), podman.Kept{}, block))
	same(t, podman.User{}, likelyWriter(ids(0), podman.Kept{}, podman.Kept{}))
}

func TestAllTheGroupsThatDevicesNeedAreNamedAtOnce(t *testing.T) {
	of := func(gid int) podman.User { return podman.User{GID: gid} }
	files := []deviceFile{
		{"/dev/dri/card0", of(44), 0o660, true}, {"/dev/dri/renderD128", of(992), 0o660, true},
		{"/dev/dri/renderD129", of(992), 0o660, true}, {"/dev/dri/control", of(0), 0o600, true},
		{"/dev/ttyUSB0", of(20), 0o664, false}, {"/dev/fuse", of(7), 0o666, false},
	}
	var w plan.Workload
	w.ExtraGroups = append(w.ExtraGroups, 44)
	same(t, []string{"it is not in the group of /dev/dri/renderD128 and /dev/ttyUSB0, without which not even its " +
		"root can open that; give it extraGroups: [44, 992, 20]"}, whyClosed(files, w, podman.User{}))
	w.ExtraGroups = append(w.ExtraGroups, 992, 20)
	same(t, []string(nil), whyClosed(files, w, podman.User{}))
	if got := whyClosed([]deviceFile{{"/dev/hidraw0", of(20), 0o600, false}}, w, podman.User{}); len(got) != 1 {
		t.Errorf("of a device that no group opens: %q", got)
	}
	isNull := func(file deviceFile) bool { return file.path == "/dev/null" && file.isInFolder }
	same(t, true, slices.ContainsFunc(deviceFiles(plan.Device{Host: "/dev"}), isNull))
}
