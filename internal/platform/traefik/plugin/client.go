package plugin

import (
	"fmt"
	"net"
	"net/http"
	"strings"
)

// A clientFinder makes a request from a trusted proxy look as if its client had connected directly. Traefik's rate
// limit and the backends then need to know of no proxy.
//
// Traefik's own way does not do: it counts all requests that came without a proxy as one client's, and it passes on
// whatever a client put in X-Forwarded-Host or X-Real-Ip, which most proxies leave as they are.
type clientFinder struct {
	m       *middleware
	proxies []*net.IPNet
}

func newClientFinder(m *middleware) (http.Handler, error) {
	finder := &clientFinder{m: m}
	for _, text := range strings.Split(m.config.Proxies, ",") {
		_, network, err := net.ParseCIDR(text)
		if err != nil {
			return nil, fmt.Errorf("read the trusted proxies: %w", err)
		}
		finder.proxies = append(finder.proxies, network)
	}
	return http.HandlerFunc(finder.serve), nil
}

func (f *clientFinder) serve(w http.ResponseWriter, r *http.Request) {
	client := parseHop(r.RemoteAddr)
	if !f.isProxy(client) {
		f.m.pass(w, r) // Traefik has replaced its forwarded headers
		return
	}
	// Each proxy adds whom it heard from at the end. What stands before the first stranger is that stranger's claim.
	hops := strings.Split(r.Header.Get("X-Forwarded-For"), ",")
	for i := len(hops) - 1; i >= 0 && f.isProxy(client); i-- {
		hop := parseHop(hops[i])
		if len(hop) == 0 {
			break
		}
		client = hop
	}
	direct := r.WithContext(r.Context())
	direct.RemoteAddr = net.JoinHostPort(client.String(), "0")
	resetForwardedHeaders(direct, client.String())
	f.m.pass(w, direct)
}

func (f *clientFinder) isProxy(address net.IP) bool {
	for _, network := range f.proxies {
		if network.Contains(address) {
			return true
		}
	}
	return false
}

// parseHop reads an address, with or without a port. The result is empty if the text is neither.
func parseHop(text string) net.IP {
	text = strings.TrimSpace(text)
	if host, _, err := net.SplitHostPort(text); err == nil {
		text = host
	}
	text, _, _ = strings.Cut(text, "%")
	return net.ParseIP(text)
}

// resetForwardedHeaders leaves those that Traefik gives a direct client. It adds X-Forwarded-For itself, later.
func resetForwardedHeaders(r *http.Request, client string) {
	header := r.Header
	for name := range header {
		plain := strings.ReplaceAll(strings.ToLower(name), "_", "-")
		isForwarded := strings.HasPrefix(plain, "x-forwarded-") || plain == "x-real-ip" || plain == "x-scheme"
		if isForwarded && name != "X-Forwarded-Server" {
			delete(header, name)
		}
	}
	scheme, port := "http", "80"
	if strings.EqualFold(header.Get("Upgrade"), "websocket") {
		scheme = "ws"
	}
	if r.TLS != nil {
		scheme, port = scheme+"s", "443"
	}
	if _, named, err := net.SplitHostPort(r.Host); err == nil && named != "" {
		port = named
	}
	header.Set("X-Real-Ip", client)
	header.Set("X-Forwarded-Host", r.Host)
	header.Set("X-Forwarded-Proto", scheme)
	header.Set("X-Forwarded-Port", port)
}

// answerMisdirected has a browser ask again, over a connection of the host's own.
func answerMisdirected(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, http.StatusText(http.StatusMisdirectedRequest), http.StatusMisdirectedRequest)
}
