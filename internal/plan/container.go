package plan

import (
	"path"
	"slices"
)

// What croft adds to a container has the same paths on both targets.
const (
	// FilesFolder holds a workload's files that have bare names.
	FilesFolder = "/etc/croft/files"
	// AuthorityFile holds the platform's own authorities and the public ones, for a workload that calls its routes.
	AuthorityFile = "/etc/croft/ca.crt"
)

// AuthorityVariables name [AuthorityFile], for Go and OpenSSL, for Python's requests, and for Node.
var AuthorityVariables = []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}

// ContainerPath returns the path at which a container sees the file with a name.
func ContainerPath(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(FilesFolder, name)
}

// SignInCall returns the port of the ingress through which an app with its own OIDC client calls the identity provider.
func (g *Graph) SignInCall(c *Component) (Call, bool) {
	provider := g.Performer(IdentityProvider)
	if !c.App || c.Client == nil || provider == nil {
		return Call{}, false
	}
	ingress := g.Performer(provider.Route.Exposure.Ingress())
	return Call{ingress.Name, ingress.Ports[0].Name}, true
}

// NamesURLOf reports whether one of the unit's workloads is given the URL at which people open an app.
func (u Unit) NamesURLOf(app string) bool {
	for _, w := range u.Workloads {
		for _, text := range w.texts() {
			if slices.Contains(text.References(), Reference("apps."+app+".publicURL")) {
				return true
			}
		}
	}
	return false
}
