package imagelock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/croft/croft/internal/plan"
)

// A Login is what croft.yaml gives for a registry. The zero value is for a registry that it does not name.
type Login struct {
	// User and Password are empty if a secret that one of them needs is not set.
	User, Password string
	// Command sets that secret, or else the password.
	Command string
}

// LoginFor returns the login for an image, given the secrets' values and how to spell the command that sets one.
func LoginFor(site plan.Site, image string, values map[string]string, setCommand func(secret string) string) Login {
	registry, found := site.RegistryOf(image)
	if !found {
		return Login{}
	}
	var missing, last string
	expand := func(text plan.Text) (value string) {
		segments, _ := text.Segments() // croft.yaml has been checked
		for _, segment := range segments {
			value += segment.Literal
			if _, secret := segment.Reference.Cut(); secret != "" {
				last = string(secret)
				if value += values[last]; values[last] == "" {
					missing = cmp.Or(missing, last)
				}
			}
		}
		return value
	}
	user, password := expand(registry.User), expand(registry.Password)
	if missing != "" {
		return Login{Command: setCommand(missing)}
	}
	return Login{User: user, Password: password, Command: setCommand(last)}
}

// IsSet reports whether the login can be used.
func (l Login) IsSet() bool { return l.Password != "" }

// Authenticator returns the login if it is set, and otherwise the user's own for the repository, which may be none.
func (l Login) Authenticator(ctx context.Context, repository name.Repository) (authn.Authenticator, error) {
	if l.IsSet() {
		return &authn.Basic{Username: l.User, Password: l.Password}, nil
	}
	own, err := authn.Resolve(ctx, OwnLogins, repository)
	if err != nil {
		return nil, fmt.Errorf("look up your login for %s: %w", repository.RegistryStr(), err)
	}
	return own, nil
}

// ExplainRefusal returns the cause and the way out if err is a registry's refusal to let the caller in, and croft.yaml
// has a login for that registry. Otherwise it returns nil. It quotes nothing of the answer, which could hold the login.
func (l Login) ExplainRefusal(err error, repository name.Repository) error {
	refusal, answered := errors.AsType[*transport.Error](err)
	refused := answered && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden)
	switch {
	case !refused || l.Command == "":
		return nil
	case l.IsSet():
		return fmt.Errorf("%s refused the login in registries for %s; check the name and the user, or run: %s",
			repository.RegistryStr(), repository.RepositoryStr(), l.Command)
	}
	return fmt.Errorf("%s refused to send %s, and its login in registries lacks a secret; run: %s",
		repository.RegistryStr(), repository.RepositoryStr(), l.Command)
}

// EncryptedOnly refuses plain HTTP beyond this machine. The library would fall back on it for any private address.
type EncryptedOnly struct {
	http.RoundTripper
}

// RoundTrip sends a request over HTTPS, or to loopback.
func (t EncryptedOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !IsLoopback(request.URL.Host) {
		return nil, errors.New("only a registry on loopback may speak plain HTTP")
	}
	return t.RoundTripper.RoundTrip(request)
}

// IsLoopback takes a host, with or without a port.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, _ := netip.ParseAddr(host) // a name is no loopback address
	return host == "localhost" || ip.IsLoopback()
}
