package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/croft/croft/internal/prose"
)

// An otherFirewall stays on, and is told to pass the server's ports. croft's own table decides from whom.
type otherFirewall interface {
	name() string
	isOn(context.Context) bool
	// passes, pass and block take a port as in "53/udp".
	passes(ctx context.Context, port string) bool
	pass(ctx context.Context, port string) error
	block(ctx context.Context, port string) error
}

func (m *Machine) otherFirewalls() []otherFirewall { return []otherFirewall{ufw{m}, firewalld{m}} }

// otherFirewallChanges closes only the ports that it has opened.
func (m *Machine) otherFirewallChanges(ctx context.Context, setup Setup) (changes []Change, _ error) {
	var wanted []string
	for _, socket := range setup.Guards.Open {
		wanted = append(wanted, socket.String())
	}
	for _, f := range m.otherFirewalls() {
		if !f.isOn(ctx) {
			continue
		}
		closed := slices.DeleteFunc(slices.Clone(wanted), func(port string) bool { return f.passes(ctx, port) })
		if len(closed) > 0 {
			open := func(ctx context.Context) error { return m.openPorts(ctx, f, closed) }
			changes = append(changes, Change{"open " + prose.List(closed) + " in " + f.name(), open})
		}
		isWanted := func(port string) bool { return slices.Contains(wanted, port) }
		if unwanted := slices.DeleteFunc(slices.Clone(m.record.Opened[f.name()]), isWanted); len(unwanted) > 0 {
			shut := func(ctx context.Context) error { return m.closePorts(ctx, f, unwanted) }
			changes = append(changes, Change{"close " + prose.List(unwanted) + " in " + f.name(), shut})
		}
	}
	return changes, nil
}

func (m *Machine) openPorts(ctx context.Context, f otherFirewall, ports []string) error {
	opened := slices.Concat(m.record.Opened[f.name()], ports)
	m.record.Opened[f.name()] = slices.Compact(slices.Sorted(slices.Values(opened)))
	for _, port := range ports {
		if err := f.pass(ctx, port); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) closePorts(ctx context.Context, f otherFirewall, ports []string) error {
	for _, port := range ports {
		if err := f.block(ctx, port); err != nil {
			return err
		}
		isThisPort := func(other string) bool { return other == port }
		m.record.Opened[f.name()] = slices.DeleteFunc(m.record.Opened[f.name()], isThisPort)
	}
	return nil
}

func (m *Machine) closeOtherFirewalls(ctx context.Context) (err error) {
	for _, f := range m.otherFirewalls() {
		// ufw keeps its rules while it is off. A firewall that is off may also have been removed, which is no failure.
		failure := m.closePorts(ctx, f, slices.Clone(m.record.Opened[f.name()]))
		if failure != nil && f.isOn(ctx) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

type ufw struct{ *Machine }

func (ufw) name() string { return "ufw" }

// isOn reads the setting first, since the command takes a while.
func (u ufw) isOn(ctx context.Context) bool {
	if !u.hasLine("/etc/ufw/ufw.conf", "ENABLED=yes") {
		return false
	}
	status, _ := u.output(ctx, "ufw", "status") // one that fails is not on
	return strings.HasPrefix(status, "Status: active")
}

func (u ufw) passes(ctx context.Context, port string) bool {
	rules, _ := u.output(ctx, "ufw", "show", "added") // passing a port twice does no harm
	isRule := func(line string) bool { return strings.HasPrefix(line+" ", "ufw allow "+port+" ") }
	return slices.ContainsFunc(strings.Split(rules, "\n"), isRule)
}

func (u ufw) pass(ctx context.Context, port string) error {
	return u.do(ctx, "ufw", "allow", port, "comment", "croft")
}

func (u ufw) block(ctx context.Context, port string) error {
	return u.do(ctx, "ufw", "delete", "allow", port)
}

type firewalld struct{ *Machine }

func (firewalld) name() string { return "firewalld" }

func (f firewalld) isOn(ctx context.Context) bool { return f.succeeds(ctx, "firewall-cmd", "--state") }

func (f firewalld) passes(ctx context.Context, port string) bool {
	return f.succeeds(ctx, "firewall-cmd", "--quiet", "--permanent", "--query-port="+port)
}

func (f firewalld) pass(ctx context.Context, port string) error {
	return f.change(ctx, "--add-port="+port)
}

func (f firewalld) block(ctx context.Context, port string) error {
	return f.change(ctx, "--remove-port="+port)
}

// change changes the running rules and the stored ones. A reload would lose those that a mesh has added.
func (f firewalld) change(ctx context.Context, option string) error {
	return errors.Join(
		f.do(ctx, "firewall-cmd", "--quiet", option), f.do(ctx, "firewall-cmd", "--quiet", "--permanent", option))
}
