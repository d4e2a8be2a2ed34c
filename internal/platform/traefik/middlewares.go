package traefik

import (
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
	RateLimit *rateLimit `json:"rateLimit,omitempty" yaml:"rateLimit,omitempty"`
	Headers   *headers   `json:"headers,omitempty" yaml:"headers,omitempty"`
	Redirect  *redirect  `json:"redirectRegex,omitempty" yaml:"redirectRegex,omitempty"`
	AllowList *allowList `json:"ipAllowList,omitempty" yaml:"ipAllowList,omitempty"`
	Chain     *sequence  `json:"chain,omitempty" yaml:"chain,omitempty"`
	Plugin    *plugin    `json:"plugin,omitempty" yaml:"plugin,omitempty"`
}

type sequence struct {
	Middlewares []string `json:"middlewares" yaml:"middlewares"`
}

type rateLimit struct {
	Average int `json:"average" yaml:"average"`
	Burst   int `json:"burst" yaml:"burst"`
}

type allowList struct {
	Sources []plan.Text `json:"sourceRange" yaml:"sourceRange"`
}

type headers struct {
	// Request sets headers. An empty value removes one.
	Request map[plan.Text]string `json:"customRequestHeaders" yaml:"customRequestHeaders"`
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
		"entry":              step{Step: "entry"}.middleware(),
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
func guards(c *plan.Component, login namedMiddleware) []namedMiddleware {
	var chain []namedMiddleware
	own := func(name string, m middleware) { chain = append(chain, namedMiddleware{c.Namespace, name, m}) }
	if c.Route.Login == plan.ProxyLogin {
		if len(c.Route.Groups) > 0 {
			own("groups", step{Step: "groups", Groups: strings.Join(c.Route.Groups, ",")}.middleware())
		}
		chain = append(chain, login)
	}
	if c.Role == plan.LoginGate {
		own("login-host", step{Step: "login-host"}.middleware())
	}
	if c.Route.Personal != nil {
		own("personal", personalStep(c.Route.Personal).middleware())
	}
	if c.Route.Script != "" {
		own("script", step{Step: "script", Script: plan.Literal(c.Route.Script)}.middleware())
	}
	if c.Route.Proof != "" {
		proof := map[plan.Text]string{plan.As(c.Name, c.Route.Proof): "yes"}
		own("proof", middleware{Headers: &headers{Request: proof}})
	}
	return chain
}
