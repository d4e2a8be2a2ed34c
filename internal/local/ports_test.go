package local

import (
	"net"
	"testing"
)

func newTable(t *testing.T, remembered map[string]int) *portTable {
	t.Helper()
	table := new(newPortTable())
	table.numbers = remembered
	t.Cleanup(func() { table.reserve(nil, nil) })
	return table
}

func occupy(t *testing.T, port int) {
	t.Helper()
	listener, err := net.Listen("tcp4", address(port))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
}

func always(string) bool { return true }
func never(string) bool  { return false }

func TestAPortStaysPutUntilSomethingElseTakesIt(t *testing.T) {
	a, b := portWish{Key: "a", From: 19100}, portWish{Key: "b", From: 19100}
	table := newTable(t, nil)
	first := table.reserve([]portWish{b}, never)["b"]
	table.reserve(nil, nil)

	// A newcomer that is asked for first does not get it.
	table = newTable(t, map[string]int{"b": first})
	if ports := table.reserve([]portWish{a, b}, never); ports["b"] != first || ports["a"] == first {
		t.Errorf("b had %d, and now the ports are %v", first, ports)
	}
	occupy(t, first)
	if got := table.reserve([]portWish{a, b}, always)["b"]; got != first {
		t.Errorf("b was moved to %d from a port that it listens on", got)
	}
	if got := table.reserve([]portWish{a, b}, never)["b"]; got == first || got == 0 {
		t.Errorf("b was given %d, though something else has %d", got, first)
	}
}

func TestTwoCroftsNeverChooseOnePort(t *testing.T) {
	wishes := []portWish{{Key: "a", From: 19200}}
	one := newTable(t, nil).reserve(wishes, never)
	if other := newTable(t, one).reserve(wishes, never); other["a"] == one["a"] {
		t.Errorf("both chose %d", one["a"])
	}
}

func TestAnExactWishComesFirstAndHasNoSubstitute(t *testing.T) {
	table := newTable(t, nil)
	port := table.reserve([]portWish{{Key: "any", From: 19300}}, never)["any"]
	ports := table.reserve([]portWish{
		{Key: "any", From: 19300}, {Key: "exact", From: port, Exact: true}, {Key: "late", From: port, Exact: true},
	}, never)
	if _, granted := ports["late"]; granted || ports["exact"] != port || ports["any"] == port {
		t.Errorf("the ports are %v", ports)
	}
}

func TestAPublishedPortGetsItsNumberWheneverThatIsFree(t *testing.T) {
	a := portWish{Key: "a", From: 19400, Preferred: 19450}
	b := portWish{Key: "b", From: 19400, Preferred: 19450}
	udp := portWish{Key: "udp", From: 19400, Preferred: 19450, UDP: true, NoTCP: true}
	table := newTable(t, nil)
	same(t, map[string]int{"b": 19450}, table.reserve([]portWish{b}, never))
	if err := table.publish([]publication{{socket: socket{Number: 19450}, To: 19451}}); err != nil {
		t.Fatal(err)
	}
	defer table.publish(nil) //nolint:errcheck // only opening a port can fail
	same(t, map[string]int{"a": 19400, "b": 19450, "udp": 19450}, table.reserve([]portWish{a, b, udp}, never))
	same(t, map[string]int{"a": 19450}, table.reserve([]portWish{a}, never))
}
