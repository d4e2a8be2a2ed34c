//go:build linux && full

package images

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

func TestFullAContainerDoesNotStartWithoutItsVolume(t *testing.T) {
	t.Parallel()
	for name, newMachine := range map[string]func(testing.TB) *machine{"root": rootsMachine, "user": usersMachine} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPlatform(t, newMachine(t), "bare")
			p.addApps("  notes: {image: REGISTRY/echo:1.0, port: 8080, volumes: {data: {path: /data}}, user: 1000}\n")
			p.upAll()
			p.shell("notes", "echo kept >/data/note")
			p.Croft("backup", "now", "notes")

			folder := p.volume("notes", "data")
			must(t, os.RemoveAll(folder))
			must(t, syscall.Kill(p.Component("notes").PID, syscall.SIGKILL))
			testbed.Eventually(t, "it is held back", func() error {
				if c := p.Component("notes"); c.State != "failed" {
					return errors.New(c.State)
				}
				return nil
			})
			testbed.Contains(t, p.Try("", "up", "--detach").Stderr, "croft backup restore notes --volume data --local")
			p.Croft("backup", "restore", "notes", "--volume", "data", "--local", "--yes")
			must(t, differs("kept\n1000\n", p.shell("notes", "cat /data/note; stat -c %u /data/note")))

			p.Edit("{data: {", "{files: {")
			p.Up("--leave-data", "notes")
			p.Croft("data", "delete", "notes", "--yes")
			if _, err := os.Stat(folder); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("the folder that was left: %v", err)
			}
		})
	}
}
