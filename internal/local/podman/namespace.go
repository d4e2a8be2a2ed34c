package podman

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// A user namespace gets its ids only once it has a process, so a shell waits there for a line on descriptor 3. It
// first says that it is waiting: a shell whose ids change while it starts takes that for setuid, and drops them.
const (
	waitForIDs     = `echo >&3 && read -r _ <&3 && `
	waitThenBecome = waitForIDs + `exec "$@" 3<&-`
)

// StartAsApp starts a command that may read and change the files of the app that has the block, and that sees their
// owners as the app does. What it records or restores is therefore the same whichever block the app has.
func (ids IDs) StartAsApp(cmd *exec.Cmd, block Block) error {
	return ids.ofApp(block).start(cmd)
}

// RunOverAllFiles runs a command that may read and change the files of every app. It sees the account's as root's.
func RunOverAllFiles(account User, command string, args ...string) error {
	ids, err := FindIDs(account)
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	cmd := exec.Command(command, args...)
	cmd.Stderr = &complaint
	if err := ids.start(cmd); err != nil {
		return err
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%.300s (%w)", bytes.TrimSpace(complaint.Bytes()), err)
	}
	return nil
}

func (ids IDs) start(cmd *exec.Cmd) error {
	gate, err := ids.startShell(cmd, waitThenBecome)
	if err != nil {
		return err
	}
	return gate.Close()
}

// startShell has a script run cmd, with all capabilities in a new user namespace. The script begins with waitForIDs,
// and the other end of its descriptor 3 is returned. The command's own extra files follow it.
func (ids IDs) startShell(cmd *exec.Cmd, script string) (*os.File, error) {
	waiting, gate, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer waiting.Close()
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"/bin/sh", "-c", script, "croft", cmd.Path}, cmd.Args[1:]...)
	cmd.ExtraFiles = append([]*os.File{waiting}, cmd.ExtraFiles...)
	inUserNamespace(cmd)
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("make a user namespace: %w", err), gate.Close())
	}
	_ = waiting.Close() // so that the read ends if the shell does
	if _, err = gate.Read(make([]byte, 1)); err == nil {
		err = writeMap(cmd.Process.Pid, "uid", ids.users)
	}
	if err == nil {
		err = writeMap(cmd.Process.Pid, "gid", ids.groups)
	}
	if err == nil {
		_, err = gate.WriteString("\n")
	}
	if err != nil {
		_ = gate.Close() // which ends the shell
		_ = cmd.Wait()
		return nil, fmt.Errorf("give a user namespace its ids: %w", err)
	}
	return gate, nil
}

// writeMap sets the uid or gid mapping of a process. Only root may do that without the system's helpers.
func writeMap(pid int, kind string, spans []span) error {
	var lines strings.Builder
	for _, s := range spans {
		fmt.Fprintln(&lines, s.Inside, s.Outside, s.Count)
	}
	if os.Geteuid() == 0 {
		return os.WriteFile(fmt.Sprintf("/proc/%d/%s_map", pid, kind), []byte(lines.String()), 0)
	}
	args := append([]string{strconv.Itoa(pid)}, strings.Fields(lines.String())...)
	if output, err := exec.Command("new"+kind+"map", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s (%w)", bytes.TrimSpace(output), err)
	}
	return nil
}
