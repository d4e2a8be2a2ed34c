package podman

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// hookTimeout is how many seconds runc waits for the engine.
const hookTimeout = 60

// A hook is the file that has Podman add a hook to a container. See oci-hooks(5).
type hook struct {
	Version string `json:"version"`
	Hook    struct {
		Path    string   `json:"path"`
		Args    []string `json:"args"`
		Timeout int      `json:"timeout"`
	} `json:"hook"`
	When struct {
		Always bool `json:"always"`
	} `json:"when"`
	Stages []string `json:"stages"`
}

// beforeProgram returns the options with which Podman lets prepare work on a container's first process, before that
// becomes the program. Podman has no other pause between the two that leaves a container's output as it is.
func (c Container) beforeProgram(prepare func(*handle) error) (options []string, cancel func(), err error) {
	folder := filepath.Join(c.folder(), "hooks")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, nil, err
	}
	state, stateErr := openFIFO(filepath.Join(folder, "state"))
	outcome, outcomeErr := openFIFO(filepath.Join(folder, "outcome"))
	cancel = func() { _, _ = state.Close(), outcome.Close() }
	if err := errors.Join(stateErr, outcomeErr); err != nil {
		cancel()
		return nil, nil, err
	}
	h := hook{Version: "1.0.0", Stages: []string{"createRuntime"}}
	h.Hook.Path, h.Hook.Timeout, h.When.Always = "/bin/sh", hookTimeout, true
	h.Hook.Args = []string{"sh", settingsFolder + "/await-network.sh", state.Name(), outcome.Name()}
	content, _ := json.Marshal(h) // strings and numbers always encode
	if err := os.WriteFile(filepath.Join(folder, "network.json"), content, 0o600); err != nil {
		cancel()
		return nil, nil, err
	}
	go func() {
		var failure string
		if err := withFirstProcess(state, prepare); err != nil {
			failure = strings.ReplaceAll(err.Error(), "\n", "; ")
		}
		_, _ = fmt.Fprintln(outcome, failure) // it fails only once the container has gone
	}()
	return []string{"--hooks-dir", folder}, cancel, nil
}

// withFirstProcess waits for a container's state, as runc gives it to a hook, and calls f with the process in it.
func withFirstProcess(state *os.File, f func(*handle) error) error {
	var container struct {
		PID int `json:"pid"`
	}
	if err := json.NewDecoder(state).Decode(&container); err != nil {
		return fmt.Errorf("read the container's state: %w", err)
	}
	process, err := openProcess(container.PID)
	if err != nil {
		return err
	}
	defer process.close()
	return f(process)
}

// openFIFO makes a named pipe, and opens both its ends so that no other opening has to wait.
func openFIFO(path string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}
