package infisical

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/secrets/infisical/infisicaltest"
)

const loginRequest = "POST /api/v1/auth/universal-auth/login"

func optionsFor(server *infisicaltest.Server) Options {
	return Options{
		Address: server.URL + "/", Project: infisicaltest.Project, Environment: infisicaltest.Environment,
		ClientID: infisicaltest.ClientID, ClientSecret: infisicaltest.ClientSecret, Progress: io.Discard,
	}
}

func connected(t *testing.T) (*Client, *infisicaltest.Server) {
	t.Helper()
	server := infisicaltest.New(t)
	client, err := Connect(t.Context(), optionsFor(server))
	if err != nil {
		t.Fatal(err)
	}
	server.Requests()
	return client, server
}

func errorSays(t *testing.T, err error, wanted ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", wanted)
	}
	for _, want := range wanted {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q is missing from: %v", want, err)
		}
	}
}

// answering makes the server give every request the same answer.
func answering(server *infisicaltest.Server, status int, body string) {
	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
		return true
	})
}

func TestWrongCredentialsAreSentOnce(t *testing.T) {
	server := infisicaltest.New(t)
	wrong := optionsFor(server)
	wrong.ClientSecret = "mistyped"
	for tries := 1; tries <= 3; tries++ {
		_, err := Connect(t.Context(), wrong)
		errorSays(t, err, "401", "Invalid credentials")
		if !errors.Is(err, ErrCredentials) || server.FailedLogins() != tries {
			t.Fatalf("%d failed logins after %d tries: %v", server.FailedLogins(), tries, err)
		}
	}
	_, err := Connect(t.Context(), optionsFor(server))
	errorSays(t, err, "temporarily locked")
}

func TestCredentialsThatStopWorkingAreSentOnce(t *testing.T) {
	client, server := connected(t)
	client.options.ClientSecret = "revoked"
	server.RevokeTokens()
	for range 3 {
		_, err := client.read(t.Context(), "/")
		errorSays(t, err, "Invalid credentials")
	}
	if failures := server.FailedLogins(); failures != 1 {
		t.Errorf("%d failed logins", failures)
	}
}

func TestATokenThatRunsOutIsReplaced(t *testing.T) {
	client, server := connected(t)
	server.Set("/a/KEY", "value")
	for _, end := range []func(){server.ExpireTokens, server.RevokeTokens, server.ExpireTokens} {
		end()
		if values, err := client.read(t.Context(), "/a"); err != nil || values["KEY"] != "value" {
			t.Fatal(values, err)
		}
	}

	// A server that takes no token at all gets one more login, and no loop.
	server.Requests()
	server.Intercept(func(http.ResponseWriter, *http.Request) bool { server.ExpireTokens(); return false })
	_, err := client.read(t.Context(), "/a")
	errorSays(t, err, "token has expired")
	want := []string{"GET /api/v4/secrets", loginRequest, "GET /api/v4/secrets"}
	if got := server.Requests(); !slices.Equal(got, want) {
		t.Errorf("requests: %q", got)
	}
}

func TestAWrongSettingIsNamed(t *testing.T) {
	server := infisicaltest.New(t)
	for want, change := range map[string]func(*Options){
		"secrets.project in croft.yaml":                          func(o *Options) { o.Project = "hone" },
		"secrets.environment in croft.yaml is one of: dev, prod": func(o *Options) { o.Environment = "production" },
		"secrets.address in croft.yaml":                          func(o *Options) { o.Address += "api" },
	} {
		options := optionsFor(server)
		change(&options)
		_, err := Connect(t.Context(), options)
		errorSays(t, err, want)
	}
	for _, body := range []string{"<html>Sign in</html>", "{}"} {
		answering(server, http.StatusOK, body)
		_, err := Connect(t.Context(), optionsFor(server))
		errorSays(t, err, "not from Infisical's API")
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the credentials went elsewhere")
	}))
	defer elsewhere.Close()
	server := infisicaltest.New(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusPermanentRedirect)
		return true
	})
	_, err := Connect(t.Context(), optionsFor(server))
	errorSays(t, err, "308", "does not follow it to "+elsewhere.URL+";")
}

func TestOnlyPlainHTTPToAnotherMachineIsExposed(t *testing.T) {
	for address, want := range map[string]bool{
		"https://eu.infisical.com": false, "http://localhost:8080": false,
		"http://127.0.0.1:80": false, "http://[::1]:80": false,
		"http://infisical.example.com": true, "http://100.64.0.5:8080": true, "http://127.0.0.1.example.com": true,
	} {
		if exposed(address) != want {
			t.Errorf("exposed(%s) is not %t", address, want)
		}
	}
}

func TestRefusalsAreReadableAndHoldNoSecret(t *testing.T) {
	client, server := connected(t)
	const value = "the-value-being-filed"
	add := func(key string) error {
		_, err := client.create(t.Context(), "/", record{Key: key, Value: value})
		return err
	}
	errorSays(t, add("A:B"), "add to /: Infisical answered 422",
		"secrets.0.secretKey: Secret name cannot contain colon", "(request req-test)")

	const withheld = ": its message is withheld, since it may quote a secret"
	for body, want := range map[string]string{
		`{"reqId":"r1","message":"Something went wrong"}`:  ": Something went wrong (request r1)",
		`{"message":"two\nlines\u001b[2J"}`:                ": two lines [2J",
		`{"message":"` + strings.Repeat("é", 999) + `"}`:   ": " + strings.Repeat("é", maxMessage),
		`{"message":{"nested":true}}`:                      "",
		`<html>` + value + `</html>`:                       "",
		`{"message":"bad: ` + value + `"}`:                 withheld,
		`{"message":[{"message":"got ` + value + `"}]}`:    withheld,
		`{"message":"Bearer ` + client.token + `"}`:        withheld,
		`{"message":"` + infisicaltest.ClientSecret + `"}`: withheld,
	} {
		answering(server, http.StatusBadGateway, body)
		if err := add("KEY"); err == nil || err.Error() != "add to /: Infisical answered 502 Bad Gateway"+want {
			t.Errorf("%s gives: %v", body, err)
		}
	}
}

func TestTheRateLimitIsWaitedOut(t *testing.T) {
	for _, test := range []struct {
		allowance  int
		retryAfter string
		waits      []time.Duration
		err        string
	}{
		{allowance: 1, retryAfter: "17", waits: []time.Duration{17 * time.Second}},
		{allowance: 1, retryAfter: "Mon, 01 Jan 2001 00:00:00 GMT", waits: []time.Duration{0}},
		{allowance: 1, retryAfter: "", waits: []time.Duration{time.Minute}},
		{allowance: 1, retryAfter: "-1", waits: []time.Duration{time.Minute}},
		{allowance: 1, retryAfter: "3600", err: "try again in 1h"},
		{allowance: 1, retryAfter: "Fri, 01 Jan 2100 00:00:00 GMT", err: "try again in"},
		{allowance: 0, retryAfter: "2", waits: slices.Repeat([]time.Duration{2 * time.Second}, maxWaits), err: "429"},
	} {
		client, server := connected(t)
		var progress strings.Builder
		var waits []time.Duration
		client.options.Progress = &progress
		client.pause = func(_ context.Context, d time.Duration) error { waits = append(waits, d); return nil }
		server.Limit(test.allowance, test.retryAfter)
		err := client.makeFolder(t.Context(), "/a")
		if err == nil {
			_, err = client.create(t.Context(), "/a", record{Key: "KEY", Value: "value"})
		}
		if test.err != "" {
			errorSays(t, err, test.err)
		} else if err != nil || server.Values()["/a/KEY"] != "value" {
			t.Errorf("%+v: not filed: %v", test, err)
		}
		if !slices.Equal(waits, test.waits) || strings.Count(progress.String(), "rate limit") != len(waits) {
			t.Errorf("%+v: waited %v, and said %q", test, waits, &progress)
		}
	}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestAWaitCanBeInterrupted(t *testing.T) {
	client, server := connected(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client.options.Progress = writerFunc(cancel)
	server.Limit(0, "120")
	if _, err := client.read(ctx, "/"); !errors.Is(err, context.Canceled) || len(server.Requests()) != 1 {
		t.Error(err)
	}
}

func TestOnlyAnAnswerCountsAsRefusingAnIdentity(t *testing.T) {
	server := infisicaltest.New(t)
	refuses := func(address, secret string) bool {
		return RejectsCredentials(t.Context(), Options{
			Address:      address,
			ClientID:     infisicaltest.ClientID,
			ClientSecret: secret,
			Progress:     io.Discard,
		})
	}
	wrongSecretRefused := refuses(server.URL, "a typo")
	otherRefused := refuses(server.URL, infisicaltest.ClientSecret) || refuses(server.URL+"/elsewhere", "a typo")
	if !wrongSecretRefused || otherRefused {
		t.Error("want a refusal of the wrong secret alone")
	}
}
