// Package hosts writes the folder that turns a bare machine into one of the cluster's nodes.
//
// Its files are committed, so they hold no address and no token. Where one is needed they say @NAME@, which install.sh
// fills in on the node: from the node's private values, and from what it finds there.
package hosts

import (
	"bytes"
	"embed"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/tree/checkout"
)

// Folder holds a folder for each node.
const Folder = "hosts"

// LowPortsFile is the file in a node's folder that lets programs other than root bind [Node.LowestPort].
const LowPortsFile = "sysctl.conf"

var (
	//go:embed files
	files embed.FS

	onEveryNode = []string{
		"install.sh", "survey.sh", "remove.sh", "node.conf",
		"k3s.yaml", "k3s.service", "k3s-selinux.repo", "await-mesh.sh", "resolvers.sh",
		"follow-mesh.sh", "croft-mesh.service", "renew.sh", "croft-renew.service", "croft-renew.timer",
		"firewall.nft", "croft-firewall.service",
		"fail2ban.conf", "jail.conf",
	}
	onTheIngress = []string{"egress.sh", "croft-egress.service", "croft-egress.timer"}
)

// A Node is what may be committed about one machine.
type Node struct {
	Name            string
	Server, Ingress bool
	Mesh            plan.MeshNetwork
	Firewall        Firewall
	// LowestPort is the lowest privileged port that a program other than root binds on it, or 0.
	LowestPort int
	// ServesDNS is set if one of its apps publishes a name server.
	ServesDNS bool
	// NFS is set if it has to mount an export.
	NFS bool
	// RenewalTime is its entry in [RenewalTimes].
	RenewalTime string
	// Revision changes when its Values do, and gives none of them away. By it install.sh refuses values that are stale.
	Revision string
}

// Values are the rest. Each holds IP addresses or a token, or is empty if the node has no use for it.
type Values struct {
	MeshIP, EdgeIP, ServerIP string
	AgentToken               string
	// PeerIPs holds the other nodes' mesh addresses, and Private the networks of a shared address's private clients.
	PeerIPs []string
	Private []netip.Prefix
}

// Dir returns the node's folder in the repository.
func (n Node) Dir() string { return path.Join(Folder, n.Name) }

// Role returns the k3s command that the node runs.
func (n Node) Role() string {
	if n.Server {
		return "server"
	}
	return "agent"
}

// Files returns the node's committed files.
func (n Node) Files() ([]checkout.File, error) {
	names := onEveryNode
	if n.Ingress {
		names = slices.Concat(names, onTheIngress)
	}
	if n.LowestPort != 0 {
		names = slices.Concat(names, []string{LowPortsFile})
	}
	data := struct {
		Node
		Textfiles                  string
		PodNetwork, ServiceNetwork netip.Prefix
	}{n, kube.Textfiles, kube.PodNetwork(), kube.ServiceNetwork()}
	var rendered []checkout.File
	for _, name := range names {
		content, err := fill(name, data)
		if err != nil {
			return nil, err
		}
		rendered = append(rendered, checkout.File{Path: path.Join(n.Dir(), name), Content: content})
	}
	return rendered, nil
}

// Private returns the content of the file that install.sh reads the values from.
func (n Node) Private(values Values) ([]byte, error) {
	ipv4, ipv6 := byFamily(values.Private)
	return fill("values.conf", struct {
		Values
		Revision, Peers, PrivateIPv4, PrivateIPv6 string
	}{values, n.Revision, strings.Join(values.PeerIPs, ", "), ipv4, ipv6})
}

// byFamily spells the IPv4 and the IPv6 networks as the elements of two sets for nft.
func byFamily(networks []netip.Prefix) (ipv4, ipv6 string) {
	var of4, of6 []netip.Prefix
	for _, network := range networks {
		if network.Addr().Is4() {
			of4 = append(of4, network)
		} else {
			of6 = append(of6, network)
		}
	}
	return joinStrings(of4), joinStrings(of6)
}

// TokenIn returns the token in what [Node.Private] returned, or "".
func TokenIn(private string) string {
	_, rest, _ := strings.Cut(private, "\nAGENT_TOKEN='")
	token, _, _ := strings.Cut(rest, "'")
	return token
}

func fill(name string, data any) ([]byte, error) {
	text, err := files.ReadFile("files/" + name)
	if err != nil {
		return nil, err
	}
	// Scripts are the same on every node, and learn the rest from node.conf.
	if strings.HasSuffix(name, ".sh") {
		return append([]byte(checkout.Header), text...), nil
	}
	t, err := template.New(name).Parse(string(text))
	if err != nil {
		return nil, err
	}
	out := bytes.NewBufferString(checkout.Header)
	if err := t.Execute(out, data); err != nil {
		return nil, fmt.Errorf("write %s: %w", name, err)
	}
	return out.Bytes(), nil
}
