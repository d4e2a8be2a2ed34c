package gatus

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// These match the text before or after a place in a URL.
var (
	withinAuthority  = regexp.MustCompile(`^[^/]*//[^/?#]*$`)
	beforeHost       = regexp.MustCompile(`^[^/?#]*@`)
	withinQueryValue = regexp.MustCompile(`\?(.*&)?[^&=]*=[^&]*$`)
)

var hasUser = regexp.MustCompile(`^[^/]*//[^/?#]*@`)

// ownProbe probes one of the user's endpoints. Every user can read its results, so they must not quote a credential.
func ownProbe(g *plan.Graph, own spec.Endpoint) endpoint {
	isSecret := func(text plan.Text) bool {
		parts, _ := g.Resolve(Name, text) // the plan reports a bad reference
		return slices.ContainsFunc(parts, func(part plan.Part) bool { return part.Kind == plan.SecretValue })
	}
	url, secretHost := escapeSecrets(own.URL, isSecret)
	probe := endpoint{
		Name: own.Name, Group: Others, URL: url, Headers: own.Headers,
		Interval: own.Interval, Conditions: own.Conditions,
		UI: endpointUI{HideURL: len(own.URL.References()) > 0, HideHostname: secretHost},
	}
	secretHeader := slices.ContainsFunc(slices.Collect(maps.Values(own.Headers)), isSecret)
	if isSecret(own.URL) || secretHeader || hasUser.MatchString(string(own.URL)) {
		// hide-url finds the URL only as it is written. An error may spell it otherwise, or quote a redirect's.
		probe.UI.HideErrors = true
		// A failed condition shows the value that it found, and a body may repeat the request.
		conditions := strings.Join(own.Conditions, " ")
		probe.UI.HideValues = strings.Contains(conditions, "[BODY]") || strings.Contains(conditions, "[IP]")
	}
	return probe
}

// escapeSecrets has each secret in a URL encoded for its place. Gatus stops at a URL that it cannot parse, and
// prints it. secretHost reports whether a secret may hold the host.
func escapeSecrets(url plan.Text, isSecret func(plan.Text) bool) (escaped plan.Text, secretHost bool) {
	segments, err := url.Segments()
	if err != nil {
		return url, false // the plan reports it
	}
	// The outline has the URL's own punctuation, and a stand-in for each reference.
	outline := make([]string, len(segments))
	for i, segment := range segments {
		switch {
		case segment.Reference == "":
			outline[i] = segment.Literal
		case i == 0:
			outline[i] = "http://x"
		default:
			outline[i] = "x"
		}
	}
	for i, segment := range segments {
		reference := string(segment.Reference)
		before, after := strings.Join(outline[:i], ""), strings.Join(outline[i+1:], "")
		inAuthority := withinAuthority.MatchString(before)
		inUserInfo := inAuthority && beforeHost.MatchString(after)
		switch {
		case reference == "":
			escaped += plan.Literal(segment.Literal)
		case !isSecret(plan.Ref(reference)):
			escaped += plan.Ref(reference)
		case inUserInfo || withinQueryValue.MatchString(before):
			escaped += plan.Ref("urlvalue", reference)
		default:
			escaped += plan.Ref("urltext", reference)
			secretHost = secretHost || i == 0 || inAuthority
		}
	}
	return escaped, secretHost
}
