package local

import (
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

const (
	dnsPort = 53
	// resolvedStub is where systemd-resolved listens, and resolvedFile names the servers that it asks.
	resolvedStub = "127.0.0.53"
	resolvedFile = "/run/systemd/resolve/resolv.conf"
)

var (
	anyNameServerLine = regexp.MustCompile(`(?m)^nameserver\s+(\S+)`)
	// repositoryHost fits the [plan.BackupRepository.Place] of each backend that names its server there.
	repositoryHost = regexp.MustCompile(`^(?:s3|rest|sftp):(?:[^/]*@)?(?:\[([^]]*)]|([^:/]*))`)
)

// A resolver is how a machine looks names up.
type resolver struct {
	servers []string
	// hosts is the content of /etc/hosts.
	hosts string
}

func machinesResolver() resolver {
	serversIn := func(file string) (servers []string) {
		settings, _ := os.ReadFile(file) // without it, none is known
		for _, match := range anyNameServerLine.FindAllStringSubmatch(string(settings), -1) {
			servers = append(servers, match[1])
		}
		return servers
	}
	hosts, _ := os.ReadFile("/etc/hosts") // without it, every name is asked for
	r := resolver{serversIn(podman.ResolverFile), string(hosts)}
	if slices.Equal(r.servers, []string{resolvedStub}) {
		r.servers = serversIn(resolvedFile)
	}
	return r
}

// checkMayStop fails if restic could not find a server's repository at location during a hold.
func (r resolver) checkMayStop(site plan.Site, location string, hold plan.Hold) error {
	if !site.Served || !r.dependsOn(site, hold) || !r.asksFor(plan.BackupRepository{Location: plan.Text(location)}) {
		return nil
	}
	return fmt.Errorf("%s is this machine's only name server, and restic could not find the repository while it is "+
		"stopped; give the machine itself another name server, such as your provider's", hold.Component.Name)
}

// dependsOn reports whether a hold stops each of the name servers.
func (r resolver) dependsOn(site plan.Site, hold plan.Hold) bool {
	c := hold.Component
	isElsewhere := func(server string) bool {
		address, _ := netip.ParseAddr(server) // what is no address is no app's
		return !slices.ContainsFunc(c.Ports, func(port plan.Port) bool {
			if !isHeld(heldNames(hold), c.WorkloadName(port.Workload)) || !port.IsPublished() {
				return false
			}
			published := publishedPortOf(site, c.Name, port)
			answers := slices.Contains(published.Addresses, address) || published.OnHostNetwork && address.IsLoopback()
			return answers && published.Number == dnsPort
		})
	}
	return len(r.servers) > 0 && !slices.ContainsFunc(r.servers, isElsewhere)
}

// asksFor reports whether it takes a name server to reach a repository.
func (r resolver) asksFor(repository plan.BackupRepository) bool {
	match := repositoryHost.FindStringSubmatch(repository.Place())
	if match == nil {
		return repository.Backend() != "local"
	}
	host := match[1] + match[2]
	for line := range strings.Lines(r.hosts) {
		if entry, _, _ := strings.Cut(line, "#"); slices.Contains(strings.Fields(entry), host) {
			return false
		}
	}
	_, err := netip.ParseAddr(host)
	return err != nil
}

// checkMayStop is for a hold during which restic has to run.
func (b *Backups) checkMayStop(hold plan.Hold) error {
	if b.repository == nil {
		return nil
	}
	return machinesResolver().checkMayStop(b.site, b.repository.location, hold)
}
