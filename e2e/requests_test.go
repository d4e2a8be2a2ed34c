package e2e

import (
	"net/http"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/testbed"
)

func TestASemicolonInAQueryStaysInItsValue(t *testing.T) {
	p := shared(t)
	const query = "/q?ids=a;1,b;2"
	for _, reply := range []testbed.Reply{
		p.Visitor().Get(p.URL("site") + query),
		p.SignIn(p.Visitor(), "guest", p.URL("echo-app")+query),
	} {
		must(t, differs("/q?ids=a%3B1,b%3B2", testbed.Decode[report.Report](t, reply).URI))
	}
}

func TestAnOpenPathTakesANameWithDotsButNoDotSegment(t *testing.T) {
	p := shared(t)
	v, open := p.Visitor(), p.URL("echo-app")+"/api/"
	for _, path := range []string{
		"Wait.../a.txt", "Wait...", "etc../a", "Wait%20.../a", "What%3F.../a", "Q%26A.../a", "caf%C3%A9.../a",
		"Wait%2e%2e%2e/a", "...and%20then/a", ".hidden/a", "100%25.../a", "Wait%E2%80%A6/a",
	} {
		v.Expect(http.StatusOK, open+path)
	}
	for _, before := range []string{
		"", "Wait...%2f", "a%2F", "a%5c", "a;", "a%252f", "a%25252F", "a%c0%af", "a%ef%bc%8f",
	} {
		for _, dots := range []string{
			"..", "%2e%2E", ".%2e", "%252e%252e", ".%25252E", "%25%32%65.", "%25u002e.", "%c0%ae%c0%ae", "...",
			"%ef%bc%8e%ef%bc%8e", "%e2%80%a5", "..%20", "%20..", ".%09.", "..%00",
		} {
			for _, after := range []string{"%2fadmin", "%5Cadmin", ";x/admin", "%252fadmin"} {
				v.Expect(http.StatusFound, open+before+dots+after)
			}
		}
	}
	for _, path := range []string{"Wait.../../../admin", "a%2f..", "a%2f../admin", "%252e%252e/admin", "..%20/admin"} {
		v.Expect(http.StatusFound, open+path)
	}
}
