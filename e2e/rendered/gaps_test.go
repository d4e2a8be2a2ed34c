package rendered

import (
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/platform"
)

// checkGap wants a warning with some words, or for none, no warning about a subject.
func checkGap(t *testing.T, source, subject, want string) {
	t.Helper()
	s, err := specFrom(source)
	c, err := planOf(s, err)
	check(t, err)
	isOther := func(gap string) bool { return !strings.Contains(gap, subject) }
	got := strings.Join(slices.DeleteFunc(platform.Gaps(s, c.Plan.Graph), isOther), "\n")
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("want %q, got %q, for:\n%s", want, got, source)
	}
}

func TestARenderWarnsOfWhatStandsInTheWayOfHTTP01(t *testing.T) {
	const (
		proxy       = "ingress: {http: true, trustedProxies: [198.51.100.0/24]}\n"
		tunnel      = "ingress: {http: true, private: 100.64.0.2, trustedProxies: 100.64.0.3}\n"
		direct      = "ingress: {http: true}\n"
		otherDomain = "apps:\n  a: {image: 'example.net/a:1', port: 80, expose: edge, login: none, host: example.org}\n"
	)
	private := edit(t, bare, ", public: 203.0.113.10", "")
	for source, want := range map[string]string{
		bare + direct + byHTTP:             "",
		bare + proxy + byHTTP:              "have the proxy pass on /.well-known/acme-challenge/",
		bare + proxy + byDNS:               "",
		bare + proxy + byDNS + otherDomain: "turn ingress.http off",
		private + direct + byHTTP:          "no node has a public address",
		private + tunnel + byHTTP:          "or else give certificates.dns",
	} {
		checkGap(t, source, "HTTP-01", want)
	}
}

func TestARenderWarnsOfANameThatOnlyTheLANResolves(t *testing.T) {
	for host, want := range map[string]string{
		"nas.local": "no mDNS; give the server's address", "NAS.Local": "no mDNS", "nas": "search domains",
		"nas.lan": "", "192.168.1.20": "", "[fd00::20]": "", "web.other.svc.cluster.local": "",
	} {
		url := "url: 'http://" + host + ":5000'"
		source := bare + "apps: {a: {upstream: {" + url + "}}}\nstatus: {endpoints: [{name: b, " + url + "}]}\n"
		checkGap(t, source, "apps.a.upstream.url", want)
		checkGap(t, source, "status.endpoints[0].url", want)
	}
	checkGap(t, bare+"status: {endpoints: [{name: b, url: 'https://((secret.HOST))/'}]}\n", "status.endpoints", "")
}
