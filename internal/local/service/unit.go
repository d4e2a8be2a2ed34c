package service

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/croft/croft/internal/local"
)

// HasProgram reports whether the unit's copy of croft is the same as an executable.
func (m *Machine) HasProgram(executable string) bool {
	installed, installedErr := digestOf(m.path(Program))
	wanted, wantedErr := digestOf(executable)
	return installedErr == nil && wantedErr == nil && installed == wanted
}

func digestOf(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, f)
	return string(digest.Sum(nil)), err
}

func (m *Machine) programChanges(_ context.Context, setup Setup) ([]Change, error) {
	if setup.Executable == "" || m.HasProgram(setup.Executable) {
		return nil, nil
	}
	return one("copy this croft to "+Program, func(ctx context.Context) error {
		executable, err := os.Open(setup.Executable)
		if err != nil {
			return err
		}
		defer executable.Close()
		m.record.Applied[Unit] = ""
		if err := m.saveRecord(); err != nil {
			return err
		}
		defer m.relabel(ctx, programFolder)
		return m.replace(Program, executable, 0o755)
	}), nil
}

// unitValues is what the unit's template is given. Its methods tell which parts of the machine it cannot hide.
type unitValues struct {
	StateDir, Program, Command, Cache, Path, Account string

	paths []local.HostPath
}

func (v unitValues) pathsBelow(folders ...string) []local.HostPath {
	return slices.DeleteFunc(slices.Clone(v.paths), func(p local.HostPath) bool {
		isWithin := func(folder string) bool { return strings.HasPrefix(p.Path+"/", folder+"/") }
		return !slices.ContainsFunc(folders, isWithin)
	})
}

func (v unitValues) Uses(folders ...string) bool { return len(v.pathsBelow(folders...)) > 0 }

func (v unitValues) Writes(folders ...string) bool { return len(v.WrittenBelow(folders...)) > 0 }

func (v unitValues) WrittenBelow(folders ...string) (written []string) {
	for _, p := range v.pathsBelow(folders...) {
		if p.Written {
			written = append(written, p.Path)
		}
	}
	return written
}

func unitFor(setup Setup) (file, error) {
	state := local.State{Dir: setup.StateDir, Server: true}
	paths := slices.Clone(setup.Paths)
	for _, path := range []string{setup.StateDir, state.SocketsDir(), setup.Repository} {
		paths = append(paths, local.HostPath{Path: path, Written: true})
	}
	return fromTemplate(unitFile, Unit, unitValues{
		StateDir: setup.StateDir, Program: Program, Command: Command, Cache: Cache, Path: systemPath,
		Account: AccountName, paths: paths,
	})
}

func (m *Machine) unitChanges(ctx context.Context, setup Setup) ([]Change, error) {
	f, err := unitFor(setup)
	if err != nil {
		return nil, err
	}
	p := part{
		name: Unit, description: "restart " + Unit + ", and with it every program of the server", files: []file{f},
		activate: func(ctx context.Context) error { return m.enable(ctx, Unit, "restart") },
	}
	// These come before it, and have to be followed by a restart.
	earlier, err := compareAll(ctx, setup, m.idChanges, m.appArmorChanges, m.programChanges)
	if err != nil {
		return nil, err
	}
	p.hasLapsed = len(earlier) > 0
	switch isActive := m.isActive(ctx, Unit); {
	case !isActive && setup.isSettling:
		p.description = "rewrite " + unitFile
		p.activate = func(ctx context.Context) error { return m.do(ctx, "systemctl", "daemon-reload") }
	case !m.has(unitFile):
		p.description = fmt.Sprintf("run the server as %s, now and at every boot, by %s", AccountName, unitFile)
	case !isActive:
		p.description, p.hasLapsed = "start "+Unit, true
	}
	return m.changesFor(p), nil
}

// Stop stops the service until the next serve or boot, and reports whether it was running.
func (m *Machine) Stop(ctx context.Context) (wasRunning bool, err error) {
	wasRunning = m.isActive(ctx, Unit)
	return wasRunning, m.do(ctx, "systemctl", "stop", Unit)
}

// ReportReady tells systemd that the service has started, and gives systemctl status a line to show.
func ReportReady(status string) {
	line, _, _ := strings.Cut(status, "\n")
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady+"\nSTATUS="+line) // systemd says so if it hears nothing
}
