package service

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/local"
)

// A serve may be refused after the machine has been prepared for it. So the machine first gets what both the current
// config and the new one need, and [Machine.Settle] then leaves what the one that is current by then needs. Both come
// from root's own record: the account's files only choose between them.

const lockFile = "/run/croft-serve.lock"

// needs is the part of a [Setup] that goes with one config of the server's.
type needs struct {
	Config  string        `json:"config"`
	Demands local.Demands `json:"demands"`
	Guards  Guards        `json:"guards"`
}

// Lock keeps other serves from the machine until the file is closed. It calls waiting if it has to wait for one.
func (m *Machine) Lock(ctx context.Context, waiting func()) (*os.File, error) {
	lock, err := os.OpenFile(m.path(lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	take := func(context.Context) (bool, error) {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return true, err
	}
	isTaken, err := take(ctx)
	if !isTaken {
		waiting()
		err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, false, take)
	}
	if err == nil {
		err = m.readRecord()
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// Expect records that a config, which has a setup, is about to become the server's.
func (m *Machine) Expect(config string, setup Setup) error {
	m.record.Expected = &needs{Config: config, Demands: setup.Demands, Guards: setup.Guards}
	return m.saveRecord()
}

// Follow takes note of the server's current config. If that is not the expected one, the former needs still hold, since
// only a rollback makes another config, and that changes nothing but images.
func (m *Machine) Follow(current string) {
	if expected := m.record.Expected; expected != nil && expected.Config == current {
		m.record.Served = expected
	}
	m.record.Expected = nil
}

// Served returns the demands of the server's current config, if that was served here.
func (m *Machine) Served() (demands local.Demands, isKnown bool) {
	if m.record.Served == nil {
		return demands, false
	}
	return m.record.Served.Demands, true
}

// Settle lists the changes that leave the machine with what the current config needs. Packages, ids and the copy of
// croft stay, and so does a service that someone has stopped.
func (m *Machine) Settle(ctx context.Context, stateDir string) ([]Change, error) {
	served := m.record.Served
	if err := m.saveRecord(); err != nil || served == nil {
		return nil, err
	}
	setup := Setup{Demands: served.Demands, Guards: served.Guards, StateDir: stateDir, isSettling: true}
	setup.Repository = served.Demands.Repository
	var err error
	if setup.Account, err = m.Account(); err != nil {
		return nil, err
	}
	return compareAll(ctx, setup,
		m.sysctlChanges, m.firewallChanges, m.otherFirewallChanges, m.fail2banChanges, m.mountChanges, m.unitChanges)
}
