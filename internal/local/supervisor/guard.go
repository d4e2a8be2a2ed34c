package supervisor

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

//go:embed guard.sh
var guardScript string

// A guard is a process that outlives the supervisor for just long enough to run [Sweep].
type guard struct {
	cmd *exec.Cmd

	mu     sync.Mutex
	input  io.WriteCloser
	groups map[int]syscall.Signal
}

func startGuard(options Options) (*guard, error) {
	// By the time it is needed the executable may be gone from the disk, as under go run, so the guard holds it open.
	self, path, err := openSelf()
	if err != nil {
		return nil, err
	}
	defer self.Close()
	sweep := slices.Concat([]string{path}, options.Sweeper, []string{options.Dir})
	cmd := exec.Command("/bin/sh", append([]string{"-c", guardScript, "croft-guard"}, sweep...)...)
	cmd.Dir = "/"
	cmd.ExtraFiles = []*os.File{self, options.Lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &guard{cmd: cmd, input: input, groups: map[int]syscall.Signal{}}, nil
}

func (g *guard) watch(group int, abort syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.groups[group] = abort
	g.tell()
}

func (g *guard) forget(group int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.groups, group)
	g.tell()
}

func (g *guard) tell() {
	var words []string
	for group, signal := range g.groups {
		words = append(words, fmt.Sprintf("%d:%d", group, signal))
	}
	// If someone has killed the guard, the next supervisor finds the marks instead.
	_, _ = io.WriteString(g.input, strings.Join(words, " ")+"\n")
}

func (g *guard) dismiss() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, _ = io.WriteString(g.input, "dismissed\n") // as in tell
	err := g.input.Close()
	_ = g.cmd.Wait() // how it ended no longer matters
	return err
}

// Sweep ends what a dead supervisor left. Its arguments are the supervisor's folder and then, as GROUP:SIGNAL, each
// process group and its Abort signal.
func Sweep(args []string) error {
	if len(args) == 0 {
		return errors.New("sweep: no folder")
	}
	var groups []int
	for _, word := range args[1:] {
		var group, signal int
		if _, err := fmt.Sscanf(word, "%d:%d", &group, &signal); err != nil || group <= 1 {
			return fmt.Errorf("sweep: %q is not GROUP:SIGNAL", word)
		}
		if syscall.Kill(-group, syscall.Signal(signal)) == nil {
			groups = append(groups, group)
		}
	}
	deadline := time.Now().Add(abortGrace)
	for ; len(groups) > 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		groups = slices.DeleteFunc(groups, func(group int) bool { return !running(group) })
	}
	for _, group := range groups {
		_ = syscall.Kill(-group, syscall.SIGKILL) // fails only when the group is already gone
	}
	killMarked(args[0] + "/")
	return nil
}

// killMarked kills every process whose mark starts with prefix, and waits until they are gone.
func killMarked(prefix string) {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		pids := marked(prefix)
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // fails only when it is already gone
		}
	}
}
