package service

import (
	"context"
	"os"

	"github.com/croft/croft/internal/local"
)

// Removals lists the changes that undo an installation, or as much of one as was made. They keep the server's data.
func (m *Machine) Removals() []Change {
	if !m.has(recordFile) && !isOurs(m.path(unitFile)) {
		return nil
	}
	changes := one("stop the server, and remove "+unitFile+" and "+programFolder, func(ctx context.Context) error {
		if isOurs(m.path(unitFile)) {
			if err := m.removeUnit(ctx, Unit); err != nil {
				return err
			}
		}
		return os.RemoveAll(m.path(programFolder))
	})
	for _, name := range m.mountUnits() {
		changes = append(changes, m.unmounting(name))
	}
	return append(changes,
		Change{"remove croft's firewall, and its jail in fail2ban", m.removeGuards},
		Change{"put the kernel's settings back", m.restoreKernel},
		Change{"remove the user and the group " + AccountName + ", and their ids", func(ctx context.Context) error {
			if err := m.removeAccount(ctx); err != nil {
				return err
			}
			return m.forget()
		}},
	)
}

// forget removes the record, and those of croft's folders that hold nothing.
func (m *Machine) forget() error {
	err := m.remove(recordFile)
	m.record.isGone = err == nil
	for _, folder := range []string{ownRulesFolder, settingsFolder, local.SystemServer} {
		if info, statErr := os.Lstat(m.path(folder)); statErr == nil && info.IsDir() {
			_ = os.Remove(m.path(folder)) // it stays if it holds anything
		}
	}
	return err
}
