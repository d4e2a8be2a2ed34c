package traefik

import (
	"net/url"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// identityHeaders are how the login tells a backend who is asking.
var identityHeaders = []string{
	"X-Auth-Request-User",
	"X-Auth-Request-Email",
	"X-Auth-Request-Preferred-Username",
	"X-Auth-Request-Groups",
}

type namedMiddleware struct {
	namespace, name string
	middleware
}

// id is the name that Traefik gives a Middleware object. The file uses the same.
func (m namedMiddleware) id() string { return m.namespace + "-" + m.name }

type middleware struct {
	RateLimit   *rateLimit   `json:"rateLimit,omitempty" yaml:"rateLimit,omitempty"`
	Headers     *headers     `json:"headers,omitempty" yaml:"headers,omitempty"`
	ForwardAuth *forwardAuth `json:"forwardAuth,omitempty" yaml:"forwardAuth,omitempty"`
}

type rateLimit struct {
	Average int `json:"average" yaml:"average"`
	Burst   int `json:"burst" yaml:"burst"`
}

type headers struct {
	// Request sets headers. An empty value removes one.
	Request map[plan.Text]string `json:"customRequestHeaders" yaml:"customRequestHeaders"`
}

type forwardAuth struct {
	Address plan.Text `json:"address" yaml:"address"`
	// TrustForwardHeader is safe because the entry points have already replaced what the client sent.
	TrustForwardHeader  bool     `json:"trustForwardHeader" yaml:"trustForwardHeader"`
	MaxResponseBodySize int      `json:"maxResponseBodySize" yaml:"maxResponseBodySize"`
	AuthResponseHeaders []string `json:"authResponseHeaders,omitempty" yaml:"authResponseHeaders,omitempty"`
}

// everyRoute is what a request passes first, whether its route has a login or not.
func everyRoute(limit spec.RateLimit) map[string]middleware {
	forged := map[plan.Text]string{}
	for _, header := range identityHeaders {
		for _, spelling := range spellings(header) {
			forged[plan.Text(spelling)] = ""
		}
	}
	return map[string]middleware{
		"rate-limit":         {RateLimit: &rateLimit{Average: limit.Average, Burst: limit.Burst}},
		"no-forged-identity": {Headers: &headers{Request: forged}},
	}
}

// spellings lists the names that CGI, WSGI and PHP backends cannot tell from header. Case needs no care: Traefik
// ignores it.
func spellings(header string) []string {
	first, rest, found := strings.Cut(header, "-")
	if !found {
		return []string{header}
	}
	var all []string
	for _, tail := range spellings(rest) {
		all = append(all, first+"-"+tail, first+"_"+tail, first+"."+tail)
	}
	return all
}

// guards is what a request passes next, unless its path is open.
func guards(g *plan.Graph, c *plan.Component) []namedMiddleware {
	var chain []namedMiddleware
	if c.Route.Login == plan.ProxyLogin {
		chain = append(chain, login(g))
		if len(c.Route.Groups) > 0 {
			// Only this endpoint takes a list of groups, and it never redirects, so it comes second.
			query := url.Values{"allowed_groups": c.Route.Groups}
			checkGroups := askGate(g, "/oauth2/auth?"+query.Encode(), nil)
			chain = append(chain, namedMiddleware{c.Namespace, "groups", checkGroups})
		}
	}
	if c.Route.Proof != "" {
		proof := map[plan.Text]string{plan.As(c.Name, c.Route.Proof): "yes"}
		chain = append(chain, namedMiddleware{c.Namespace, "proof", middleware{Headers: &headers{Request: proof}}})
	}
	return chain
}

func login(g *plan.Graph) namedMiddleware {
	return namedMiddleware{g.Performer(plan.LoginGate).Namespace, "sso", askGate(g, "/", identityHeaders)}
}

func askGate(g *plan.Graph, path string, answer []string) middleware {
	gate := g.Performer(plan.LoginGate)
	return middleware{ForwardAuth: &forwardAuth{
		Address:             "http://" + gate.Address(gate.Route.Port) + plan.Literal(path),
		TrustForwardHeader:  true,
		MaxResponseBodySize: 1 << 20,
		AuthResponseHeaders: answer,
	}}
}
