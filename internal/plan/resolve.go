package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/suggest"
)

// A Part is a piece of a resolved Text.
type Part struct {
	Kind Kind
	// Text is set for Typed and Known. For IngressSources it is what goes between the networks.
	Text string
	// Secret is set for SecretValue.
	Secret Secret
	// Quoting is what a SecretValue needs besides the quoting of its file.
	Quoting Quoting
	// Component and Name say whose port, volume or file is meant, and which.
	Component, Name string
}

// Kind says what a Part stands for. All but the first two are for a target to fill in.
type Kind int

// The kinds of Part.
const (
	Typed           Kind = iota // literal text, as it was written
	Known                       // text that a reference stands for on every target
	SecretValue                 // the value of Secret
	Domain                      // the platform's domain
	InternalLabel               // the label that internal hostnames have before the domain
	OutsidePort                 // what follows the hostname in a URL that the ingress Component serves
	InsideHost                  // the host at which others reach port Name of Component
	InsidePort                  // the port at which they do
	MeshAddress                 // the mesh address of Component's node
	MeshRecordType              // the type of a DNS record that holds it
	NodeAddress                 // the mesh address of the node Name
	BindHost                    // the address on which Component binds port Name
	PortNumber                  // the number of port Name of Component
	VolumePath                  // the folder of volume Name of Component
	FilePath                    // the path of Component's file Name; for a workload, Name is a [File.Name]
	SocketFolder                // a folder for Component with a path short enough for a Unix socket
	CertificatePath             // the certificate for the hostnames that the ingress Component serves
	KeyPath                     // and its key
	ACMEFolder                  // a lasting folder in which that ingress keeps what it obtains by ACME
	IngressSources              // the networks that the ingress connects from
	StateURL                    // where a target that supervises Component answers "ready", or what it is instead
	MetricsURL                  // where such a target serves metrics of what it supervises
	AlertsURL                   // where it takes alerts to send, as an Alertmanager does
	BackupsURL                  // where it says how its backups are doing, as rows of a name and a value
)

// As returns t with each of its references meaning what it would in another component.
func As(component string, t Text) Text {
	segments, err := t.Segments()
	if err != nil {
		return t // resolving it reports the mistake
	}
	var out Text
	for _, segment := range segments {
		if segment.Reference == "" {
			out += Literal(segment.Literal)
			continue
		}
		out += Ref("as", component, string(segment.Reference))
	}
	return out
}

// Address returns the Text for the host and port at which others reach one of c's ports.
func (c *Component) Address(port string) Text {
	return As(c.Name, Ref("ports", port, "address"))
}

// URL returns the Text for the inside URL of c's main port.
func (c *Component) URL() Text {
	return Ref("apps", c.Name, "url")
}

// Resolve takes apart a Text that belongs to a component.
//
// Besides the references that croft.yaml allows, the platform's own components may use:
//
//	((bind)), ((address))               the host in ((listen)); the host and port that others connect to
//	((ports.NAME)), .listen, .address   the same for a port other than the main one
//	((secrets.NAME))                    a secret that the component declares
//	((internal.domain)), .port          the internal subdomain, and what follows it in a URL
//	((domain)), ((edge.port))           the platform's domain, and what follows an edge host in a URL
//	((mesh)), ((mesh.type))             see MeshAddress
//	((nodes.NAME))                      see NodeAddress
//	((sockets))                         see SocketFolder
//	((state.url))                       see StateURL
//	((state.metrics)), .alerts          see MetricsURL and AlertsURL
//	((state.backups))                   see BackupsURL
//	((tls.certificate)), .key           see CertificatePath
//	((tls.acme))                        see ACMEFolder
//	((urlvalue.REF)), ((urltext.REF))   in a file, a reference whose secrets are encoded; see URLValue and URLText
//	((as.COMPONENT.REFERENCE))          see As
func (g *Graph) Resolve(component string, t Text) ([]Part, error) {
	c, err := g.lookup(component)
	if err != nil {
		return nil, err
	}
	return g.ResolveFor(c, nil, t)
}

// ResolveFor is [Graph.Resolve] for a Text that one of c's workloads reads. There, ((port)) and its kin mean the
// workload's own first port, a volume has to be among its mounts, and a file among its files. The reader is nil for a
// Text that belongs to no workload.
func (g *Graph) ResolveFor(c *Component, reader *Workload, t Text) ([]Part, error) {
	segments, err := t.Segments()
	if err != nil {
		return nil, err
	}
	var parts []Part
	var failures []error
	for _, segment := range segments {
		if segment.Reference == "" {
			parts = append(parts, Part{Kind: Typed, Text: segment.Literal})
			continue
		}
		resolved, err := g.resolveRead(c, reader, segment.Reference)
		if err != nil {
			failures = append(failures, fmt.Errorf("((%s)): %w", segment.Reference, err))
		}
		parts = append(parts, resolved...)
	}
	return g.pairHostsWithPorts(parts), errors.Join(failures...)
}

var errUnknown = errors.New("no such reference")

// resolveRead resolves a reference, and then narrows what depends on the workload that reads it.
func (g *Graph) resolveRead(c *Component, reader *Workload, r Reference) ([]Part, error) {
	if reader == nil {
		return g.resolve(c, r)
	}
	// A job has no port, and shares its variables with the main workload.
	if word, rest := r.Cut(); !reader.IsJob() {
		ports := c.PortsOf(reader.Name)
		switch {
		case word == "ports" && reader.Name != "" && c.App:
			return resolvePort(c, Reference(PortName(reader.Name, string(rest))))
		case !slices.Contains([]Reference{"port", "bind", "listen", "address"}, r):
		case len(ports) == 0:
			return nil, fmt.Errorf("%s has no port; give it one", c.WorkloadName(reader.Name))
		default:
			return resolvePort(c, Reference(ports[0].Name)+"."+r)
		}
	}
	parts, err := g.resolve(c, r)
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		switch part.Kind {
		case VolumePath:
			if _, mounted := reader.Mount(part.Name); !mounted || part.Component != c.Name {
				return nil, fmt.Errorf("%s does not mount that volume", c.WorkloadName(reader.Name))
			}
		case FilePath:
			parts[i].Name, err = FindFile(reader.FileNames(), part.Name)
			if err != nil {
				return nil, err
			}
		default: // the rest mean the same to every reader
		}
	}
	return parts, nil
}

func (g *Graph) resolve(c *Component, r Reference) ([]Part, error) {
	word, rest := r.Cut()
	switch word {
	case "as", "apps":
		return g.resolveOther(word, rest)
	case "urlvalue":
		return g.resolveInURL(c, rest, URLValue)
	case "urltext":
		return g.resolveInURL(c, rest, URLText)
	case "database":
		return g.resolveDatabase(c, rest)
	case "oidc":
		return g.resolveClient(c, rest)
	case "ports":
		return resolvePort(c, rest)
	case "services":
		return resolveService(c, rest)
	case "random":
		return resolveRandom(c, string(rest))
	case "secret":
		return secretParts(Secret{Name: string(rest), Recipe: Supplied}), nil
	case "secrets":
		return resolveDeclared(c, string(rest))
	case "volumes":
		return resolveVolume(c, string(rest))
	case "nodes":
		return []Part{{Kind: NodeAddress, Name: string(rest)}}, nil
	case "files":
		return []Part{{Kind: FilePath, Component: c.Name, Name: string(rest)}}, nil
	}
	switch r {
	case "url", "host":
		return g.resolveRoute(c, r)
	case "port", "bind", "listen", "address":
		if !c.HasMainPort() {
			return nil, fmt.Errorf("%s has no port; give it one", c.Name)
		}
		return resolvePort(c, Reference(c.Ports[0].Name+"."+string(r)))
	case "internal.domain":
		return Hostname{Zone: InternalZone}.parts(), nil
	case "internal.port":
		return g.outsidePort(Internal)
	case "edge.port":
		return g.outsidePort(Edge)
	case "ingress.sources":
		return []Part{{Kind: IngressSources, Text: ","}}, nil
	case "ingress.sources.spaced":
		return []Part{{Kind: IngressSources, Text: " "}}, nil
	case "mesh":
		return []Part{{Kind: MeshAddress, Component: c.Name}}, nil
	case "mesh.type":
		return []Part{{Kind: MeshRecordType, Component: c.Name}}, nil
	case "domain":
		return Hostname{Zone: DomainZone}.parts(), nil
	case "sockets":
		return []Part{{Kind: SocketFolder, Component: c.Name}}, nil
	case "state.url":
		return []Part{{Kind: StateURL, Component: c.Name}}, nil
	case "state.metrics":
		return []Part{{Kind: MetricsURL}}, nil
	case "state.backups":
		return []Part{{Kind: BackupsURL}}, nil
	case "state.alerts":
		return []Part{{Kind: AlertsURL}}, nil
	case "tls.certificate":
		return []Part{{Kind: CertificatePath, Component: c.Name}}, nil
	case "tls.key":
		return []Part{{Kind: KeyPath, Component: c.Name}}, nil
	case "tls.acme":
		return []Part{{Kind: ACMEFolder, Component: c.Name}}, nil
	}
	return nil, errUnknown
}

// resolveOther resolves "as.NAME.REFERENCE" and "apps.NAME.REFERENCE". Under apps, url, host and the ports mean the
// inside address, and publicURL is what the other component calls its url.
func (g *Graph) resolveOther(prefix string, r Reference) ([]Part, error) {
	name, rest := r.Cut()
	other, err := g.lookup(name)
	if err != nil {
		return nil, err
	}
	if other.Off {
		return nil, fmt.Errorf("%s is turned off", name)
	}
	word, port := rest.Cut()
	switch {
	case prefix == "as":
	case rest == "publicURL":
		return g.resolve(other, "url")
	case word == "ports":
		return resolveInside(other, string(port), "port")
	case rest != "url" && rest != "host" && rest != "port":
	case !other.HasMainPort():
		return nil, fmt.Errorf("%s has no port; give it one", name)
	default:
		return resolveInside(other, other.Ports[0].Name, rest)
	}
	return g.resolve(other, rest)
}

func (g *Graph) resolveRoute(c *Component, r Reference) ([]Part, error) {
	if c.Route == nil {
		return nil, fmt.Errorf("%s has no route; it needs a port, and an expose other than none", c.Name)
	}
	host := c.Route.Hostnames()[0].parts()
	if r == "host" {
		return host, nil
	}
	port, err := g.outsidePort(c.Route.Exposure)
	return slices.Concat(known("https://"), host, port), err
}

func (g *Graph) outsidePort(exposure Exposure) ([]Part, error) {
	ingress, err := g.performer(g.Site.Entrance(exposure))
	if err != nil {
		return nil, err
	}
	return []Part{{Kind: OutsidePort, Component: ingress.Name, Name: ingress.Ports[0].Name}}, nil
}

func (g *Graph) resolveDatabase(c *Component, field Reference) ([]Part, error) {
	if c.Database == nil {
		return nil, fmt.Errorf("%s has no database; add database: true", c.Name)
	}
	server, err := g.performer(DatabaseServer)
	if err != nil {
		return nil, err
	}
	address, err := g.resolve(server, "address")
	if err != nil {
		return nil, err
	}
	name, password := known(c.DatabaseName()), secretParts(DatabasePassword(c.Name))
	switch field {
	case "host":
		return address[:1], nil
	case "port":
		return address[2:], nil
	case "name", "user":
		return name, nil
	case "password":
		return password, nil
	case "url":
		// Some drivers insist on TLS unless told otherwise. The connection stays on loopback or on the mesh.
		return slices.Concat(known("postgresql://"), name, known(":"), password, known("@"), address,
			known("/"), name, known("?sslmode=disable")), nil
	}
	return nil, errUnknown
}

func (g *Graph) resolveClient(c *Component, field Reference) ([]Part, error) {
	if c.Client == nil {
		return nil, fmt.Errorf("%s has no OIDC client; add login: oidc", c.Name)
	}
	switch field {
	case "clientID":
		return known(c.Name), nil
	case "clientSecret":
		return secretParts(clientSecret(c.Name)), nil
	case "issuer":
		provider, err := g.performer(IdentityProvider)
		if err != nil {
			return nil, err
		}
		return g.resolve(provider, "url")
	}
	return nil, errUnknown
}

func resolveRandom(c *Component, name string) ([]Part, error) {
	prefix := RandomSecret(c.Name, "", Random).Name
	if parts, err := resolveDeclared(c, prefix+name); err == nil {
		return parts, nil
	}
	var names []string
	for _, secret := range c.Secrets {
		if name, ok := strings.CutPrefix(secret.Name, prefix); ok {
			names = append(names, name)
		}
	}
	return nil, fmt.Errorf("%s does not use ((random.%s))%s", c.Name, name, suggest.Hint(name, names))
}

func resolveDeclared(c *Component, name string) ([]Part, error) {
	i := slices.IndexFunc(c.Secrets, func(s Secret) bool { return s.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("%s declares no secret named %q", c.Name, name)
	}
	return secretParts(c.Secrets[i]), nil
}

func resolveVolume(c *Component, name string) ([]Part, error) {
	var names []string
	for _, volume := range c.Volumes {
		names = append(names, volume.Name)
	}
	if !slices.Contains(names, name) {
		return nil, fmt.Errorf("%s has no volume named %q%s", c.Name, name, suggest.Hint(name, names))
	}
	return []Part{{Kind: VolumePath, Component: c.Name, Name: name}}, nil
}

func (g *Graph) performer(role Role) (*Component, error) {
	if c := g.Performer(role); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("the platform has no %s", role)
}

func known(text string) []Part { return []Part{{Kind: Known, Text: text}} }

func secretParts(s Secret) []Part { return []Part{{Kind: SecretValue, Secret: s}} }
