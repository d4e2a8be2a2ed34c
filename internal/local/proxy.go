package local

import (
	"context"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// tunnel is an HTTPS proxy for the programs that open the platform's own routes. Browsers know that names under
// .localhost mean this machine, but Go, Python and Node ask DNS, and croft edits no hosts file. A server's names may be
// in no DNS yet, or lead to a router that does not let the LAN back in. TLS stays end to end.
func (d *daemon) tunnel(w http.ResponseWriter, r *http.Request) {
	host, port, err := net.SplitHostPort(r.Host)
	if r.Method != http.MethodConnect || err != nil {
		http.Error(w, "croft's proxy only takes CONNECT HOST:PORT", http.StatusMethodNotAllowed)
		return
	}
	server, err := d.dialFor(r.Context(), host, port)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	// However one direction ends, closing both connections ends the other.
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, buffered)
	}()
	_, _ = io.Copy(client, server)
}

// dialFor connects to a host, and asks DNS only if that is none of the platform's.
func (d *daemon) dialFor(ctx context.Context, host, port string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	name := strings.ToLower(strings.TrimSuffix(host, "."))
	d.mu.Lock()
	served := d.desired.Hosts
	d.mu.Unlock()
	for _, own := range served {
		if own.Name == name && port == strconv.Itoa(httpsPort) {
			return dialEntrance(ctx, own.Address)
		}
	}
	if strings.HasSuffix(name, ".localhost") {
		host = loopback
	}
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(host, port))
}
