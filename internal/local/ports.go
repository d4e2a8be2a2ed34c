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
	// Exact accepts From and no other.
	Exact bool
	// Owner names the process that will listen.
	Owner string
}

// A portTable hands out ports, and gives a key the same one as last time if it can, so that addresses stay put.
type portTable struct {
	numbers map[string]int
	// claims keep another croft from choosing a port in the moments when its program is not listening.
	claims map[int]io.Closer
}

// reserve makes the wished-for ports the only ones held. A wish that cannot be met is missing from the result.
// listening says whether an owner may be using its ports now.
func (t *portTable) reserve(wishes []portWish, listening func(owner string) bool) map[string]int {
	granted, taken := map[string]int{}, map[int]bool{}
	grant := func(wish portWish, number int) bool {
		ours := t.claims[number] != nil && t.numbers[wish.Key] == number && listening(wish.Owner)
		if number == 0 || taken[number] {
			return false
		}
		if usable := ours || t.claim(number); !usable {
			return false
		}
		granted[wish.Key], taken[number] = number, true
		return true
	}
	var unplaced []portWish
	for _, exact := range []bool{true, false} {
		for _, wish := range wishes {
			switch {
			case wish.Exact != exact:
			case exact:
				grant(wish, wish.From)
			case !grant(wish, t.numbers[wish.Key]):
				unplaced = append(unplaced, wish)
			}
		}
	}
	for _, wish := range unplaced {
		for number := wish.From; number <= lastPort && !grant(wish, number); {
			number++
		}
	}
	for _, number := range slices.Collect(maps.Keys(t.claims)) {
		if !taken[number] {
			_ = t.claims[number].Close() // nothing was ever accepted
			delete(t.claims, number)
		}
	}
	t.numbers = granted
	return maps.Clone(granted)
}

// claim reports whether a port is free, and holds it against other crofts if so.
func (t *portTable) claim(number int) bool {
	if t.claims[number] == nil {
		claim, err := claimName(number)
		if err != nil {
			return false
		}
		t.claims[number] = claim
	}
	listener, err := net.Listen("tcp4", address(number))
	if err != nil {
		return false
	}
	_ = listener.Close() // nothing was ever accepted
	if runtime.GOOS == "linux" {
		return true
	}
	// Elsewhere, binding loopback succeeds beside a listener on all addresses.
	conn, err := net.DialTimeout("tcp4", address(number), 100*time.Millisecond)
	if err == nil {
		_ = conn.Close()
	}
	return err != nil
}

// claimName takes a name that stands for the port among all users, and that the kernel frees when croft dies. Only
// Linux has such names.
func claimName(number int) (io.Closer, error) {
	if runtime.GOOS != "linux" {
		return io.NopCloser(nil), nil
	}
	return net.ListenPacket("unixgram", fmt.Sprintf("@croft/port/%d", number))
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
