package relay

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/croft/croft/internal/plan"
)

const loopback = "127.0.0.1"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// echoOverUDP returns the port of a server that sends each datagram back.
func echoOverUDP(t *testing.T) int {
	t.Helper()
	server, err := net.ListenPacket("udp4", loopback+":0")
	check(t, err)
	t.Cleanup(func() { _ = server.Close() })
	go func() {
		buffer := make([]byte, largestDatagram)
		for {
			size, client, err := server.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = server.WriteTo(buffer[:size], client)
		}
	}()
	return server.LocalAddr().(*net.UDPAddr).Port
}

func TestEachUDPClientGetsItsOwnAnswersHoweverManyThereAre(t *testing.T) {
	server := echoOverUDP(t)
	r, err := Listen(plan.UDP, loopback, 0)
	check(t, err)
	defer r.Close()
	go r.Serve(func() (net.Conn, error) { return Dial(plan.UDP, loopback, loopback, server) })

	ask := func(client net.Conn, question string) {
		t.Helper()
		check(t, client.SetDeadline(time.Now().Add(time.Minute)))
		_, err := client.Write([]byte(question))
		check(t, err)
		answer := make([]byte, 100)
		size, err := client.Read(answer)
		if err != nil || string(answer[:size]) != question {
			t.Fatalf("asked %q, and got %q (%v)", question, answer[:size], err)
		}
	}
	first, err := Dial(plan.UDP, loopback, loopback, r.Port())
	check(t, err)
	defer first.Close()
	ask(first, "before the others")
	for i := range mostFlows + 100 {
		client, err := Dial(plan.UDP, loopback, loopback, r.Port())
		check(t, err)
		ask(client, fmt.Sprint("question ", i))
		check(t, client.Close())
	}
	ask(first, "after the others")
}
