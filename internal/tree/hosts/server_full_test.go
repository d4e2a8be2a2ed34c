//go:build linux && full

package hosts

import (
	"errors"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/croft/croft/internal/plan"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enterNetwork gives the test's goroutine a network with nothing but loopback, and a server's firewall.
func enterNetwork(t *testing.T, rules ServerRules) {
	t.Helper()
	files, err := Server{Firewall: Firewall{Server: &rules}}.Files(Findings{SSHPorts: "22"})
	check(t, err)
	runtime.LockOSThread() // for good, so that nothing else runs in that network
	check(t, unix.Unshare(unix.CLONE_NEWNET))
	cmd := exec.Command("sh", "-ec", "ip link set lo up; ip address add 192.0.2.2 dev lo; nft --file /dev/stdin")
	cmd.Stdin = strings.NewReader(files.Rules)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, output, files.Rules)
	}
}

// asUser has the sockets that open makes belong to a user.
func asUser(t *testing.T, uid int, open func()) {
	t.Helper()
	check(t, unix.Setfsuid(uid))
	defer func() { check(t, unix.Setfsuid(0)) }()
	open()
}

func TestFullOnlyTheIngressAndEachOtherReachAppsWithAServersNetwork(t *testing.T) {
	const account, guest, house, hub = 990, 1000, 5000, 6000
	enterNetwork(t, ServerRules{
		Account: account, OwnPorts: Range{20000, 20999}, HostAppSubnets: netip.MustParsePrefix("127.77.0.0/16"),
		HostApps: []HostApp{
			{
				Users: Ranges{{house, house + 99}}, Subnet: netip.MustParsePrefix("127.77.1.0/24"),
				Listens: Sockets{{Number: 8123}},
			},
			{
				Users: Ranges{{hub, hub + 99}}, Subnet: netip.MustParsePrefix("127.77.2.0/24"),
				Listens:   Sockets{{Number: 8200}, {Number: 8200, Protocol: plan.UDP}},
				Published: Sockets{{Number: 1883}},
			},
		},
	})
	for address, uid := range map[string]int{
		":8123": house, ":8200": hub, ":1883": hub, "127.0.0.1:20001": account, "127.77.1.1:5432": account,
	} {
		asUser(t, uid, func() {
			listener, err := net.Listen("tcp4", address)
			check(t, err)
			t.Cleanup(func() { listener.Close() })
		})
	}
	for _, c := range []struct {
		uid           int
		open, refused string
	}{
		// The ingress calls on loopback, and pasta at whatever other address a container asks for.
		{account, "127.0.0.1:8123 127.0.0.1:8200 192.0.2.2:1883", "192.0.2.2:8123 192.0.2.2:8200"},
		{
			house, "127.77.1.1:8123 127.77.1.2:8123 192.0.2.2:8123 127.77.1.1:8200 127.77.1.1:1883 127.77.1.1:5432",
			"127.0.0.1:20001 127.77.2.1:8200 192.0.2.2:8200",
		},
		{hub, "127.77.2.1:8123 127.77.2.1:8200 127.77.2.1:1883", "127.0.0.1:20001 127.77.1.1:5432"},
		{guest, "192.0.2.2:1883", "127.0.0.1:8123 192.0.2.2:8123 127.77.1.1:8123 127.77.2.1:1883"},
	} {
		for want, addresses := range map[error]string{nil: c.open, syscall.ECONNREFUSED: c.refused} {
			for address := range strings.FieldsSeq(addresses) {
				asUser(t, c.uid, func() {
					conn, err := net.DialTimeout("tcp4", address, 10*time.Second)
					if err == nil {
						conn.Close()
					}
					if !errors.Is(err, want) {
						t.Errorf("user %d at %s: got %v, want %v", c.uid, address, err, want)
					}
				})
			}
		}
	}
}
