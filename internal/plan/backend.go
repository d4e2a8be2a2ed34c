package plan

import (
	"cmp"
	"net/netip"
	"net/url"
	"strconv"
)

// An Upstream is a server that the platform does not run.
type Upstream struct {
	// URL has a scheme, a host and perhaps a port. It is empty in a rehearsal, unless it leads to loopback.
	URL string
	// Verify demands a certificate that a public authority has issued for that host.
	Verify bool
}

// IsStandIn reports whether a page of the ingress's own answers in the server's place.
func (u *Upstream) IsStandIn() bool { return u.URL == "" }

// Server takes the URL apart.
func (u *Upstream) Server() (scheme Scheme, host string, port int) {
	parsed, err := url.Parse(u.URL)
	if err != nil {
		return "", "", 0 // croft.yaml's URLs are checked as it is read
	}
	port, _ = strconv.Atoi(parsed.Port())
	if parsed.Scheme == string(HTTPS) {
		return HTTPS, parsed.Hostname(), cmp.Or(port, 443)
	}
	return "", parsed.Hostname(), cmp.Or(port, 80)
}

// IsLoopback reports whether the server is on the machine that calls it.
func (u *Upstream) IsLoopback() bool {
	_, host, _ := u.Server()
	address, _ := netip.ParseAddr(host) // a name is not loopback
	return host == "localhost" || address.IsLoopback()
}

// Upstream returns the server that c's route leads to, or nil if c is run by the platform.
func (c *Component) Upstream() *Upstream {
	if c.Route == nil {
		return nil
	}
	return c.Route.Upstream
}

// A Backend says how to speak HTTP to one of a component's ports, or to its upstream.
type Backend struct {
	Scheme Scheme
	// Address is its host and port.
	Address Text
	// Unverified accepts any certificate. No authority vouches for the address of a component's own port.
	Unverified bool
}

// Backend returns what is behind one of c's ports or, if c has an upstream, behind its route.
func (c *Component) Backend(port string) Backend {
	if upstream := c.Upstream(); upstream != nil {
		parsed, _ := url.Parse(upstream.URL) // croft.yaml's URLs are checked as it is read
		scheme, _, _ := upstream.Server()
		return Backend{scheme, Literal(parsed.Host), scheme == HTTPS && !upstream.Verify}
	}
	declared, _ := c.Port(port)
	return Backend{declared.Scheme, c.Address(port), declared.Scheme == HTTPS}
}

// URL has the scheme h2c where that is spoken, which few programs understand.
func (b Backend) URL() Text { return Text(cmp.Or(b.Scheme, "http")) + "://" + b.Address }
