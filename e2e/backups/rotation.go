package backups

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

func (s suite) rotation() {
	s.croft(2, "secrets rotate backup/password", "every snapshot is encrypted with it")
	replace := s.Croft(s.t.Context(), "secrets", "set", "backup/password")
	replace.Stdin = strings.NewReader(strings.Repeat("x", 32))
	if out, err := replace.CombinedOutput(); err == nil || !strings.Contains(string(out), "--yes") {
		s.t.Fatalf("the password of the backups was replaced unasked: %v\n%s", err, out)
	}
	s.croft(2, "secrets rotate random/"+app+"/KEY", "can no longer be read", "--yes")
	old := s.report(s.client).Env
	if s.asksToSignIn(s.client) || !s.provesClient(old) {
		s.t.Fatal("the old values fail already")
	}

	rotated := []string{"database/" + app, "oidc/" + app, "random/oauth2-proxy/COOKIE", "random/" + app + "/KEY --yes"}
	for _, name := range rotated {
		s.croft(0, "secrets rotate "+name, "has a new value")
	}
	s.Deploy(s.t)
	var now map[string]string
	s.eventually(func() error {
		now = s.report(s.client).Env
		for _, name := range []string{"DATABASE_URL", "CLIENT_SECRET", "KEY"} {
			if now[name] == old[name] {
				return fmt.Errorf("the app has its old %s", name)
			}
		}
		switch {
		case s.psql(now["DATABASE_URL"]).Run() != nil:
			return errors.New("the database refuses the new password")
		case s.provesClient(old) || !s.provesClient(now):
			return errors.New("the provider has the old secret")
		case !s.asksToSignIn(s.client):
			return errors.New("the old cookie is good")
		}
		return nil
	})
	s.SignIn(s.t, s.URL(s.t, app)+"/oidc/start")
	s.client, s.url = s.SignIn(s.t, s.URL(s.t, "glance")), now["DATABASE_URL"]

	// The snapshots are older than the new password.
	s.writeLater()
	s.croft(0, restore)
	s.restored()
	s.discard()
	out, err := s.psql(old["DATABASE_URL"]).CombinedOutput()
	if !strings.Contains(string(out), "password authentication failed") {
		s.t.Errorf("with the old password: %v\n%s", err, out)
	}
}

func (s suite) body(response *http.Response, err error) string {
	s.t.Helper()
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return string(text)
}

func (s suite) asksToSignIn(client *http.Client) bool {
	return strings.Contains(s.body(client.Get(s.URL(s.t, "glance"))), `name="password"`)
}

// provesClient is true if the provider gets as far as refusing a code.
func (s suite) provesClient(env map[string]string) bool {
	form := url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {"none"},
		"client_id":     {env["CLIENT_ID"]},
		"client_secret": {env["CLIENT_SECRET"]},
	}
	return strings.Contains(s.body(s.client.PostForm(env["ISSUER"]+"/token", form)), "invalid_grant")
}
