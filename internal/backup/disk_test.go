package backup

import (
	"fmt"
	"strings"
	"testing"
)

func TestADiskKeepsAFifthOfItselfFreeOrAtMost512MiB(t *testing.T) {
	const mebibyte = 1 << 20
	df := func(size, free int) string {
		return fmt.Sprintf("/dev/disk 2   %d %d   %d  50%% /mnt/1 2 3 4%% full", size<<10, (size-free)<<10, free<<10)
	}
	for _, test := range []struct {
		line   string
		needed int64
		want   string
	}{
		{"Filesystem     1024-blocks     Used Available Capacity Mounted on", 1 << 40, ""},
		{df(100_000, 512), 0, ""},
		{df(100_000, 511), 0, "511 MiB are free, of which 512 have to stay so"},
		{df(100_000, 612), 100 * mebibyte, ""},
		{df(100_000, 612), 101 * mebibyte, "612 MiB are free, of which 512"},
		{df(100, 20), 0, ""},
		{df(100, 19), 0, "19 MiB are free, of which 20"},
		{df(100, 0), 0, "0 MiB are free"},
		{df(20<<20, 10<<20), 11 << 40, "no room"},
	} {
		err := (Backups{}).checkRoom(test.line, test.needed)
		hasOtherText := err != nil && !strings.Contains(err.Error(), test.want)
		if (err == nil) != (test.want == "") || hasOtherText {
			t.Errorf("%d bytes on %q: got %v, want %q", test.needed, test.line, err, test.want)
		}
	}
}

func TestANodesDiskKeepsItsSpareShare(t *testing.T) {
	const line = "/dev/disk 104857600 96468992 8388608 92% /"
	if b := (Backups{Spare: 7}); b.checkRoom(line, 1<<30) != nil || b.checkRoom(line, 2<<30) == nil {
		t.Error("of 100 GiB with 8 free, a copy may take 1 and not 2")
	}
}
