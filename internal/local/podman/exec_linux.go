package podman

import (
	"crypto/rand"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// exec runs a command in a container. If that is not running, as after a crash, the command gets one like it.
func (s *server) exec(conn connection, command Command, files []*os.File) (int, error) {
	options := []string{"--interactive"}
	if command.Terminal != "" {
		options = append(options, "--tty", "--env", "TERM="+command.Terminal)
	}
	c := command.Container
	if s.program(c.Name) != nil {
		args := slices.Concat([]string{"exec"}, options, []string{c.Name}, command.Words)
		return attach(conn, s.command(args...), files)
	}

	c = c.Step(command.Words)
	options = append(options, "--log-driver", "none")
	c.Name += "." + rand.Text()[:8]
	cmd, _, cleanUp, err := s.prepare(c, options...)
	if err != nil {
		return 0, err
	}
	defer cleanUp()
	return attach(conn, cmd, files)
}

// attach runs a Podman command on the client's standard input, output and error, and returns its exit code.
func attach(conn connection, cmd *exec.Cmd, files []*os.File) (int, error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = files[0], files[1], files[2]
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	_ = conn.out.Encode(reply{}) // if the client has gone, the command is ended below
	go conn.forwardSignals(func(signal syscall.Signal) { _ = cmd.Process.Signal(signal) }, syscall.SIGKILL)
	_ = cmd.Wait() // Podman has said why to the user
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
