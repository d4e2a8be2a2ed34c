package local

import (
	"fmt"
	"io"
	"maps"
	"net"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/croft/croft/internal/local/relay"
	"github.com/croft/croft/internal/plan"
)

const (
	loopback = "127.0.0.1"
	// firstBackendPort is far from the programs' usual ports, which are the likeliest to be wanted for something else,
	// and below the range that the kernel hands out.
	firstBackendPort = 21000
	lastPort         = 65535
)

// A portWish asks for a port on loopback.
type portWish struct {
	Key string
	// From is where the search for a free port starts.
	From int
	// Last, if set, is the highest that will do.
	Last int `json:",omitempty"`
	// Exact accepts From and no other.
	Exact bool
	// Preferred is set for a published port, and is taken if no other wish needs it.
	Preferred int `json:",omitempty"`
	// UDP asks for the number with that protocol too, and with NoTCP only with that.
	UDP, NoTCP bool `json:",omitempty"`
	// Owner names the process that will listen.
	Owner string
}

// A socket is a port of one protocol.
type socket struct {
	Protocol plan.Protocol
	Number   int
}

func (w portWish) allows(number int) bool {
	isUnbounded := w.Last == 0 || w.Exact
	return number != 0 && (isUnbounded || w.From <= number && number <= w.Last)
}

func (w portWish) sockets(number int) (sockets []socket) {
	if !w.NoTCP {
		sockets = append(sockets, socket{plan.TCP, number})
	}
	if w.UDP {
		sockets = append(sockets, socket{plan.UDP, number})
	}
	return sockets
}

// A portTable hands out ports, and gives a key the same one as last time if it can, so that addresses stay put.
type portTable struct {
	numbers map[string]int
	// claims keep another croft from choosing a port in the moments when its program is not listening.
	claims    map[socket]io.Closer
	published map[socket]*publishedPort
}

func newPortTable() portTable {
	return portTable{claims: map[socket]io.Closer{}, published: map[socket]*publishedPort{}}
}

// reserve makes the wished-for ports the only ones held. A wish that cannot be met is missing from the result.
// listening says whether an owner may be using its ports now.
func (t *portTable) reserve(wishes []portWish, listening func(owner string) bool) map[string]int {
	granted, taken := map[string]int{}, map[socket]bool{}
	grant := func(wish portWish, number int) bool {
		if !wish.allows(number) {
			return false
		}
		hadIt := t.numbers[wish.Key] == number && listening(wish.Owner)
		for _, s := range wish.sockets(number) {
			ours := t.claims[s] != nil && (hadIt || t.isPublished(s))
			if taken[s] {
				return false
			}
			if usable := ours || t.claim(s); !usable {
				return false
			}
		}
		granted[wish.Key] = number
		for _, s := range wish.sockets(number) {
			taken[s] = true
		}
		return true
	}
	// offer gives each open wish the number that choose names for it, and returns those that cannot have that.
	offer := func(open []portWish, choose func(portWish) int) []portWish {
		return slices.DeleteFunc(open, func(wish portWish) bool { return grant(wish, choose(wish)) })
	}
	keepOrSearch := func(open []portWish) {
		for _, wish := range offer(open, func(wish portWish) int { return t.numbers[wish.Key] }) {
			for number := wish.From; number <= lastPort && !grant(wish, number); {
				number++
			}
		}
	}
	exact, ordinary, published := t.sortWishes(wishes)
	offer(exact, func(wish portWish) int { return wish.From })
	keepOrSearch(ordinary)
	keepOrSearch(offer(published, func(wish portWish) int { return wish.Preferred }))

	for s, claim := range t.claims {
		if !taken[s] {
			_ = claim.Close() // nothing was ever accepted
			delete(t.claims, s)
		}
	}
	t.numbers = granted
	return maps.Clone(granted)
}

// sortWishes puts first, of the published ports, those that have their preferred number, so that they keep it.
func (t *portTable) sortWishes(wishes []portWish) (exact, ordinary, published []portWish) {
	for _, wish := range wishes {
		switch {
		case wish.Exact:
			exact = append(exact, wish)
		case wish.Preferred == 0:
			ordinary = append(ordinary, wish)
		case wish.Preferred == t.numbers[wish.Key]:
			published = slices.Insert(published, 0, wish)
		default:
			published = append(published, wish)
		}
	}
	return exact, ordinary, published
}

// claim reports whether a port is free and this user may have it, and holds it against other crofts if so.
func (t *portTable) claim(s socket) bool {
	if t.claims[s] == nil {
		claim, err := claimName(s)
		if err != nil {
			return false
		}
		t.claims[s] = claim
	}
	listener, err := relay.Listen(s.Protocol, loopback, s.Number)
	if err != nil {
		return false
	}
	listener.Close()
	if runtime.GOOS == "linux" || s.Protocol == plan.UDP {
		return true
	}
	// Elsewhere, binding loopback succeeds beside a listener on all addresses.
	conn, err := net.DialTimeout("tcp4", address(s.Number), 100*time.Millisecond)
	if err == nil {
		_ = conn.Close()
	}
	return err != nil
}

// claimName takes a name that stands for the port among all users, and that the kernel frees when croft dies. Only
// Linux has such names.
func claimName(s socket) (io.Closer, error) {
	if runtime.GOOS != "linux" {
		return io.NopCloser(nil), nil
	}
	name := fmt.Sprintf("@croft/port/%d", s.Number)
	if s.Protocol == plan.UDP {
		name += "/udp"
	}
	return net.ListenPacket("unixgram", name)
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
