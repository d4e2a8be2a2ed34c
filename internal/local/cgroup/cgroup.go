// Package cgroup limits what programs may use, within a part of the cgroup v2 tree that has been delegated to this
// process, as systemd does for a unit with Delegate=yes. See the kernel's admin-guide/cgroup-v2.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Limits says what one program, with all that it starts, may use. Zero means no limit.
type Limits struct {
	// Memory is in bytes.
	Memory int64 `json:",omitempty"`
	// Weight is its share of a busy processor, from 1 to 10000. Any other program has 100.
	Weight int64 `json:",omitempty"`
}

// ownGroup is for this process and the programs without limits: a group that has limits below it can have no process.
const ownGroup = "croft"

// A Tree is a delegated cgroup.
type Tree struct {
	// root is the machine's "/".
	root, dir string
	hasCPU    bool
}

// Open takes over this process's cgroup, or says why limits cannot hold. It has to be called before any child is
// started. root is the folder that has proc and sys.
func Open(root string) (*Tree, error) {
	t, pid := &Tree{root: root}, strconv.Itoa(os.Getpid())
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		if path, isUnified := strings.CutPrefix(strings.TrimSpace(line), "0::"); isUnified {
			t.dir = filepath.Join(root, "sys/fs/cgroup", path)
		}
	}
	if _, err := os.Stat(filepath.Join(root, "sys/fs/cgroup/cgroup.controllers")); err != nil || t.dir == "" {
		return nil, errors.New("this machine does not use cgroup v2 alone; " +
			"boot it with systemd.unified_cgroup_hierarchy=1")
	}
	if filepath.Base(t.dir) == ownGroup && isDelegated(filepath.Dir(t.dir)) {
		t.dir = filepath.Dir(t.dir) // an earlier daemon of this process has moved it
	} else if isAlone := slices.Equal(strings.Fields(read(t.dir, "cgroup.procs")), []string{pid}); !isAlone {
		return nil, errNotDelegated
	}
	if !isDelegated(t.dir) {
		return nil, errNotDelegated
	}
	controllers := strings.Fields(read(t.dir, "cgroup.controllers"))
	if !slices.Contains(controllers, "memory") {
		return nil, errors.New("the kernel offers no memory controller; boot it with cgroup_enable=memory")
	}
	enabled := "+memory"
	if t.hasCPU = slices.Contains(controllers, "cpu"); t.hasCPU {
		enabled += " +cpu"
	}
	own := filepath.Join(t.dir, ownGroup)
	if err := errors.Join(makeGroup(own), write(own, "cgroup.procs", pid)); err != nil {
		return nil, err
	}
	if err := write(t.dir, "cgroup.subtree_control", enabled); err != nil {
		return nil, err
	}
	return t, nil
}

var errNotDelegated = errors.New("croft has no cgroup of its own; sudo croft serve --install gives it one")

// isDelegated reports whether a cgroup has been handed to this user. Root owns them all, so it needs systemd's mark.
func isDelegated(dir string) bool {
	if os.Geteuid() == 0 {
		_, err := unix.Getxattr(dir, "user.delegate", nil)
		return err == nil
	}
	info, err := os.Stat(dir)
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// Limit moves a process that has just started, and what it has started, into a group with limits.
func (t *Tree) Limit(name string, pid int, limits Limits) error {
	// The suffix keeps a name from being that of one of the kernel's files, such as memory.max.
	dir := filepath.Join(t.dir, name+".workload")
	if err := makeGroup(dir); err != nil {
		return err
	}
	memory, swap := "max", "max"
	if limits.Memory != 0 {
		memory, swap = strconv.FormatInt(limits.Memory, 10), "0"
	}
	// As in a cluster, one that runs out is ended as a whole, and does not swap.
	err := errors.Join(write(dir, "memory.max", memory), write(dir, "memory.oom.group", "1"))
	if swapErr := write(dir, "memory.swap.max", swap); !errors.Is(swapErr, fs.ErrNotExist) {
		err = errors.Join(err, swapErr) // a kernel without swap has no such file
	}
	if t.hasCPU {
		err = errors.Join(err, write(dir, "cpu.weight", strconv.FormatInt(max(limits.Weight, 100), 10)))
	}
	if err != nil {
		return err
	}
	return t.move(dir, strconv.Itoa(pid))
}

// move takes a parent before its children, so that each child is either listed or born in the group.
func (t *Tree) move(dir, pid string) error {
	if err := write(dir, "cgroup.procs", pid); errors.Is(err, syscall.ESRCH) {
		return nil
	} else if err != nil {
		return err
	}
	tasks := filepath.Join(t.root, "proc", pid, "task")
	threads, _ := os.ReadDir(tasks) // one that has ended has no children
	for _, thread := range threads {
		for child := range strings.FieldsSeq(read(tasks, thread.Name()+"/children")) {
			if err := t.move(dir, child); err != nil {
				return err
			}
		}
	}
	return nil
}

func makeGroup(dir string) error {
	if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// read returns "" for a file that the kernel does not have.
func read(dir, name string) string {
	content, _ := os.ReadFile(filepath.Join(dir, name))
	return string(content)
}

// write gives the kernel one line. It makes no file.
func write(dir, name, line string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}
