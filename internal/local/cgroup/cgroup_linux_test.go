package cgroup

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const unit = "sys/fs/cgroup/system.slice/croft.service"

// layOut returns a folder with what the kernel shows to a unit with Delegate=yes, and then with some files changed.
// Here a new group gets no files by itself, so those of two are there already.
func layOut(t *testing.T, changed map[string]string) string {
	t.Helper()
	root := t.TempDir()
	files := map[string]string{
		"proc/self/cgroup":                 "0::/system.slice/croft.service\n",
		"proc/700/task/700/children":       "701 ",
		"proc/700/task/705/children":       "702 ",
		"proc/701/task/701/children":       "703 ",
		"sys/fs/cgroup/cgroup.controllers": "cpu io memory pids\n",
		unit + "/cgroup.controllers":       "cpu memory pids\n",
		unit + "/cgroup.procs":             fmt.Sprintln(os.Getpid()),
		unit + "/cgroup.subtree_control":   "",
		unit + "/croft/cgroup.procs":       "",
	}
	for _, name := range []string{"cgroup.procs", "cpu.weight", "memory.max", "memory.oom.group", "memory.swap.max"} {
		files[unit+"/wiki.db.workload/"+name] = ""
	}
	maps.Copy(files, changed)
	for name, content := range files {
		if content == absent {
			continue
		}
		path := filepath.Join(root, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	}
	if os.Geteuid() == 0 {
		must(t, unix.Setxattr(filepath.Join(root, unit), "user.delegate", []byte("1"), 0))
	}
	return root
}

const absent = "(absent)"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProgramAndAllThatItHasStartedGetItsLimits(t *testing.T) {
	root := layOut(t, nil)
	tree, err := Open(root)
	must(t, err)
	must(t, tree.Limit("wiki.db", 700, Limits{Memory: 64 << 20, Weight: 5000}))
	for name, want := range map[string]string{
		"croft/cgroup.procs":                strconv.Itoa(os.Getpid()),
		"cgroup.subtree_control":            "+memory +cpu",
		"wiki.db.workload/memory.max":       "67108864",
		"wiki.db.workload/memory.swap.max":  "0",
		"wiki.db.workload/memory.oom.group": "1",
		"wiki.db.workload/cpu.weight":       "5000",
		"wiki.db.workload/cgroup.procs":     "700\n701\n703\n702",
	} {
		if got := read(filepath.Join(root, unit), name); got != want+"\n" {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}

func TestAKernelWithoutSwapOrTheCPUControllerStillLimitsMemory(t *testing.T) {
	root := layOut(t, map[string]string{
		unit + "/cgroup.controllers":               "memory\n",
		unit + "/wiki.db.workload/cpu.weight":      absent,
		unit + "/wiki.db.workload/memory.swap.max": absent,
	})
	tree, err := Open(root)
	must(t, err)
	must(t, tree.Limit("wiki.db", 700, Limits{Memory: 4096, Weight: 200}))
	if got := read(filepath.Join(root, unit), "wiki.db.workload/memory.max"); got != "4096\n" {
		t.Errorf("the limit is %q", got)
	}
}

func TestACgroupThatIsNotCroftsAloneIsLeftAsItIs(t *testing.T) {
	for want, changed := range map[string]map[string]string{
		"cgroup v2":            {"sys/fs/cgroup/cgroup.controllers": absent},
		"no memory controller": {unit + "/cgroup.controllers": "cpu pids\n"},
		"serve --install":      {unit + "/cgroup.procs": fmt.Sprint("1\n", os.Getpid(), "\n")},
	} {
		root := layOut(t, changed)
		if _, err := Open(root); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		dir := filepath.Join(root, unit)
		if written := read(dir, "croft/cgroup.procs") + read(dir, "cgroup.subtree_control"); written != "" {
			t.Errorf("%s: it has written %q", want, written)
		}
	}
}
