package podman

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"syscall"
)

// Settings says where an engine finds what it needs.
type Settings struct {
	// Bin is the folder with the podman command.
	Bin string
	// Store is the folder for images. It belongs to Account, and no one else may enter the folder above it.
	Store string
	// Account is whom Podman runs as.
	Account User
	// Server marks the engine of a server, which has other ids than a rehearsal's.
	Server bool
}

// IDs returns those that the engine has, or would have if it started now.
func (s Settings) IDs() (IDs, error) {
	if s.Server {
		return FindServerIDs(s.Account)
	}
	return FindIDs(s.Account)
}

// An Engine is the process that owns the containers. It starts when it is first needed, and again if it has died.
type Engine struct {
	Client
	// Arguments make this executable call [Serve].
	Arguments []string
	// Lock stays open for as long as the engine runs.
	Lock *os.File

	mu       sync.Mutex
	settings Settings
	ids      IDs
	// lifeline is the socket whose closing ends the engine, and ended is closed once it has.
	lifeline *os.File
	ended    chan struct{}
}

// The shell stays, as process 1 of the PID namespace, to collect the processes that Podman leaves without a parent.
const waitThenParent = waitForIDs + `"$@"; exit`

// The descriptors that the engine inherits.
const (
	lifelineDescriptor = 3 + iota
	selfDescriptor
	listenerDescriptor
	lockDescriptor
)

// Start makes sure that the engine runs. The settings apply from its next start.
func (e *Engine) Start(settings Settings) error {
	e.mu.Lock()
	e.settings = settings
	e.mu.Unlock()
	return e.Revive()
}

// Revive starts the engine again if it has died, or if something that tidies /tmp has taken its socket.
func (e *Engine) Revive() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.lifeline != nil {
		if _, err := e.ask(context.Background(), request{}); err == nil {
			return nil
		}
		e.stop()
	}
	if err := e.start(); err != nil {
		return fmt.Errorf("start the container engine: %w", err)
	}
	return nil
}

// LacksIDs reports whether a server's engine runs with other ids than it would get now.
func (e *Engine) LacksIDs() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.lifeline == nil || !e.settings.Server {
		return false
	}
	ids, err := e.settings.IDs()
	return err == nil && !reflect.DeepEqual(ids, e.ids)
}

// Close ends the engine and every container, and waits until they are gone.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.lifeline != nil {
		e.stop()
	}
}

func (e *Engine) stop() {
	_ = e.lifeline.Close() // nothing waits to be written
	<-e.ended
	e.lifeline = nil
}

func (e *Engine) start() error {
	ids, err := e.settings.IDs()
	if err != nil {
		return err
	}
	e.ids = ids
	// The executable may be gone from the disk by now, as under go run.
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	listener, err := e.listen()
	if err != nil {
		return err
	}
	defer listener.Close()

	settings, _ := json.Marshal(e.settings) // strings and numbers always encode
	var complaint bytes.Buffer
	cmd := exec.Command(fmt.Sprintf("/proc/self/fd/%d", selfDescriptor), e.Arguments...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = "/", []string{}, bytes.NewReader(settings), &complaint
	cmd.ExtraFiles = []*os.File{self, listener, e.Lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	inOwnProcessesAndMounts(cmd)
	err = withOpenTun(func() (err error) {
		e.lifeline, err = ids.ofEngine().startShell(cmd, waitThenParent)
		return err
	})
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	e.ended = ended
	go func() {
		defer close(ended)
		_ = cmd.Wait() // what it printed says more
	}()
	// Now only the engine has the socket, so a request fails if the engine does.
	_ = listener.Close()
	if _, err := e.ask(context.Background(), request{}); err != nil {
		e.stop()
		return errors.New(string(bytes.TrimSpace(complaint.Bytes())))
	}
	return nil
}

// listen makes the engine's socket, which is in a folder that the engine itself may not be able to enter.
func (e *Engine) listen() (*os.File, error) {
	if err := os.Remove(e.Socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: e.Socket})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	listener.SetUnlinkOnClose(false)
	return listener.File()
}
