package service

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/prose"
)

// A family is the distributions that have the same packages.
type family struct {
	ids []string
	// always lists the packages that every server needs, and nfs is for one that mounts an export.
	always []string
	nfs    string
	// query is followed by a package, and prints "installed" last if that is.
	query []string
	// refresh, if set, comes before install, which is followed by the packages.
	refresh, install []string
}

var families = []family{
	{
		ids:    []string{"debian", "ubuntu"},
		always: []string{"fail2ban", "nftables", "python3-systemd", "uidmap"}, nfs: "nfs-common",
		query:   []string{"dpkg-query", "--show", "--showformat=${Status}"},
		refresh: []string{"apt-get", "update"},
		// Ubuntu's needrestart could restart the tunnel that the operator has come through.
		install: []string{
			"DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1",
			"apt-get", "install", "--yes", "--no-install-recommends", "--option", "DPkg::Lock::Timeout=300",
		},
	},
	{
		ids: []string{"fedora"},
		// The package named fail2ban would bring firewalld and a mail server.
		always: []string{"fail2ban-server", "nftables", "python3-systemd", "shadow-utils"}, nfs: "nfs-utils",
		query:   []string{"rpm", "--query", "--queryformat=%{NAME} installed"},
		install: []string{"dnf", "install", "--assumeyes"},
	},
}

var distributionIDs = regexp.MustCompile(`(?m)^ID(?:_LIKE)?=["']?([^"'\n]*)`)

func (m *Machine) family() (family, bool) {
	release, _ := os.ReadFile(m.path("/etc/os-release")) // without it, the distribution is unknown
	var ids []string
	for _, match := range distributionIDs.FindAllStringSubmatch(string(release), -1) {
		ids = append(ids, strings.Fields(match[1])...)
	}
	for _, f := range families {
		if slices.ContainsFunc(f.ids, func(id string) bool { return slices.Contains(ids, id) }) {
			return f, true
		}
	}
	return family{}, false
}

func (m *Machine) packageChanges(ctx context.Context, setup Setup) ([]Change, error) {
	f, isKnown := m.family()
	if !isKnown {
		return nil, m.checkPrograms(setup)
	}
	missing := slices.Clone(f.always)
	if len(setup.Exports) > 0 {
		missing = append(missing, f.nfs)
	}
	missing = slices.DeleteFunc(missing, func(name string) bool {
		status, err := m.output(ctx, append(slices.Clone(f.query), name)...)
		return err == nil && strings.HasSuffix(status, " installed")
	})
	if len(missing) == 0 {
		return nil, nil
	}
	return one("install "+prose.List(missing), func(ctx context.Context) error {
		// Debian starts fail2ban with its package, and it must know by then whom to spare.
		m.noteFail2ban(ctx)
		if err := m.put(ctx, fail2banFiles(setup.Guards)...); err != nil {
			return err
		}
		if f.refresh != nil {
			if err := m.do(ctx, f.refresh...); err != nil {
				return err
			}
		}
		_, err := m.run(ctx, command{words: slices.Concat(f.install, missing)})
		return err
	}), nil
}

// checkPrograms is for a distribution whose packages croft does not know.
func (m *Machine) checkPrograms(setup Setup) error {
	missing := []string{"fail2ban-server", "newuidmap", "nft"}
	if len(setup.Exports) > 0 {
		missing = append(missing, "mount.nfs")
	}
	missing = slices.DeleteFunc(missing, func(name string) bool {
		isIn := func(folder string) bool { return m.has(folder + "/" + name) }
		return slices.ContainsFunc(strings.Split(systemPath, ":"), isIn)
	})
	if len(missing) > 0 {
		return fmt.Errorf("croft installs packages only on Debian, Ubuntu and Fedora; "+
			"install %s yourself, and try again", prose.List(missing))
	}
	return nil
}
