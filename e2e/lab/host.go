//go:build full

package lab

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A Host is a machine in the lab: its own network, processes, name and /var, on the real machine's other files.
type Host struct {
	Name string
	Network

	lab *Lab
	dir string
	env []string
	pid int // of its PID 1, as the lab's owner sees it
}

func (l *Lab) startHosts(context.Context) error {
	l.Workstation, l.Outsider = &Host{Name: "workstation"}, &Host{Name: "outsider"}
	l.Core = &Node{Host: Host{Name: "core"}, Mesh: "100.64.0.11", subnet: 0}
	l.Gate = &Node{Host: Host{Name: "gate"}, Mesh: "100.64.0.12", Public: "203.0.113.10", subnet: 1}
	for _, h := range []*Host{l.Workstation, l.Outsider, &l.Core.Host, &l.Gate.Host} {
		if err := h.start(l); err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	return nil
}

func (h *Host) start(l *Lab) error {
	h.lab, h.dir = l, filepath.Join(l.dir, h.Name)
	if err := os.Mkdir(h.dir, 0o755); err != nil {
		return err
	}
	var cgroups, mounts []string
	for _, hierarchy := range l.cgroups {
		cgroup, err := hierarchy.makeCgroup(h.Name)
		if err != nil {
			return err
		}
		cgroups, mounts = append(cgroups, cgroup), append(mounts, hierarchy.name+"="+hierarchy.controllers)
	}
	// Nothing else is inherited, so that no proxy, credential or kubeconfig of the caller's applies.
	h.env = []string{"PATH=" + l.path(), "HOME=" + h.dir, "LAB_CGROUPS=" + strings.Join(cgroups, "\n")}

	// The cgroup namespace is made after the cgroups are joined, so that they become its root.
	cmd := exec.Command("sh", append([]string{
		l.file("scripts/join.sh"), "unshare", "--cgroup", "--mount", "--mount-proc",
		"bash", l.file("scripts/init.sh"), h.Name, h.dir,
	}, mounts...)...)
	cmd.Env = append(slices.Clip(h.env), "LAB_HOSTS=127.0.0.1 localhost "+h.Name+"\n"+forgeHosts())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
	}
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	lifeline, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if !bufio.NewScanner(output).Scan() {
		return fmt.Errorf("init.sh: %w\n%s", cmd.Wait(), &complaints)
	}
	h.pid = cmd.Process.Pid
	h.namespace = fmt.Sprintf("/proc/%d/ns/net", h.pid)
	l.onClose(func() error { return errors.Join(lifeline.Close(), cmd.Wait()) })
	return nil
}

// Command returns a command that runs on the host, in the caller's working folder or the command's Dir. It ends with
// the lab at the latest. To set a variable, append to its Env.
func (h *Host) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sh", append([]string{
		h.lab.file("scripts/join.sh"), "sh", h.lab.file("scripts/enter.sh"), strconv.Itoa(h.pid), name,
	}, args...)...)
	cmd.Env = slices.Clone(h.env)
	// nsenter runs the program as its child, and passes on no signal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// Signal sends a signal to the program that a host's command has started. The command then ends as that program does.
func Signal(nsenter *os.Process, signal os.Signal) error {
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", nsenter.Pid))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(bytes.TrimSpace(children)))
	if err != nil {
		return fmt.Errorf("find the one child of process %d: %w", nsenter.Pid, err)
	}
	program, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return program.Signal(signal)
}

// Run runs a command on the host, and returns what it prints.
func (h *Host) Run(ctx context.Context, name string, args ...string) (string, error) {
	out, err := Output(h.Command(ctx, name, args...))
	if err != nil {
		err = fmt.Errorf("%s %s: %w", name, strings.Join(args, " "), err)
	}
	return out, err
}

// Output runs a command and returns its standard output. An error quotes its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w\n%s", err, bytes.TrimSpace(exit.Stderr))
	}
	return string(out), err
}

// daemon starts a program that runs for as long as the host does, and logs to the host's folder.
func (h *Host) daemon(name string, args ...string) error {
	output, err := os.Create(filepath.Join(h.dir, filepath.Base(name)+".log"))
	if err != nil {
		return err
	}
	cmd := h.Command(context.Background(), name, args...)
	cmd.Stdout, cmd.Stderr = output, output
	// Nearly all are Go programs, and the lab has more memory to spare than processor time.
	cmd.Env = append(cmd.Env, "GOGC=300")
	if err := cmd.Start(); err != nil {
		return errors.Join(err, output.Close())
	}
	go func() {
		defer output.Close()
		fmt.Fprintln(output, name, "ended:", cmd.Wait())
	}()
	return nil
}

// daemonLogs quotes the end of every daemon's log.
func (l *Lab) daemonLogs() string {
	if l.dir == "" {
		return ""
	}
	var quoted strings.Builder
	logs, _ := filepath.Glob(filepath.Join(l.dir, "*", "*.log")) // the pattern is valid
	for _, name := range logs {
		if text, err := os.ReadFile(name); err == nil {
			lines := slices.Collect(strings.Lines(string(text)))
			fmt.Fprintf(&quoted, "\n%s ends:\n%s", name, strings.Join(lines[max(0, len(lines)-5):], ""))
		}
	}
	return quoted.String()
}
