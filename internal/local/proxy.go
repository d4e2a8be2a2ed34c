package local

import (
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// tunnel is an HTTPS proxy for the programs that open the platform's own routes. Browsers know that names under
// .localhost mean this machine, but Go, Python and Node ask DNS, and croft edits no hosts file. TLS stays end to end.
func tunnel(w http.ResponseWriter, r *http.Request) {
	host, port, err := net.SplitHostPort(r.Host)
	if r.Method != http.MethodConnect || err != nil {
		http.Error(w, "croft's proxy only takes CONNECT HOST:PORT", http.StatusMethodNotAllowed)
		return
	}
	if strings.HasSuffix(strings.ToLower(strings.TrimSuffix(host, ".")), ".localhost") {
		host = loopback
	}
	dialer := net.Dialer{Timeout: 10 * time.Second}
	server, err := dialer.DialContext(r.Context(), "tcp", net.JoinHostPort(host, port))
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
