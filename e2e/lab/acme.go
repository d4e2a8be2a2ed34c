//go:build full

package lab

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
)

// An ACME is a private ACME server, Pebble, with the name server at which it checks challenges, BIND.
type ACME struct {
	Directory string
	// Roots holds the root of the certificates that it issues, and ServerRoots that of its own HTTPS. No image has
	// either.
	Roots, ServerRoots string
	// Nameserver takes updates of TXT records that are signed with the TSIG key Key, named KeyName.
	Nameserver, KeyName, Key string
}

// StartACME starts the lab's one ACME server, for some domains, whose names but git lead to the public address. It
// runs beside the forge, or for a home on the outsider, until Close.
func (l *Lab) StartACME(ctx context.Context, domains ...string) (*ACME, error) {
	host, address := l.Workstation, forgeAddress
	if l.isHome {
		host, address = l.Outsider, outsiderAddress
	}
	dir, err := l.TempDir()
	if err != nil {
		return nil, err
	}
	ca, err := newAuthority(filepath.Join(dir, "authority"), "the ACME server's HTTPS")
	if err != nil {
		return nil, err
	}
	certificate, certificateErr := ca.server(address)
	serverRoots, rootsErr := os.ReadFile(ca.file())
	acme := &ACME{
		Directory: "https://" + address + ":14000/dir", ServerRoots: string(serverRoots),
		Nameserver: address + ":53", KeyName: "acme", Key: base64.StdEncoding.EncodeToString([]byte(rand.Text())),
	}
	settings := struct {
		*ACME
		Dir, Address, Public, Forge, Certificate string
		Domains                                  []string
	}{acme, dir, address, l.Gate.Public, forgeAddress, certificate, domains}
	zone, zoneErr := fill("config/zone", settings)
	for _, domain := range domains {
		zoneErr = errors.Join(zoneErr, os.WriteFile(filepath.Join(dir, domain), zone, 0o600))
	}
	named, namedErr := writeConfig(dir, "named.conf", settings)
	pebble, pebbleErr := writeConfig(dir, "pebble.json", settings)
	if err := errors.Join(certificateErr, rootsErr, zoneErr, namedErr, pebbleErr); err != nil {
		return nil, fmt.Errorf("configure the ACME server: %w", err)
	}

	// Pebble otherwise delays and refuses at random, to try its clients.
	host.env = append(host.env, "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0")
	err = errors.Join(
		host.daemon(l.programs["named"], "-g", "-4", "-n", "1", "-c", named),
		host.daemon(l.programs["pebble"], "-config", pebble, "-dnsserver", acme.Nameserver))
	if err != nil {
		return nil, err
	}
	err = Await(ctx, patience, func(ctx context.Context) error {
		conn, err := host.DialContext(ctx, "tcp", acme.Nameserver)
		if err != nil {
			return err
		}
		acme.Roots, err = host.pebbleRoot(ctx, address, serverRoots)
		return errors.Join(err, conn.Close())
	})
	if err != nil {
		return nil, fmt.Errorf("start the ACME server: %w%s", err, l.daemonLogs())
	}
	return acme, nil
}

// pebbleRoot fetches the root that Pebble makes at each start.
func (h *Host) pebbleRoot(ctx context.Context, address string, serverRoots []byte) (string, error) {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(serverRoots)
	client := http.Client{Transport: &http.Transport{
		DialContext: h.DialContext, TLSClientConfig: &tls.Config{RootCAs: pool}, DisableKeepAlives: true,
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+":15000/roots/0", nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	root, err := io.ReadAll(response.Body)
	return string(root), err
}
