package local

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/plan"
)

func TestAPublishedPortStaysOpenWhenItsDestinationChangesOrAnotherIsTaken(t *testing.T) {
	listen := func() (*net.UDPConn, int) {
		conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(loopback)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn, conn.LocalAddr().(*net.UDPAddr).Port
	}
	_, first := listen()
	second, secondNumber := listen()
	table, anyFree := newPortTable(), socket{Protocol: plan.UDP}
	defer table.publish(nil) //nolint:errcheck // only opening a port can fail
	if err := table.publish([]publication{{anyFree, first, "dns"}}); err != nil {
		t.Fatal(err)
	}
	number := table.published[anyFree].Port()
	if err := table.publish([]publication{{anyFree, secondNumber, "dns"}}); err != nil {
		t.Fatal(err)
	}
	err := table.publish([]publication{{socket{plan.UDP, first}, secondNumber, "game"}})
	if err == nil || !strings.Contains(err.Error(), "a port of game") {
		t.Fatalf("a port that is taken gives %v", err)
	}

	if _, err := second.WriteToUDP([]byte("?"), &net.UDPAddr{IP: net.ParseIP(loopback), Port: number}); err != nil {
		t.Fatal(err)
	}
	_ = second.SetReadDeadline(time.Now().Add(time.Minute)) // it fails only once closed
	if _, err := second.Read(make([]byte, 1)); err != nil {
		t.Errorf("nothing came through to the new destination: %v", err)
	}
}
