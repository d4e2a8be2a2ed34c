package relay

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	largestDatagram = 65535
	// idleTime is how long a server can still answer a client that has gone quiet. Linux's NAT allows as long.
	idleTime = 2 * time.Minute
	// mostFlows bounds the sockets of one relay. A resolver asks each question from a new port, so they add up.
	mostFlows = 512
)

// A flow is the socket that stands for one client, so that the server's answers find their way back.
type flow struct {
	net.Conn
	lastUsed time.Time
}

type flows struct {
	listener *net.UDPConn
	connect  Connector

	mu       sync.Mutex
	byClient map[netip.AddrPort]*flow
}

func (r *Relay) serveDatagrams(connect Connector) {
	all := &flows{listener: r.udp, connect: connect, byClient: map[netip.AddrPort]*flow{}}
	defer all.close()
	buffer := make([]byte, largestDatagram)
	for {
		size, client, err := r.udp.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryDelay)
			continue
		}
		if !r.admits(client) {
			continue
		}
		// A datagram that cannot be passed on is lost, as any may be.
		if f, err := all.open(client); err == nil {
			_, _ = f.Write(buffer[:size])
		}
	}
}

// open returns a client's flow, which is new if the client is.
func (all *flows) open(client netip.AddrPort) (*flow, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	f := all.byClient[client]
	if f == nil {
		conn, err := all.connect()
		if err != nil {
			return nil, err
		}
		if len(all.byClient) >= mostFlows {
			all.dropOldest()
		}
		f = &flow{Conn: conn}
		all.byClient[client] = f
		go all.answer(client, f)
	}
	f.touch()
	return f, nil
}

// touch puts off the flow's end. The caller holds the lock of its flows.
func (f *flow) touch() {
	f.lastUsed = time.Now()
	_ = f.SetReadDeadline(f.lastUsed.Add(idleTime)) // it fails only for a flow that has ended
}

// dropOldest ends the flow that has been idle for longest. The caller holds mu.
func (all *flows) dropOldest() {
	var oldest netip.AddrPort
	for client, f := range all.byClient {
		if !oldest.IsValid() || f.lastUsed.Before(all.byClient[oldest].lastUsed) {
			oldest = client
		}
	}
	_ = all.byClient[oldest].Close()
	delete(all.byClient, oldest)
}

// answer passes the server's datagrams to the client, until the flow is idle, refused or closed.
func (all *flows) answer(client netip.AddrPort, f *flow) {
	buffer := make([]byte, largestDatagram)
	for {
		size, err := f.Read(buffer)
		if err != nil {
			break
		}
		_, _ = all.listener.WriteToUDPAddrPort(buffer[:size], client) // it may be lost, as any datagram may
		all.mu.Lock()
		f.touch()
		all.mu.Unlock()
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	_ = f.Close()
	if all.byClient[client] == f {
		delete(all.byClient, client)
	}
}

func (all *flows) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, f := range all.byClient {
		_ = f.Close()
	}
}
