package plan

// Exposure says which ingress serves a route.
type Exposure string

// The exposures. An Unexposed app has no Route.
const (
	Internal  Exposure = "internal"
	Edge      Exposure = "edge"
	Unexposed Exposure = "none"
)

// Ingress returns the role of the component that serves routes with this exposure.
func (e Exposure) Ingress() Role {
	if e == Edge {
		return EdgeIngress
	}
	return InternalIngress
}

// Login says who signs people in to a route.
type Login string

// The kinds of login.
const (
	ProxyLogin Login = "proxy"
	OIDCLogin  Login = "oidc"
	NoLogin    Login = "none"
)

// A Route is one or more hostnames on one of the ingresses. [Route.Hostnames] lists them.
type Route struct {
	// Host is the first label of its one hostname. An app has Hosts instead.
	Host     string
	Hosts    []Hostname
	Exposure Exposure
	// Port names the component's port that the route leads to, unless it leads to an Upstream.
	Port     string
	Upstream *Upstream
	Login    Login
	// Groups narrows who may sign in. Empty means everyone whom the login admits.
	Groups []string
	// Open lists path prefixes that skip the login.
	Open []string
	// Refused is a path prefix that the ingress passes on for nobody.
	Refused string
	// Late keeps the route out of a cluster until the rest of its component is ready.
	Late bool
	// Landing is the path that links go to, when the root is not the page that people want.
	Landing string
	// Proof names a request header that the ingress adds, for a backend that must know the ingress sent a request.
	Proof Text
	// Script is JavaScript that the ingress adds to each page, for a backend that has no setting for one.
	Script string
	// Personal is set for a backend whose pages differ by who is signed in.
	Personal *Personal
}
