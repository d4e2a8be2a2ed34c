package podman

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

//go:embed settings
var settingsFiles embed.FS

const (
	installation   = home + "/podman"
	store          = home + "/store"
	settingsFolder = home + "/.config/containers"
)

// A server is the engine, seen from inside.
type server struct {
	// env is Podman's whole environment.
	env []string
	// machineProc is /proc as the machine has it, which the engine's own has since covered.
	machineProc *os.Root
	networks    networks
	// volumeLocks holds a *sync.Mutex for each folder that has been mounted.
	volumeLocks sync.Map

	mu       sync.Mutex
	programs map[string]*handle
}

// Serve is the engine's main function. It reads its [Settings] as JSON, and returns when the daemon has gone.
func Serve(input io.Reader) error {
	for descriptor := lifelineDescriptor; descriptor <= lockDescriptor; descriptor++ {
		syscall.CloseOnExec(descriptor)
	}
	var settings Settings
	if err := json.NewDecoder(input).Decode(&settings); err != nil {
		return fmt.Errorf("read the engine's settings: %w", err)
	}
	listener, err := net.FileListener(os.NewFile(listenerDescriptor, "listener"))
	if err != nil {
		return err
	}
	ended := make(chan error, 2)
	go func() {
		_, err := io.Copy(io.Discard, os.NewFile(lifelineDescriptor, "lifeline"))
		ended <- err
	}()
	go func() {
		s, err := newServer(settings)
		if err == nil {
			err = s.accept(listener.(*net.UnixListener))
		}
		ended <- err
	}()
	return <-ended
}

func newServer(settings Settings) (*server, error) {
	machineProc, err := os.OpenRoot("/proc")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(0), syscall.Setuid(0)); err != nil {
		return nil, fmt.Errorf("become root of the user namespace: %w", err)
	}
	syscall.Umask(0o022)
	if err := makeHome(settings); err != nil {
		return nil, err
	}
	s := &server{machineProc: machineProc, programs: map[string]*handle{}, env: []string{
		"PATH=" + installation + "/bin:/usr/bin:/bin", "HOME=" + home, "XDG_RUNTIME_DIR=" + home + "/runtime",
		"CONTAINERS_CONF=" + settingsFolder + "/containers.conf",
		"CONTAINERS_STORAGE_CONF=" + settingsFolder + "/storage.conf",
		// With these, Podman takes this user namespace for the one that it would make. Without them it acts as root.
		"_CONTAINERS_USERNS_CONFIGURED=done",
		"_CONTAINERS_ROOTLESS_UID=" + strconv.Itoa(settings.Account.UID),
		"_CONTAINERS_ROOTLESS_GID=" + strconv.Itoa(settings.Account.GID),
	}}
	s.networks.bridges = map[string]*bridge{}
	// Podman sets up its database on first use, which several commands must not do at once. This command also removes
	// the files of any containers that were killed with an earlier engine.
	_, err = s.podman("system", "prune", "--external")
	return s, err
}

func makeHome(settings Settings) error {
	if err := mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC); err != nil {
		return err
	}
	if err := mount("tmpfs", filepath.Dir(home), "tmpfs", unix.MS_NOSUID|unix.MS_NODEV); err != nil {
		return err
	}
	files, _ := fs.Sub(settingsFiles, "settings") // the name is valid
	return errors.Join(
		os.CopyFS(settingsFolder, files),
		os.Mkdir(home+"/runtime", 0o700),
		os.Symlink(filepath.Dir(settings.Bin), installation),
		// A container's root has to pass through every folder above the store, which it may not do on the machine.
		os.Mkdir(store, 0o711),
		mount(settings.Store, store, "", unix.MS_BIND),
		// Podman unpacks there, and leaves its files behind if it is killed.
		os.RemoveAll(store+"/tmp"),
		os.Mkdir(store+"/tmp", 0o711),
	)
}

func (s *server) accept(listener *net.UnixListener) error {
	for {
		socket, err := listener.AcceptUnix()
		if err != nil {
			return err
		}
		go func() {
			conn := newConnection(socket)
			defer conn.Close()
			answer, err := s.answer(conn)
			if err != nil {
				answer.Error = err.Error()
			}
			_ = conn.out.Encode(answer) // the client has gone
		}()
	}
}

func (s *server) answer(conn connection) (answer reply, err error) {
	r, files, err := conn.receiveRequest()
	for _, file := range files {
		defer file.Close()
	}
	switch {
	case err != nil:
	case r.Run != nil:
		answer.Code, err = s.run(conn, *r.Run, files[0])
	case r.Exec != nil:
		answer.Code, err = s.exec(conn, *r.Exec, files)
	case r.Rewire != nil:
		err = s.rewire(*r.Rewire)
	case r.Probe != nil:
		err = s.probe(*r.Probe)
	case r.Inspect != "":
		answer.Place, err = Inspect(context.Background(), r.Inspect)
	case r.Load != "":
		answer.Image, err = s.load(r.Load)
	case r.Remove != "":
		_, err = s.podman("image", "rm", "--ignore", r.Remove)
	}
	return answer, err
}

func (s *server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(installation+"/bin/podman", append([]string{"--log-level", "error"}, args...)...)
	cmd.Env = s.env
	return cmd
}

// podman runs a command to its end, and returns what it printed.
func (s *server) podman(args ...string) (string, error) {
	output, err := s.command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		complaint := bytes.TrimPrefix(bytes.TrimSpace(exit.Stderr), []byte("Error: "))
		return "", fmt.Errorf("podman %s: %s", args[0], complaint)
	}
	return string(bytes.TrimSpace(output)), err
}
