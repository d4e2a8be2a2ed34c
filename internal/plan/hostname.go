package plan

import (
	"cmp"
	"strings"
)

// Apex is how croft.yaml writes the name that has no label of its own: the bare domain on the edge, and the internal
// subdomain itself inside.
const Apex = "@"

// A Zone is what a [Hostname] ends in.
type Zone int

// The zones.
const (
	// InternalZone is the internal subdomain.
	InternalZone Zone = iota
	// DomainZone is the rest of the platform's domain.
	DomainZone
	// OtherZone is any other domain.
	OtherZone
)

// Zone returns the zone whose wildcard the ingress for this exposure serves.
func (e Exposure) Zone() Zone {
	if e == Edge {
		return DomainZone
	}
	return InternalZone
}

// A Hostname is one name of a route. It does not hold the platform's domain, which may be a secret. Two are equal if
// they spell the same name.
type Hostname struct {
	Zone Zone
	// Name is what stands before the zone, and is empty for the zone's apex. In OtherZone it is the whole name.
	Name string
}

// ParseHostname reads a host as croft.yaml writes it: a label or [Apex], which count from the zone of the exposure, or
// a whole name. domain and internal are those of the [Site].
func ParseHostname(written string, exposure Exposure, domain, internal Text) Hostname {
	if written == Apex {
		return Hostname{Zone: exposure.Zone()}
	}
	if !strings.Contains(written, ".") {
		return Hostname{exposure.Zone(), written}
	}
	for _, zone := range []Zone{InternalZone, DomainZone} {
		apex := Hostname{Zone: zone}.Spell(domain, internal)
		if name, isInZone := strings.CutSuffix("."+written, "."+apex); isInZone {
			return Hostname{zone, strings.TrimPrefix(name, ".")}
		}
	}
	return Hostname{OtherZone, written}
}

// Spell returns the whole name, given a [Site]'s domain and internal label.
func (h Hostname) Spell(domain, internal Text) string {
	switch h.Zone {
	case InternalZone:
		return h.under(internal + "." + domain)
	case DomainZone:
		return h.under(domain)
	default:
		return h.Name
	}
}

func (h Hostname) under(zone Text) string { return strings.TrimPrefix(h.Name+"."+string(zone), ".") }

// Text returns the whole name, with references for a target to fill in.
func (h Hostname) Text() Text {
	if h.Zone == InternalZone {
		return Text(h.under("((internal.domain))"))
	}
	return Text(h.Spell("((domain))", ""))
}

// String returns the name without the platform's domain, for a message.
func (h Hostname) String() string { return cmp.Or(h.Name, Apex) }

// IsUnderWildcard reports whether the wildcard of the ingress for an exposure covers the name.
func (h Hostname) IsUnderWildcard(exposure Exposure) bool {
	return h.Zone == exposure.Zone() && h.Name != "" && !strings.Contains(h.Name, ".")
}

// Hostnames lists the route's names. The first is the one in links, and in ((url)) and ((host)).
func (r *Route) Hostnames() []Hostname {
	if len(r.Hosts) > 0 {
		return r.Hosts
	}
	return []Hostname{{r.Exposure.Zone(), r.Host}}
}

// URLs returns the route's URL under each of its names, in their order.
func (r *Route) URLs() []Text {
	port := Text("((internal.port))")
	if r.Exposure == Edge {
		port = "((edge.port))"
	}
	var urls []Text
	for _, host := range r.Hostnames() {
		urls = append(urls, "https://"+host.Text()+port)
	}
	return urls
}

// Hostnames lists the names of all the routes that run with one exposure.
func (g *Graph) Hostnames(exposure Exposure) []Hostname {
	var all []Hostname
	for _, c := range g.Components() {
		if c.Route != nil && c.Route.Exposure == exposure {
			all = append(all, c.Route.Hostnames()...)
		}
	}
	return all
}

// parts is [Hostname.Text], resolved.
func (h Hostname) parts() []Part {
	if h.Zone == OtherZone {
		return known(h.Name)
	}
	var parts []Part
	if h.Name != "" {
		parts = known(h.Name + ".")
	}
	if h.Zone == InternalZone {
		parts = append(parts, Part{Kind: InternalLabel}, Part{Kind: Known, Text: "."})
	}
	return append(parts, Part{Kind: Domain})
}
