package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestAProbeSendsItsSecretWholeAndShowsItNowhere(t *testing.T) {
	t.Parallel()
	const secret = `HUSH|a b/c?d#e@f:g&h+i%zz"$X\é`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/repeat":
			fmt.Fprint(w, r.Header.Get("X-Key"))
		case r.URL.Path == "/redirect":
			http.Redirect(w, r, "/hang-up?"+url.QueryEscape(r.Header.Get("X-Key")), http.StatusFound)
		case strings.HasPrefix(r.URL.Path, "/hang-up"):
			panic(http.ErrAbortHandler)
		case password == secret && r.URL.Query().Get("token") == secret, password == "HUSH|@":
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	p := newPlatform(t, "small")
	p.Edit("  interval: 1s\n", strings.ReplaceAll(`  interval: 1s
  endpoints:
    - {name: good, url: "http://bob:((secret.A))@HOST/?token=((secret.A))"}
    - {name: good encoded, url: "http://bob:((secret.ENCODED))@HOST/"}
    - {name: good whole, url: "((secret.URL))", conditions: ["[STATUS] == 200"]}
    - {name: password, url: "http://bob:((secret.A))@HOST/hang-up?token=((secret.A))"}
    - {name: path, url: "http://HOST/hang-up/((secret.A))"}
    - {name: typed, url: "http://HUSH:word@HOST/hang-up"}
    - {name: body, url: "http://HOST/repeat", headers: {X-Key: ((secret.A))}, conditions: ["[BODY] == fine"]}
    - {name: redirect, url: "http://HOST/redirect", headers: {X-Key: ((secret.A))}}
    - {name: plain, url: "http://HOST/hang-up/plain"}
`, "HOST", host))
	p.SetSecret("A", secret)
	p.SetSecret("ENCODED", "HUSH%7C%40")
	p.SetSecret("URL", "http://bob:HUSH|%40@"+host+"/")
	p.Up()
	want := map[string]bool{
		"good": true, "good encoded": true, "good whole": true,
		"password": false, "path": false, "typed": false, "body": false, "redirect": false, "plain": false,
	}
	eventually(t, "each endpoint is probed", func() error {
		got := map[string]bool{}
		for key, results := range probes(p) {
			if name, own := strings.CutPrefix(key, "others/"); own && len(results) > 0 {
				got[name] = results[len(results)-1].Success
			}
		}
		return differs(want, got)
	})
	gatus := p.Direct("gatus", "http")
	for place, text := range map[string]string{
		"the API":       p.Visitor().Get(gatus + "/api/v1/endpoints/statuses").Body,
		"the metrics":   p.Visitor().Get(gatus + "/metrics").Body,
		"the home page": awaitPage(p, "network", ">redirect<", "/hang-up/plain"),
		"the logs":      p.Croft("logs", "-n", "100000"),
	} {
		if _, after, found := strings.Cut(text, "HUSH"); found {
			t.Errorf("a secret is in %s: HUSH%.80s", place, after)
		}
	}
}
