package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/croft/croft/internal/local"
)

// A node has these files under the same names, and the firewall's unit and rules spell out the first two.
const (
	rulesFile      = settingsFolder + "/firewall.nft"
	ownRulesFolder = settingsFolder + "/firewall.d"
	firewallUnit   = "croft-firewall.service"
	fail2banFile   = "/etc/fail2ban/fail2ban.d/croft.local"
	jailFile       = "/etc/fail2ban/jail.d/croft.local"

	fail2banUnit = "fail2ban.service"

	// A node's firewall is restarted with nftables.service. A server's is not, since that would stop the server too.
	nftablesFolder = unitsFolder + "/nftables.service.d"
	nftablesFile   = nftablesFolder + "/croft-server.conf"
)

func (m *Machine) firewallChanges(ctx context.Context, setup Setup) ([]Change, error) {
	rules := generated(rulesFile, setup.Guards.Rules)
	reloading, err := fromTemplate(nftablesFile, "nftables.conf", rulesFile)
	if err != nil {
		return nil, err
	}
	described := jsonFile(local.FirewallFile, setup.Guards.Firewall)
	isLoaded := m.isActive(ctx, firewallUnit) && m.succeeds(ctx, "nft", "list", "table", "inet", "croft")
	return m.changesFor(part{
		name: firewallUnit,
		description: "close all ports but " + setup.Guards.Summary +
			", and keep other users from the server's own, in " + rulesFile,
		files:     []file{rules, generated(unitsFolder+"/"+firewallUnit, setup.Guards.FirewallUnit), reloading},
		hasLapsed: !isLoaded || m.differs(described),
		check: func(ctx context.Context) error {
			if err := makeFolders(m.path(ownRulesFolder)); err != nil {
				return err
			}
			check := command{words: []string{"nft", "--check", "--file", "/dev/stdin"}, input: rules.content}
			if _, err := m.run(ctx, check); err != nil {
				return fmt.Errorf("nft refuses the rules, so the firewall is as it was; "+
					"check any of your own in %s/\n%w", ownRulesFolder, err)
			}
			return nil
		},
		activate: func(ctx context.Context) error {
			// A restart would be passed on to the server, so a unit that is active is only reloaded.
			if err := m.enable(ctx, firewallUnit, "reload-or-restart"); err != nil {
				return err
			}
			return m.put(ctx, described)
		},
	}), nil
}

func fail2banFiles(guards Guards) []file {
	return []file{generated(fail2banFile, guards.Fail2ban), generated(jailFile, guards.Jail)}
}

// noteFail2ban has to come before anything that enables fail2ban.
func (m *Machine) noteFail2ban(ctx context.Context) {
	if !m.succeeds(ctx, "systemctl", "is-enabled", "--quiet", fail2banUnit) {
		m.record.EnabledFail2ban = true
	}
}

func (m *Machine) fail2banChanges(_ context.Context, setup Setup) ([]Change, error) {
	description := "have fail2ban ban those who guess at SSH"
	if operator := setup.Guards.Visit.OperatorIP; operator != "" {
		description += ", except " + operator
	}
	return m.changesFor(part{
		name: fail2banUnit, description: description + ", in " + jailFile, files: fail2banFiles(setup.Guards),
		activate: func(ctx context.Context) error {
			m.noteFail2ban(ctx)
			return m.enable(ctx, fail2banUnit, "restart")
		},
	}), nil
}

func (m *Machine) removeGuards(ctx context.Context) error {
	if err := errors.Join(m.remove(local.FirewallFile, nftablesFile), m.closeOtherFirewalls(ctx)); err != nil {
		return err
	}
	_ = m.remove(nftablesFolder) // it stays if it holds anything
	if m.isNode() {              // its install.sh has made the rest its own
		return nil
	}
	if err := m.removeUnit(ctx, firewallUnit); err != nil {
		return err
	}
	_ = m.do(ctx, "nft", "delete", "table", "inet", "croft") // it may never have been loaded
	if err := m.remove(rulesFile, fail2banFile, jailFile); err != nil {
		return err
	}
	// It may not be installed, or not start without a jail of its own. Neither is a reason to stop here.
	if m.record.EnabledFail2ban {
		_ = m.do(ctx, "systemctl", "disable", "--quiet", "--now", fail2banUnit)
	} else {
		_ = m.do(ctx, "systemctl", "try-restart", fail2banUnit)
	}
	return nil
}
