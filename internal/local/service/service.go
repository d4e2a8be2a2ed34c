// Package service makes a machine one on which systemd runs croft's server, under an account of its own.
//
// [Machine.Changes] compares the machine with a [Setup], and [Machine.Apply] makes up the difference, in this order:
//
//  1. packages: the distribution's, for the firewall, fail2ban, containers and NFS.
//  2. account: the user croft, and the ids that it may lend to containers.
//  3. kernel: the tun device, AppArmor's profile, and the settings for binding ports.
//  4. guards: the firewall, any other firewall that is on, and fail2ban.
//  5. folders: the NFS mounts, the state, which may be that of a server of root's, and the backups' repository.
//  6. service: a copy of croft that only root can change, and the unit.
//
// A change is recorded only once it has taken effect, so a run that fails or is killed can be repeated.
//
// Root decides nothing by the account's files, and runs none of them. Whatever reads those does so as the account: see
// [User].
package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
)

const (
	// Command is the hidden one that the unit runs.
	Command = "internal-service"
	// Unit is the service's name for systemd.
	Unit = "croft.service"
	// Program is the copy of croft that the unit runs. SELinux takes what is in a folder named bin for a program.
	Program = programFolder + "/bin/croft"
	// Cache holds the other programs. Root obtains them, and the account only reads.
	Cache = "/var/cache/croft"

	programFolder = "/usr/local/lib/croft"
	systemdFolder = "/run/systemd/system"
	unitsFolder   = "/etc/systemd/system"
	unitFile      = unitsFolder + "/" + Unit
	systemPath    = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// A Setup is what a server needs of its machine.
type Setup struct {
	local.Demands
	// Executable, if set, is the croft to install.
	Executable string
	// StateDir is the real path of the server's state, and Project the folder that it is served from.
	StateDir, Project string
	// Account is the one from [Machine.Account].
	Account User
	Guards  Guards
	// Repository is the folder that backups go to, if they go to one. NewRepository says that none has been made there.
	Repository    string
	NewRepository bool

	// isSettling leaves the service and the mounts as they are, if they are not running.
	isSettling bool
}

// Guards is the firewall and fail2ban.
type Guards struct {
	// Rules, FirewallUnit, Fail2ban and Jail are the contents of their files.
	Rules, FirewallUnit, Fail2ban, Jail string
	// Firewall describes the Rules for the server, and Summary lists for people what they leave open.
	Firewall local.Firewall
	Summary  string
	// Open lists the ports that any other firewall has to pass too.
	Open []plan.Socket
	// Visit is recorded for the next serve.
	Visit Visit
}

// A Visit is what only the connection of whoever installs the server can tell.
type Visit struct {
	// OperatorIP is spared by fail2ban, and TunnelPorts are left open.
	OperatorIP  string `json:"operatorIP,omitempty"`
	TunnelPorts string `json:"tunnelPorts,omitempty"`
}

// A Change is one difference between a machine and its setup.
type Change struct {
	// Description completes the sentence "This will ...".
	Description string
	apply       func(context.Context) error
}

// A Machine is the one that croft runs on. Only root may change it.
type Machine struct {
	// Warn reports something that does not stop a change.
	Warn func(message string)

	// root is "/", and run starts a program, except in tests.
	root   string
	run    runner
	record record
}

// IsInstalled reports whether this machine has the service. Any user may ask.
func IsInstalled() bool { return isOurs(unitFile) }

// HasSystemd reports whether this machine could run the service. Any user may ask.
func HasSystemd() bool { return (&Machine{root: "/"}).has(systemdFolder) }

// Open returns this machine.
func Open() (*Machine, error) { return open("/", runProgram) }

func open(root string, run runner) (*Machine, error) {
	m := &Machine{Warn: func(string) {}, root: root, run: run}
	return m, m.readRecord()
}

func (m *Machine) path(name string) string { return filepath.Join(m.root, name) }

func (m *Machine) has(name string) bool {
	_, err := os.Lstat(m.path(name))
	return err == nil
}

// Check says why the service cannot be installed here.
func (m *Machine) Check() error {
	switch {
	case !m.has(systemdFolder):
		return errors.New("systemd is not running here, and --install needs it; croft serve --detach does not")
	case m.isNode():
		return errors.New("this machine is a node of a croft cluster, which has the ports that a server needs; " +
			"to take it out of its cluster, run this in its folder from hosts/: sudo bash install.sh uninstall")
	case m.has(unitFile) && !isOurs(m.path(unitFile)):
		return fmt.Errorf("%s is not croft's; move it away", unitFile)
	}
	if info, err := os.Stat(m.path(Cache)); err == nil && (ownerOf(info).UID != 0 || info.Mode()&0o022 != 0) {
		return fmt.Errorf("others than root can change the programs in %s; delete that folder", Cache)
	}
	return nil
}

// isNode reports whether a node's install.sh has run here. After its reset, the firewall is still the node's.
func (m *Machine) isNode() bool {
	isCrofts := func(unit string) bool {
		content, _ := os.ReadFile(m.path(unitsFolder + "/" + unit)) // most machines have none
		return strings.HasPrefix(string(content), generatedMark)
	}
	return m.has("/var/lib/croft/applied") || isCrofts("k3s.service") || isCrofts("k3s-agent.service")
}

// Changes lists what the machine lacks, in the order in which to supply it. It changes nothing.
func (m *Machine) Changes(ctx context.Context, setup Setup) ([]Change, error) {
	return compareAll(ctx, setup,
		m.packageChanges,
		m.accountChanges, m.idChanges,
		m.tunChanges, m.appArmorChanges, m.sysctlChanges,
		m.firewallChanges, m.otherFirewallChanges, m.fail2banChanges,
		m.mountChanges, m.stateChanges, m.repositoryChanges,
		m.programChanges, m.unitChanges,
	)
}

// IDChanges is [Machine.Changes] if the account lacks an id, and otherwise lists nothing.
func (m *Machine) IDChanges(ctx context.Context, setup Setup) ([]Change, error) {
	changes, err := m.idChanges(ctx, setup)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	return m.Changes(ctx, setup)
}

// A comparison lists what one part of the machine lacks.
type comparison func(context.Context, Setup) ([]Change, error)

func compareAll(ctx context.Context, setup Setup, comparisons ...comparison) ([]Change, error) {
	var changes []Change
	for _, compare := range comparisons {
		found, err := compare(ctx, setup)
		if err != nil {
			return nil, err
		}
		changes = append(changes, found...)
	}
	return changes, nil
}

// Apply makes changes, and stops at the first that fails.
func (m *Machine) Apply(ctx context.Context, changes []Change) error {
	for _, change := range changes {
		if err := errors.Join(change.apply(ctx), m.saveRecord()); err != nil {
			return fmt.Errorf("%s: %w", change.Description, err)
		}
	}
	return nil
}

// one returns a list of a single change.
func one(description string, apply func(context.Context) error) []Change {
	return []Change{{description, apply}}
}
