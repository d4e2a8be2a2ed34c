package supervisor

import (
	"cmp"
	"context"
	"crypto/tls"
	"net/http"
)

// A Page is something to ask a server for. Besides http and https, its URL may have the scheme h2c.
type Page struct {
	URL string
	// Verify demands a trusted certificate. No authority vouches for a program's own port on loopback.
	Verify bool
}

// PageAt returns the page at a path of an address. An empty scheme is http.
func PageAt(scheme, address, path string) Page {
	return Page{URL: cmp.Or(scheme, "http") + "://" + address + path}
}

// Status asks for the page as a probe does, and returns the answer's status code.
func (p Page) Status(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL, nil)
	if err != nil {
		return 0, err
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: !p.Verify},
		Protocols:         new(http.Protocols),
	}
	defer transport.CloseIdleConnections()
	if request.URL.Scheme == "h2c" {
		request.URL.Scheme = "http"
		transport.Protocols.SetUnencryptedHTTP2(true)
	} else {
		transport.Protocols.SetHTTP1(true)
		transport.Protocols.SetHTTP2(true)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}
