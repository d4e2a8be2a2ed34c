package imagelock

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/croft/croft/internal/plan"
)

func TestALoginIsUsedOnlyForItsRegistryAndOnlyIfItIsWhole(t *testing.T) {
	site := plan.Site{Registries: []plan.Registry{
		{Host: "docker.io", User: "robin", Password: "((secret.HUB))"},
		{Host: "example.com", User: "((secret.USER))", Password: "((secret.TOKEN))"},
	}}
	values := map[string]string{"HUB": "for the hub", "TOKEN": "a token"}
	for image, want := range map[string]Login{
		"valkey/valkey:9":        {User: "robin", Password: "for the hub", Command: "set HUB"},
		"example.com/app:1":      {Command: "set USER"},
		"example.com:5000/app:1": {},
		"example.com.test/app:1": {},
	} {
		equal(t, want, LoginFor(site, image, values, func(secret string) string { return "set " + secret }))
	}
}

type recordingTransport struct{ sent bool }

func (r *recordingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	r.sent = true
	return nil, errors.New("there is no network")
}

func TestOnlyLoopbackMaySpeakPlainHTTP(t *testing.T) {
	for url, allowed := range map[string]bool{
		"http://127.0.0.2:5000": true, "http://localhost": true, "http://[::1]:5000": true, "https://10.0.0.1": true,
		"http://10.0.0.1:5000": false, "http://nas.local": false, "http://127.0.0.1.example.com": false,
	} {
		var network recordingTransport
		request := httptest.NewRequest(http.MethodGet, url, nil)
		_, _ = EncryptedOnly{&network}.RoundTrip(request) //nolint:bodyclose // there is never a response
		if network.sent != allowed {
			t.Errorf("%s: sent is %t", url, network.sent)
		}
	}
}
