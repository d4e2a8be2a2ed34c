package service

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

const (
	settingsFolder = "/etc/croft"
	recordFile     = settingsFolder + "/server.json"
)

// A record says what has been done to the machine, and so what an uninstallation has to undo. It holds no secret.
type record struct {
	Project string `json:"project,omitempty"`
	Visit   Visit  `json:"visit,omitzero"`
	// Served is what the server's current config needs, and Expected what the one that a serve is applying does.
	Served   *needs `json:"served,omitempty"`
	Expected *needs `json:"expected,omitempty"`
	// Applied holds, for each [part], a digest of what last took effect.
	Applied map[string]string `json:"applied,omitempty"`
	// Opened lists the ports that each other firewall has been told to pass.
	Opened map[string][]string `json:"opened,omitempty"`
	// FormerSettings and FormerTunMode are what the kernel's settings and the tun device had before.
	FormerSettings map[string]string `json:"formerSettings,omitempty"`
	FormerTunMode  fs.FileMode       `json:"formerTunMode,omitempty"`
	// EnabledFail2ban is set if fail2ban was not in use before.
	EnabledFail2ban bool `json:"enabledFail2ban,omitempty"`

	// isGone is set once there is nothing left to undo.
	isGone bool
}

func (m *Machine) readRecord() error {
	m.record = record{Applied: map[string]string{}, Opened: map[string][]string{}, FormerSettings: map[string]string{}}
	content, err := os.ReadFile(m.path(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(content, &m.record); err != nil {
		return fmt.Errorf("%s is damaged (%w); delete it, and run: sudo croft serve --install", recordFile, err)
	}
	return nil
}

func (m *Machine) saveRecord() error {
	if m.record.isGone {
		return nil
	}
	return m.write(jsonFile(recordFile, m.record))
}

// Project returns the folder that the server was last served from. Any user may ask.
func (m *Machine) Project() string { return m.record.Project }

// LastVisit returns what was found when the server was installed.
func (m *Machine) LastVisit() Visit { return m.record.Visit }

// Note records where a setup has come from.
func (m *Machine) Note(setup Setup) error {
	m.record.Project, m.record.Visit = setup.Project, setup.Guards.Visit
	return m.saveRecord()
}

// A part is some files, and what makes them take effect.
type part struct {
	name, description string
	files             []file
	// inputs is whatever else it has to be activated again for.
	inputs []string
	// hasLapsed says that it is not in effect, whatever the record says.
	hasLapsed bool
	// check, if set, may refuse the files before they are written.
	check    func(context.Context) error
	activate func(context.Context) error
}

func (p part) digest() string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q", p.files, p.inputs)))
}

func (m *Machine) isApplied(p part) bool {
	return m.record.Applied[p.name] == p.digest() && !slices.ContainsFunc(p.files, m.differs)
}

// changesFor returns nothing for a part that is in effect.
func (m *Machine) changesFor(p part) []Change {
	if m.isApplied(p) && !p.hasLapsed {
		return nil
	}
	return one(p.description, func(ctx context.Context) error {
		if p.check != nil {
			if err := p.check(ctx); err != nil {
				return err
			}
		}
		m.record.Applied[p.name] = ""
		if err := errors.Join(m.saveRecord(), m.put(ctx, p.files...)); err != nil {
			return err
		}
		if err := p.activate(ctx); err != nil {
			return err
		}
		m.record.Applied[p.name] = p.digest()
		return nil
	})
}
