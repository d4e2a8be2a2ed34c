package plan

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// The characters that each layer of a URL leaves as they are, besides letters, digits and "-._~". A value keeps its
// colons, so that one secret can hold a user and a password.
const (
	URLValueKeeps = ":"
	URLTextKeeps  = ":/?#[]@!$&'()*+,;="
)

// EscapedTwice matches a percent escape that has been escaped again, and captures its digits.
var EscapedTwice = regexp.MustCompile(`%25([0-9A-Fa-f]{2})`)

// escapeURL percent-encodes value, except for the characters in keep and what is encoded already.
func escapeURL(value, keep string) string {
	value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	for _, char := range keep {
		value = strings.ReplaceAll(value, fmt.Sprintf("%%%02X", char), string(char))
	}
	return EscapedTwice.ReplaceAllString(value, "%${1}")
}

// resolveInURL resolves a reference, and has the secrets in it written with one of the layers of a URL.
func (g *Graph) resolveInURL(c *Component, r Reference, layer Quoting) ([]Part, error) {
	parts, err := g.resolve(c, r)
	for i := range parts {
		if parts[i].Kind == SecretValue {
			parts[i].Quoting = layer
		}
	}
	return parts, err
}
