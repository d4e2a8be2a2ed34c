package builtin

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/croft/croft/internal/fluxbuild"
)

// A form is what a string must look like.
type form struct {
	fits func(string) bool
	// wanted completes "must be".
	wanted string
}

// passing adapts one of apimachinery's checks, whose own messages quote regular expressions.
func passing(check func(string) []string) func(string) bool {
	return func(text string) bool { return len(check(text)) == 0 }
}

const (
	inner     = ", with a letter or a digit at each end"
	qualified = "at most 63 letters, digits, hyphens, underscores and dots, after an optional domain and a slash"
)

var (
	dnsLabel = form{passing(validation.IsDNS1123Label), "at most 63 lower-case letters, digits and hyphens" + inner}
	dnsName  = form{
		passing(validation.IsDNS1123Subdomain),
		"lower-case letters, digits, hyphens and dots, at most 253 of them" + inner,
	}
	labelValue = form{
		passing(content.IsLabelValue), "at most 63 letters, digits, hyphens, underscores and dots" + inner,
	}
	labelKey    = form{passing(content.IsLabelKey), qualified}
	anyCaseKey  = form{func(text string) bool { return labelKey.fits(strings.ToLower(text)) }, qualified}
	dataKey     = form{passing(validation.IsConfigMapKey), "at most 253 letters, digits, hyphens, underscores and dots"}
	pathSegment = form{passing(content.IsPathSegmentName), "a name without / or %"}
	headerName  = form{passing(validation.IsHTTPHeaderName), "letters, digits and hyphens"}
	envName     = form{passing(validation.IsRelaxedEnvVarName), "printable ASCII without ="}
	portName    = form{
		passing(validation.IsValidPortName),
		"at most 15 lower-case letters, digits and single hyphens, with a letter among them",
	}

	hostName = form{
		func(text string) bool { return dnsName.fits(strings.TrimPrefix(text, "*.")) }, "a host name in lower case",
	}
	dottedHostName = form{
		func(text string) bool { return dnsName.fits(strings.TrimSuffix(text, ".")) }, "a host name in lower case",
	}
	ipAddress = form{
		func(text string) bool { return len(validation.IsValidIPForLegacyField(nil, text, false, nil)) == 0 },
		"an IP address",
	}
	ipRange = form{
		func(text string) bool {
			return len(validation.IsValidCIDRForLegacyField(nil, strings.TrimSpace(text), false, nil)) == 0
		},
		"a range of addresses such as 10.0.0.0/8",
	}

	absolutePath = form{func(text string) bool { return strings.HasPrefix(text, "/") }, "a path that starts with /"}
	forwardPath  = form{
		func(text string) bool { return !slices.Contains(strings.Split(text, "/"), "..") }, "a path without ..",
	}
	innerPath = form{
		func(text string) bool { return !absolutePath.fits(text) && forwardPath.fits(text) },
		"a relative path without ..",
	}
)

func (c *checker) text(v fluxbuild.Value, f form) {
	if text := textOf(v); text != "" && !f.fits(text) {
		c.wrong(v, "must be %s", f.wanted)
	}
}

func (c *checker) needText(v fluxbuild.Value, f form) {
	c.need(v)
	c.text(v, f)
}

func (c *checker) texts(list fluxbuild.Value, f form) {
	for _, item := range list.Items() {
		c.needText(item, f)
	}
}

func (c *checker) keys(v fluxbuild.Value, f form) {
	for _, key := range v.Keys() {
		if fluxbuild.Known(key) && !f.fits(key) {
			c.refuse(v.Get(key), "Correct the key.", "is no valid key: it must be %s", f.wanted)
			c.found[len(c.found)-1].OfKey = true
		}
	}
}

const lastPort = 65535

// port checks a port's number or name.
func (c *checker) port(v fluxbuild.Value) {
	c.between(v, 1, lastPort)
	if _, err := strconv.Atoi(textOf(v)); err == nil {
		c.refuse(v, "Remove the quotes.", "is a string, and so must be a port's name and not its number")
	} else {
		c.text(v, portName)
	}
}

// share checks a number of pods or a percentage of them, which may be capped at all of them.
func (c *checker) share(v fluxbuild.Value, capped bool) {
	c.atLeast(v, 0)
	c.notBlank(v)
	text := textOf(v)
	if text == "" {
		return
	}
	if len(validation.IsValidPercent(text)) > 0 {
		c.wrong(v, "must be a number without quotes, or a percentage such as 25%%")
	} else if n, _ := strconv.Atoi(strings.TrimSuffix(text, "%")); capped && n > 100 {
		c.wrong(v, "must be at most 100%%")
	}
}

func isNoShare(v fluxbuild.Value) bool { return isZero(v) || v.Text() == "0%" }
