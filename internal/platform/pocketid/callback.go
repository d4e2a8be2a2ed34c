package pocketid

import (
	"net/url"
	"regexp"
	"strings"

	urlpattern "github.com/dunglas/go-urlpattern"
)

// colonWithoutPort is a colon in a URL's authority that Pocket ID takes for plain text.
var colonWithoutPort = regexp.MustCompile(`:\D|:$`)

// callbackFault says why Pocket ID would refuse a callback and what to do, or returns "".
func callbackFault(callback string) string {
	if strings.HasPrefix(callback, "/") {
		callback = "https://app.example.com" + callback
	}
	parsed, err := url.Parse(callback)
	switch {
	case err != nil:
		return "it is not a valid URL; check its host and port, and write a percent sign as %25"
	case parsed.Scheme == "javascript" || parsed.Scheme == "data":
		return "the scheme " + parsed.Scheme + " is not allowed; use the one that the app has registered"
	}
	if _, err := urlpattern.New(asPattern(callback), "", nil); err == nil {
		return ""
	}
	if strings.Contains(callback, "+") {
		return `it reads a callback as a URL pattern, in which "+" is an operator; give the app a callback without one`
	}
	return `it reads a callback as a URL pattern, and this is not a valid one; check its host, its port and each "?"`
}

// asPattern escapes the colons that Pocket ID escapes, which would otherwise start the name of a wildcard.
func asPattern(callback string) string {
	escape := func(text string) string { return strings.ReplaceAll(text, ":", `\:`) }
	scheme, rest, hasAuthority := strings.Cut(callback, "://")
	if !hasAuthority {
		scheme, path, _ := strings.Cut(callback, "/")
		return scheme + "/" + escape(path)
	}
	authority, _, _ := strings.Cut(rest, "/")
	path := strings.TrimPrefix(rest, authority)
	return scheme + "://" + colonWithoutPort.ReplaceAllStringFunc(authority, escape) + escape(path)
}
