package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
)

const (
	// serverFolder is a server's state, beside the rehearsals'. A machine has one port 443, and so one server.
	serverFolder = "server"
	// SystemServer is root's server, and the one that is installed.
	SystemServer = "/var/lib/croft/" + serverFolder
)

// An Identity says which server a state is.
type Identity struct {
	// Name is the platform's.
	Name string `json:"name"`
	// Installation tells this server from any other of the same platform, as on a spare machine.
	Installation string `json:"installation"`
	// Project is the folder from which it was last served. Nothing depends on that folder.
	Project string `json:"project,omitempty"`
}

// ServerState returns the state of this machine's server, whichever folder it was served from. It creates nothing.
func ServerState() (State, error) {
	base := os.Getenv("CROFT_STATE")
	if system := (State{Dir: SystemServer, Server: true}); base == "" && system.Exists() {
		base = filepath.Dir(SystemServer)
	}
	if base == "" {
		var err error
		if base, err = stateBase(); err != nil {
			return State{}, fmt.Errorf("find a state folder: %w; set CROFT_STATE", err)
		}
	}
	dir, err := realPath(filepath.Join(base, serverFolder))
	state := State{Dir: dir, Server: true}
	return state, errors.Join(err, state.refuseNewer())
}

// Identity says which server this is. It is zero if there is none yet.
func (s State) Identity() (Identity, error) {
	var r record
	err := s.readJSON(recordFile, &r)
	if errors.Is(err, fs.ErrPermission) {
		return Identity{}, fmt.Errorf("the server in %s is not yours; run croft with sudo", s.Dir)
	}
	if r.Server == nil || errors.Is(err, fs.ErrNotExist) {
		return Identity{}, ignoreMissing(err)
	}
	return *r.Server, err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Answers reports whether a daemon listens on the state's socket. It works for root too, whoever's the state is.
func (s State) Answers(ctx context.Context) bool {
	connection, err := new(net.Dialer).DialContext(ctx, "unix", s.controlSocket())
	return err == nil && connection.Close() == nil
}

// Assign makes the state, as that of the platform with a name, and notes the folder that it is served from.
func (s State) Assign(ctx context.Context, name, project string) error {
	changing, err := s.change(ctx)
	if err != nil {
		return err
	}
	defer changing.Close()
	r, err := s.record()
	if err != nil {
		return err
	}
	if r.Server == nil {
		r.Server = &Identity{Installation: strings.ToLower(rand.Text()[:12])}
	}
	r.Server.Name, r.Server.Project = name, project
	return s.writeJSON(recordFile, r)
}
