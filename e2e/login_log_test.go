package e2e

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestTheLoginLogsNoCredentialAndNoFalseWarning(t *testing.T) {
	p := shared(t)
	v, login := p.SignedIn("guest"), p.URL("oauth2-proxy")
	v.Expect(http.StatusForbidden, login+"/oauth2/callback?code=the-code&state=0123456789abcdef:/")
	v.Get(login + "/oauth2/start?rd=" + url.QueryEscape("https://foreign.example/?token=the-token"))
	var logs string
	eventually(t, "both are logged", func() error {
		logs = p.Croft("logs", "oauth2-proxy", "-n", "100000")
		_, after, _ := strings.Cut(logs, "A sign-in came back twice")
		if !strings.Contains(after, "Refused to send a browser") {
			return errors.New(logs)
		}
		return nil
	})
	unwanted := []string{"the-code", "the-token", "did not match any", "discard"}
	address, err := url.Parse(login)
	must(t, err)
	for _, cookie := range v.Jar.Cookies(address) {
		unwanted = append(unwanted, cookie.Value)
	}
	for _, text := range unwanted {
		if strings.Contains(logs, text) {
			t.Errorf("the log holds %q", text)
		}
	}
	contains(t, logs, "OAuthProxy configured")
}
