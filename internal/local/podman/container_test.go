package podman

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

func TestNoValueOrFileIsAmongPodmansArguments(t *testing.T) {
	c := Container{
		Name: "app", Image: "0123",
		Env:   []string{"A=hidden", "LINES=hidden\ntoo", "LONG=" + strings.Repeat("hidden", 20_000)},
		Files: []File{{Path: "/etc/app.conf", Content: []byte("hidden")}},
	}
	if args := strings.Join(c.arguments(nil), " "); strings.Contains(args, "hidden") {
		t.Errorf("the arguments are %.400s", args)
	}
	if lines, passed := c.variables(); !slices.Equal(lines, c.Env[:1]) || !slices.Equal(passed, c.Env[1:]) {
		t.Errorf("%d variables are in the file, and %d are passed", len(lines), len(passed))
	}
}

func TestAPathCannotAddOptionsToItsMount(t *testing.T) {
	mount := Mount{Folder: `/a "state",x:y`, Path: "/data,source=/etc"}
	fields, err := csv.NewReader(strings.NewReader(mount.option())).Read()
	want := []string{"type=bind", "source=" + mount.Folder, "target=" + mount.Path, "ro=false"}
	if err != nil || !slices.Equal(fields, want) {
		t.Errorf("got %q (%v), want %q", fields, err, want)
	}
}
