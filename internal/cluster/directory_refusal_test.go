package cluster

import (
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/croft/croft/internal/cluster/pocketid"
	"github.com/croft/croft/internal/cluster/pocketid/fake"
)

func TestBootstrapStopsForADisabledStaticUserAndWaitsForADatabase(t *testing.T) {
	const key = "0123456789abcdef"
	p, _ := withProvider(t)
	syncAfter := func(upset func(*fake.Server)) error {
		provider := fake.New("https://auth.example.com", key)
		upset(provider)
		server := httptest.NewServer(provider)
		defer server.Close()
		return p.syncDirectory(t.Context(), pocketid.API{URL: server.URL, Key: key, HTTP: server.Client()}, nil)
	}

	err := syncAfter(func(provider *fake.Server) { provider.StaticUser().Disabled = true })
	if _, stops := errors.AsType[*NotReadyError](err); !stops || !strings.Contains(err.Error(), "delete that user") {
		t.Errorf("a disabled static user gives %#v", err)
	}
	err = syncAfter(func(provider *fake.Server) { provider.DatabaseDown = true })
	if _, stops := errors.AsType[*NotReadyError](err); stops || err == nil {
		t.Errorf("a database that is down gives %#v", err)
	}
}
