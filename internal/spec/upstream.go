package spec

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// normalizeServer spells the URL of a whole server with only its scheme, its host and perhaps its port.
func normalizeServer(text string) (string, error) {
	text, err := normalizePlainURL(text)
	if err != nil {
		return "", err
	}
	u, _ := url.Parse(text) // it has just been parsed
	namesMoreThanServer := strings.Trim(u.Path, "/") != "" || strings.ContainsAny(text, "?#")
	if namesMoreThanServer || u.User != nil {
		return "", errors.New("must have only a scheme, a host and a port, since requests are passed on as they come")
	}
	host, err := normalizeServerHost(u.Hostname())
	if err != nil {
		return "", err
	}
	if u.Port() == "" {
		return u.Scheme + "://" + strings.TrimSuffix(net.JoinHostPort(host, ""), ":"), nil
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil || port == 0 {
		return "", errors.New("its port must be from 1 to 65535")
	}
	return u.Scheme + "://" + net.JoinHostPort(host, strconv.FormatUint(port, 10)), nil
}

func normalizeServerHost(text string) (string, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return normalizeDomain(text)
	}
	address = address.Unmap()
	if address.IsUnspecified() || address.IsMulticast() || address.Zone() != "" {
		return "", errors.New("must have the address of one server, with no zone")
	}
	return address.String(), nil
}

func (v *validator) upstream(at Path, app App) {
	if app.Upstream == nil {
		return
	}
	if strings.HasPrefix(app.Upstream.URL, "http://") {
		v.refuse(at.with("upstream"), []string{"verify"}, "has no effect, since an http:// address has no certificate")
	}
	v.refuse(at.with("health"), []string{"start"}, "has no effect, since croft does not start an upstream")
	if app.Expose == plan.Unexposed {
		v.fail(at.with("expose"), "leaves an upstream nothing but its probe; to probe a server, use status.endpoints")
	}
}
