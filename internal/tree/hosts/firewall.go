package hosts

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// A Firewall is what a node's rules have besides SSH, the mesh and the pods.
type Firewall struct {
	// SharedAddress is [plan.Ingress.SharedAddress]. Of the mesh, only the other nodes are then trusted.
	SharedAddress bool
	// Public is open to everyone on the public address, and Private to the private clients of a shared address.
	Public, Private Openings
	// HostApps lists the ports that apps bind on all of the node's addresses, and Unpublished those of them that only
	// the cluster may reach.
	HostApps, Unpublished Sockets
	// Confined is sorted by uid.
	Confined []ConfinedUser
	// SparesLoopbackDNS is set if port 53 is forwarded to a pod from every address.
	SparesLoopbackDNS bool
	// Server is set for a machine that runs croft serve, and has no pods.
	Server *ServerRules
}

// Openings are ports that clients outside the mesh may connect to.
type Openings struct {
	// Bound lists those on which a program listens, and Forwarded those that are translated to a pod's address.
	Bound, Forwarded Sockets
}

// All returns both kinds.
func (o Openings) All() Sockets { return slices.Concat(o.Bound, o.Forwarded).Sorted() }

// A ConfinedUser is the user of apps on the host's network, and the only ports of pods that it may connect to.
type ConfinedUser struct {
	UID     int64
	Allowed Sockets
}

// NeedsPeers reports whether the rules name the other nodes' addresses.
func (f Firewall) NeedsPeers() bool { return f.SharedAddress || len(f.HostApps) > 0 }

// Open lists all that is open to anyone outside the mesh.
func (f Firewall) Open() Sockets { return slices.Concat(f.Public.All(), f.Private.All()).Sorted() }

// Sockets is a set of ports, in any order and with any repeats.
type Sockets []plan.Socket

// Sorted lists each once, by number and then by protocol.
func (s Sockets) Sorted() Sockets {
	return slices.Compact(slices.SortedFunc(slices.Values(s), func(a, b plan.Socket) int {
		return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(a.Protocol, b.Protocol))
	}))
}

// String lists them as in "53/udp 443/tcp".
func (s Sockets) String() string {
	var words []string
	for _, socket := range s.Sorted() {
		words = append(words, socket.String())
	}
	return strings.Join(words, " ")
}

// A PortSet is the ports of one protocol, both as nft spells them.
type PortSet struct{ Protocol, Ports string }

// Sets returns a set for each protocol that has any port, since nft refuses an empty one.
func (s Sockets) Sets() (sets []PortSet) {
	for _, protocol := range []plan.Protocol{plan.TCP, plan.UDP} {
		var numbers []string
		for _, socket := range s.Sorted() {
			if socket.Protocol == protocol {
				numbers = append(numbers, strconv.Itoa(socket.Number))
			}
		}
		switch ports := strings.Join(numbers, ", "); {
		case len(numbers) == 1:
			sets = append(sets, PortSet{protocol.String(), ports})
		case len(numbers) > 1:
			sets = append(sets, PortSet{protocol.String(), "{ " + ports + " }"})
		}
	}
	return sets
}
