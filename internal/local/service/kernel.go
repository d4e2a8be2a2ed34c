package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/prose"
)

const (
	tunDevice    = "/dev/net/tun"
	modulesFile  = "/etc/modules-load.d/croft-server.conf"
	tunModeFile  = "/etc/tmpfiles.d/croft-server.conf"
	appArmorFile = "/etc/apparmor.d/croft-server"
	sysctlFile   = "/etc/sysctl.d/90-croft-server.conf"

	lowestPortSetting = "net.ipv4.ip_unprivileged_port_start"
	usernsSetting     = "kernel.apparmor_restrict_unprivileged_userns"
)

// tunChanges writes its files even if the device is open now, which someone may have done for this boot only.
func (m *Machine) tunChanges(context.Context, Setup) ([]Change, error) {
	info, err := os.Stat(m.path(tunDevice))
	isOpen := err == nil && info.Mode().Perm() == 0o666
	return m.changesFor(part{
		name:        "tun",
		description: "keep " + tunDevice + " open to all users, for the containers' networks, in " + tunModeFile,
		files:       []file{generated(modulesFile, "tun\n"), generated(tunModeFile, "z "+tunDevice+" 0666\n")},
		hasLapsed:   !isOpen,
		activate: func(ctx context.Context) error {
			if isOpen {
				return nil
			}
			if err == nil {
				m.record.FormerTunMode = info.Mode().Perm()
			} else if err := m.do(ctx, "modprobe", "tun"); err != nil {
				return fmt.Errorf("%w\nIf this machine is a container, its host has to give it the device", err)
			}
			return os.Chmod(m.path(tunDevice), 0o666)
		},
	}), nil
}

// restrictsNamespaces is true on Ubuntu, where only a program with a profile may use the user namespaces that it makes.
func (m *Machine) restrictsNamespaces() bool { return m.setting(usernsSetting) == "1" }

func (m *Machine) appArmorChanges(context.Context, Setup) ([]Change, error) {
	if !m.restrictsNamespaces() {
		return nil, nil
	}
	profile, err := fromTemplate(appArmorFile, "apparmor", Program)
	return m.changesFor(part{
		name: "apparmor", description: "let the server use user namespaces, in " + appArmorFile, files: []file{profile},
		activate: func(ctx context.Context) error {
			m.record.Applied[Unit] = "" // a program gets its profile when it starts
			return m.do(ctx, "apparmor_parser", "--replace", appArmorFile)
		},
	}), err
}

func (m *Machine) settingPath(name string) string {
	return m.path("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
}

// setting returns "" for one that this kernel does not have.
func (m *Machine) setting(name string) string {
	value, _ := os.ReadFile(m.settingPath(name))
	return strings.TrimSpace(string(value))
}

func (m *Machine) changeSettings(values map[string]string) (err error) {
	for name, value := range values {
		if present := m.setting(name); present != "" && present != value {
			err = errors.Join(err, os.WriteFile(m.settingPath(name), []byte(value), 0))
		}
	}
	return err
}

// formerSetting returns the value that a setting would have without the server.
func (m *Machine) formerSetting(name string) string {
	if former, isChanged := m.record.FormerSettings[name]; isChanged {
		return former
	}
	return m.setting(name)
}

func (m *Machine) sysctlChanges(_ context.Context, setup Setup) ([]Change, error) {
	// A machine that allows a lower port has some use for it.
	lowest := setup.LowestPort
	if former, err := strconv.Atoi(m.formerSetting(lowestPortSetting)); err == nil {
		lowest = min(lowest, former)
	}
	// The server starts even if the machine has no address yet.
	wanted := map[string]string{
		lowestPortSetting: strconv.Itoa(lowest), "net.ipv4.ip_nonlocal_bind": "1", "net.ipv6.ip_nonlocal_bind": "1",
	}
	maps.DeleteFunc(wanted, func(name, _ string) bool { return m.setting(name) == "" })
	var lines []string
	var hasLapsed bool
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		lines = append(lines, name+"="+wanted[name])
		hasLapsed = hasLapsed || m.setting(name) != wanted[name]
	}
	return m.changesFor(part{
		name: "sysctl", description: "set " + prose.List(lines) + ", in " + sysctlFile,
		files: []file{generated(sysctlFile, strings.Join(lines, "\n")+"\n")}, hasLapsed: hasLapsed,
		activate: func(context.Context) error {
			for name := range wanted {
				m.record.FormerSettings[name] = m.formerSetting(name)
			}
			return errors.Join(m.saveRecord(), m.changeSettings(wanted))
		},
	}), nil
}

func (m *Machine) restoreKernel(ctx context.Context) error {
	if m.has(appArmorFile) {
		_ = m.do(ctx, "apparmor_parser", "--remove", appArmorFile) // it may never have been loaded
	}
	if mode := m.record.FormerTunMode; mode != 0 && m.has(tunDevice) {
		if err := os.Chmod(m.path(tunDevice), mode); err != nil {
			return err
		}
	}
	return errors.Join(
		m.changeSettings(m.record.FormerSettings), m.remove(appArmorFile, modulesFile, tunModeFile, sysctlFile))
}
