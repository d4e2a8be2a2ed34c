package local

import "testing"

func TestARepositoryIsToldFromAnotherInItsPlace(t *testing.T) {
	t.Parallel()
	onDisk := RepositoryIdentity{ID: "a", Disk: "/mnt/usb"}
	for name, c := range map[string]struct {
		before, now RepositoryIdentity
		want        bool
	}{
		"the first":                    {RepositoryIdentity{}, onDisk, true},
		"the same":                     {onDisk, onDisk, true},
		"copied onto its disk":         {RepositoryIdentity{ID: "a", Disk: "/"}, onDisk, true},
		"linked to another disk":       {onDisk, RepositoryIdentity{ID: "a", Disk: "/srv"}, true},
		"one under the mount point":    {onDisk, RepositoryIdentity{ID: "b", Disk: "/"}, false},
		"a copy under the mount point": {onDisk, RepositoryIdentity{ID: "a", Disk: "/"}, false},
		"another on a remote host":     {RepositoryIdentity{ID: "a"}, RepositoryIdentity{ID: "b"}, false},
	} {
		if got := c.now.Continues(c.before); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
