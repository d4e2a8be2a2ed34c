//go:build full

package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A hierarchy is one tree of cgroups, and the lab's place in it.
type hierarchy struct {
	// name is its folder in /sys/fs/cgroup, and controllers its mount options, which the unified hierarchy lacks.
	name, controllers string
	// dir is a child of the caller's own cgroup, so that the caller's limits hold for the lab.
	dir string
}

// reserve makes the lab's folder, and starts the process that will remove it and the cgroups.
func (l *Lab) reserve(context.Context) (err error) {
	if os.Geteuid() != 0 {
		return errors.New("the lab makes namespaces and cgroups, so it must run as root")
	}
	if l.dir, err = os.MkdirTemp("", "croft-lab-"); err != nil {
		return err
	}
	if l.cgroups, err = findHierarchies(filepath.Base(l.dir)); err != nil {
		return errors.Join(err, os.Remove(l.dir))
	}
	if err := l.startSweeper(); err != nil {
		return errors.Join(err, os.Remove(l.dir))
	}
	return os.CopyFS(filepath.Join(l.dir, "files"), files)
}

func (l *Lab) startSweeper() error {
	script, err := files.ReadFile("scripts/sweep.sh")
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", string(script), "sweep", l.dir)
	for _, h := range l.cgroups {
		cmd.Args = append(cmd.Args, h.dir)
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	// In a session of its own, it survives a signal to the caller's whole group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	l.onClose(func() error {
		if err := errors.Join(lifeline.Close(), cmd.Wait()); err != nil {
			return fmt.Errorf("sweep %s: %w\n%s", l.dir, err, &output)
		}
		return nil
	})
	return nil
}

// file returns the path of the lab's copy of an embedded file.
func (l *Lab) file(name string) string { return filepath.Join(l.dir, "files", name) }

func findHierarchies(lab string) ([]hierarchy, error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var found []hierarchy
	for line := range strings.Lines(string(own)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		h := hierarchy{name: strings.TrimPrefix(fields[1], "name="), controllers: fields[1]}
		if h.controllers == "" {
			h.name = "unified"
		} else if h.name != h.controllers {
			h.controllers = "none," + h.controllers
		}
		parent := filepath.Join("/sys/fs/cgroup", h.name, fields[2])
		if _, err := os.Stat(parent); err == nil {
			h.dir = filepath.Join(parent, lab)
			found = append(found, h)
		}
	}
	if len(found) == 0 {
		return nil, errors.New("the lab needs cgroup v1; " +
			"under v2 alone, a cgroup that holds the caller cannot delegate")
	}
	return found, nil
}

// makeCgroup creates a host's cgroup in the hierarchy, and returns its folder.
func (h hierarchy) makeCgroup(host string) (string, error) {
	cgroup := filepath.Join(h.dir, host)
	if err := os.MkdirAll(cgroup, 0o755); err != nil {
		return "", err
	}
	if slices.Contains(strings.Split(h.controllers, ","), "cpu") {
		// By default a cgroup weighs as much as one process, 1024, so tests that run beside the lab would starve it.
		return cgroup, os.WriteFile(filepath.Join(h.dir, "cpu.shares"), []byte("4096"), 0o644)
	}
	if h.name != "cpuset" {
		return cgroup, nil
	}
	// A new cpuset admits no process until it is given processors and memory.
	for _, setting := range []string{"cpuset.cpus", "cpuset.mems"} {
		allowed, err := os.ReadFile(filepath.Join(filepath.Dir(h.dir), setting))
		if err != nil {
			return "", err
		}
		for _, dir := range []string{h.dir, cgroup} {
			if err := os.WriteFile(filepath.Join(dir, setting), allowed, 0o644); err != nil {
				return "", err
			}
		}
	}
	return cgroup, nil
}
