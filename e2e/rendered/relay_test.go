package rendered

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// tellOverTCP greets each client with its address, without waiting for it to speak.
func tellOverTCP(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		fmt.Fprint(conn, netip.MustParseAddrPort(conn.RemoteAddr().String()).Addr())
		_ = conn.Close() // the client reports what it did not get
	}
}

// tellOverUDP answers each packet with its sender's address.
func tellOverUDP(conn net.PacketConn) {
	for packet := make([]byte, 16); ; {
		_, sender, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		address := netip.MustParseAddrPort(sender.String()).Addr().String()
		_, _ = conn.WriteTo([]byte(address), sender) // the client reports what it did not get
	}
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// askAddress returns the address that a server at ADDRESS:PORT/PROTOCOL tells. It tries until the context ends. A
// server that only accepts the connection has "connected" for its answer.
func askAddress(ctx context.Context, dial dialFunc, socket string) (answer string) {
	address, protocol, _ := strings.Cut(socket, "/")
	ask := func(ctx context.Context) (done bool, _ error) {
		conn, err := dial(ctx, protocol, address)
		if err != nil {
			return false, nil
		}
		defer conn.Close()
		// What fails here shows as silence.
		if protocol == "udp" {
			fmt.Fprint(conn, "?")
		} else {
			answer = "connected"
		}
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		reply := make([]byte, 64)
		size, _ := conn.Read(reply)
		if size > 0 {
			answer = string(reply[:size])
		}
		return size > 0, nil
	}
	_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, ask) // the answer says how it went
	return answer
}

func TestTheRealEdgeRelaysTCPAndUDPToAnotherNodesApp(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Traefik")
	}
	traefik := obtain(t, nil, "traefik")
	c := reconcile(t, render(t, withPorts, nil), sharedKey, "traefik-edge")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	go tellOverTCP(listener)
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(t, err)
	defer conn.Close()
	go tellOverUDP(conn)

	smtp, voice := freeAddress(t)+"/tcp", freeAddress(t)+"/udp"
	// Pods find the app's hostname at the mesh address.
	meshSMTP, meshVoice := freeAddress(t)+"/tcp", freeAddress(t)+"/udp"
	startTraefik(t, traefik, c.run("traefik-edge"), strings.NewReplacer(
		"["+hostIP+"]:25/tcp", meshSMTP, "["+hostIP+"]:9987/udp", meshVoice,
		"203.0.113.10:443", freeAddress(t), "["+hostIP+"]:8081", freeAddress(t),
		"203.0.113.10:25/tcp", smtp, "mail.mail.svc.cluster.local:2525", listener.Addr().String(),
		"203.0.113.10:9987/udp", voice, "mail.mail.svc.cluster.local:9987", conn.LocalAddr().String()))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, socket := range []string{smtp, voice, meshSMTP, meshVoice} {
		equal(t, "the answer at "+socket, askAddress(ctx, new(net.Dialer).DialContext, socket), "127.0.0.1")
	}
}
