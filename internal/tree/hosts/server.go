package hosts

import (
	"bytes"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/tree/checkout"
)

// A Server is a machine that runs croft serve. It gets a node's firewall and fail2ban files, which croft fills in
// itself, where a node has install.sh.
type Server struct {
	Site plan.Site
	// Firewall has its Server set.
	Firewall Firewall
}

// ServerRules is what a server's firewall has in place of a node's rules for the mesh and the pods.
type ServerRules struct {
	// Mesh is open to the mesh, where the node has one apart from its public address.
	Mesh Sockets
	// Relayed lists the published ports that lead into a container's own network.
	Relayed Sockets
	// Account is the uid of the server's programs. Besides root, only it may use the OwnPorts of loopback.
	Account  int
	OwnPorts Range
	// HostAppSubnets is the part of loopback that has the Subnet of each of HostApps.
	HostAppSubnets netip.Prefix
	HostApps       []HostApp
}

// A HostApp is an app that has a server's own network.
type HostApp struct {
	Users Ranges
	// Subnet is where it finds the ports that it may call, and Listens are its own that are not published.
	Subnet  netip.Prefix
	Listens Sockets
	// Published are its other ports.
	Published Sockets
}

// Ports lists all that the app listens on.
func (a HostApp) Ports() Sockets { return slices.Concat(a.Listens, a.Published) }

// A Range is consecutive numbers, with both its ends.
type Range struct{ First, Last int }

// String spells the range as nft does.
func (r Range) String() string {
	if r.First == r.Last {
		return strconv.Itoa(r.First)
	}
	return fmt.Sprintf("%d-%d", r.First, r.Last)
}

// Ranges is a set of numbers.
type Ranges []Range

// String spells the elements of the set as nft does.
func (r Ranges) String() string { return joinStrings(r) }

func joinStrings[T fmt.Stringer](items []T) string {
	var words []string
	for _, item := range items {
		words = append(words, item.String())
	}
	return strings.Join(words, ", ")
}

// Open lists all that is open to anyone, besides SSH.
func (s Server) Open() Sockets {
	return slices.Concat(s.Firewall.Open(), s.Firewall.Server.Mesh).Sorted()
}

// Findings is what a survey has found on a server, by the names that the files have for it.
type Findings map[string]string

// The findings that others than the files need. Ports are joined by commas.
const (
	SSHPorts    = "SSH_PORTS"
	TunnelPorts = "MESH_PORTS"
	OperatorIP  = "OPERATOR_IP"
)

// Survey has a script for bash look at the machine, which it does not change. run is given the script and variables
// for it, and returns what it prints.
func (s Server) Survey(run func(script string, variables []string) (string, error)) (Findings, error) {
	var script []byte
	for _, name := range []string{"survey.sh", "survey-server.sh"} {
		text, err := files.ReadFile("files/" + name)
		if err != nil {
			return nil, err
		}
		script = append(script, text...)
	}
	found := s.known()
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(found)) {
		variables = append(variables, name+"="+found[name])
	}
	output, err := run(string(script), variables)
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		found[name] = value
	}
	return found, err
}

// known returns what a node would read from its node.conf and its private values.
func (s Server) known() Findings {
	node := s.Site.IngressNode()
	var listens Sockets
	for _, app := range s.Firewall.Server.HostApps {
		listens = append(listens, app.Listens...)
	}
	ipv4, ipv6 := byFamily(s.Site.Ingress.Private)
	known := Findings{
		"NODE": node.Name, "MESH_IP": string(node.Mesh), "EDGE_IP": "",
		"SHARED_ADDRESS": strconv.FormatBool(s.Firewall.SharedAddress),
		"MESH_INTERFACE": s.Site.Mesh.Interface, TunnelPorts: "",
		"OPEN_PORTS": s.Open().String(), "HOST_APP_PORTS": listens.String(),
		"PRIVATE_IPV4": ipv4, "PRIVATE_IPV6": ipv6,
	}
	if len(s.Firewall.Public.All()) > 0 {
		known["EDGE_IP"] = string(node.EdgeAddress())
	}
	if port := s.Site.Mesh.Port; port != 0 {
		known[TunnelPorts] = strconv.Itoa(port)
	}
	return known
}

// ServerFiles holds the contents of a server's files, without a header.
type ServerFiles struct {
	Rules, FirewallUnit, Fail2ban, Jail string
}

// Files fills in the files with what a survey has found.
func (s Server) Files(found Findings) (ServerFiles, error) {
	var all ServerFiles
	for name, content := range map[string]*string{
		FirewallFile: &all.Rules, "croft-firewall.service": &all.FirewallUnit,
		"fail2ban.conf": &all.Fail2ban, "jail.conf": &all.Jail,
	} {
		text, err := fill(name, s)
		if err != nil {
			return all, err
		}
		*content = found.fill(string(bytes.TrimPrefix(text, []byte(checkout.Header))))
	}
	return all, nil
}

var blank = regexp.MustCompile(`@[A-Z][A-Z0-9_]*@`)

// fill does as install.sh does: it replaces each @NAME@, and leaves out a line that needs an empty one.
func (f Findings) fill(text string) string {
	value := func(blank string) string { return f[strings.Trim(blank, "@")] }
	isEmpty := func(blank string) bool { return value(blank) == "" }
	var filled strings.Builder
	for line := range strings.Lines(text) {
		if !slices.ContainsFunc(blank.FindAllString(line, -1), isEmpty) {
			filled.WriteString(blank.ReplaceAllStringFunc(line, value))
		}
	}
	return filled.String()
}
