package podman

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/croft/croft/internal/plan"
)

var (
	errNoNetwork  = errors.New("lost its network, because pasta ended")
	errNotRunning = errors.New("its container is not running")
)

// prepare returns the Podman command that starts a container, after making all that it needs. cleanUp returns once
// nothing of the container is left.
func (s *server) prepare(c Container, options ...string) (cmd *exec.Cmd, r *relays, cleanUp func(), err error) {
	cancelHook, removeViews := func() {}, func() {}
	undo := func() {
		cancelHook()
		removeViews()
		s.networks.leave(c)
		_ = os.RemoveAll(c.folder()) // if it stays, the next start says why
	}
	defer func() {
		if err != nil {
			undo()
		}
	}()
	if c.Mounts, err = s.neededMounts(c); err != nil {
		return nil, nil, nil, err
	}
	c.Files = c.withResolverFile()
	if err := errors.Join(c.writeFiles(), s.giveVolumes(c), s.networks.enrol(c)); err != nil {
		return nil, nil, nil, err
	}
	if c.Mounts, removeViews, err = readOnlyViews(c); err != nil {
		return nil, nil, nil, err
	}
	if len(c.Network.Peers) > 0 {
		hookOptions, cancel, err := c.beforeProgram(func(process *handle) error { return s.networks.join(c, process) })
		if err != nil {
			return nil, nil, nil, err
		}
		options, cancelHook = slices.Concat(options, hookOptions), cancel
	}
	if r, err = openRelays(&c); err != nil {
		return nil, nil, nil, err
	}
	cmd = s.command(c.arguments(options)...)
	_, passed := c.variables()
	cmd.Env = slices.Concat(passed, s.env)
	return cmd, r, func() {
		_, _ = s.podman("rm", "--force", "--ignore", "--time", "0", c.Name) // if it fails, the next start says why
		undo()
		r.close()
	}, nil
}

// run runs a container, and returns its exit code once nothing of it is left.
func (s *server) run(conn connection, c Container, output *os.File) (int, error) {
	pipe, finishOutput, err := relayOutput(output)
	if err != nil {
		return 0, err
	}
	defer finishOutput()
	// The container is detached, and prints straight to the pipe, because a Podman that stayed would double its cost.
	cmd, relays, cleanUp, err := s.prepare(c, "--detach")
	if err != nil {
		return 0, err
	}
	defer cleanUp()
	cmd.Stdout, cmd.Stderr = pipe, pipe
	err = cmd.Run()
	pasta, pastaErr := openHandle(filepath.Join(c.folder(), pastaPID))
	if pastaErr == nil {
		// Left alone, it would hold the ports for a moment longer than the container lasts.
		defer kill(pasta)
	}
	if err != nil {
		return 0, errors.New("could not be started")
	}

	program, err := openHandle(filepath.Join(c.folder(), programPID))
	switch {
	case errors.Is(err, syscall.ESRCH):
		_ = conn.out.Encode(reply{}) // it has started, and ended already
	case err != nil:
		return 0, err
	case pastaErr != nil && !c.HostNetwork:
		kill(program)
		return 0, errNoNetwork
	default:
		if err := s.attend(conn, c.Name, program, pasta, relays); err != nil {
			return 0, err
		}
	}
	code, err := s.podman("wait", c.Name)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(code)
}

// attend serves a container that has started, until its program ends. One with the host's network has no pasta.
func (s *server) attend(conn connection, name string, program, pasta *handle, relays *relays) error {
	defer kill(program)
	s.setProgram(name, program)
	defer s.setProgram(name, nil)
	relays.serveCallers(program)
	_ = conn.out.Encode(reply{PID: program.pidIn(s.machineProc)}) // if the client has gone, the program is killed below
	go conn.forwardSignals(program.signal, syscall.SIGKILL)
	var pastaEnded <-chan struct{}
	if pasta != nil {
		pastaEnded = pasta.ended()
	}
	select {
	case <-program.ended():
		return nil
	case <-pastaEnded:
	}
	// pasta also ends by itself just after the program does. Otherwise Podman would go on calling the container
	// healthy.
	if program.hasEnded() {
		return nil
	}
	return errNoNetwork
}

func kill(process *handle) {
	process.signal(syscall.SIGKILL)
	<-process.ended()
	process.close()
}

func (s *server) setProgram(name string, program *handle) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.programs[name] = program
}

// program returns nil unless the container runs.
func (s *server) program(name string) *handle {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.programs[name]
}

func (s *server) probe(p probe) error {
	program := s.program(p.Container)
	if program == nil {
		return errNotRunning
	}
	conn, err := program.dial(plan.TCP, loopback, p.Port)
	if err != nil {
		return fmt.Errorf("nothing in its container accepts connections on port %d", p.Port)
	}
	return conn.Close()
}

// withResolverFile returns the container's files and, if it has the machine's network, the machine's name servers.
func (c Container) withResolverFile() []File {
	hasOwn := slices.ContainsFunc(c.Files, func(file File) bool { return file.Path == ResolverFile }) ||
		slices.ContainsFunc(c.Mounts, func(m Mount) bool { return m.Path == ResolverFile })
	if !c.HostNetwork || hasOwn {
		return c.Files
	}
	content, _ := os.ReadFile(ResolverFile) // the machine may have no network yet
	return append(slices.Clone(c.Files), File{Path: ResolverFile, Content: content})
}

// writeFiles writes the container's variables and files. The files belong to its root, as they do in a cluster.
func (c Container) writeFiles() error {
	if err := os.MkdirAll(c.folder(), 0o711); err != nil {
		return err
	}
	for i, file := range c.Files {
		path := c.filePath(i)
		err := errors.Join(os.WriteFile(path, file.Content, 0o644), os.Chown(path, c.IDs.First, c.IDs.First))
		if err != nil {
			return fmt.Errorf("write %s: %w", file.Path, err)
		}
	}
	lines, _ := c.variables()
	return os.WriteFile(filepath.Join(c.folder(), variablesFile), []byte(strings.Join(lines, "\n")), 0o600)
}

// relayOutput returns a pipe that leads to output, and that any user may open again by name: many images link their
// log files to /dev/stdout. finish waits for the last of what was printed.
func relayOutput(output *os.File) (pipe *os.File, finish func(), err error) {
	reader, pipe, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer reader.Close()
		_, _ = io.Copy(output, reader) // if it fails, nobody is reading
	}()
	finish = func() {
		pipe.Close()
		_ = reader.SetReadDeadline(time.Now().Add(time.Second)) // it fails only once the copy has ended
		<-copied
	}
	if err := pipe.Chmod(0o622); err != nil {
		finish()
		return nil, nil, err
	}
	return pipe, finish, nil
}
