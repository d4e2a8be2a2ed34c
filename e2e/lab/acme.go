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

// StartACME starts the lab's one ACME server beside the forge, for a domain. It runs until Close.
func (l *Lab) StartACME(ctx context.Context, domain string) (*ACME, error) {
	dir, err := l.TempDir()
	if err != nil {
		return nil, err
	}
	ca, err := newAuthority(filepath.Join(dir, "authority"), "the ACME server's HTTPS")
	if err != nil {
		return nil, err
	}
	certificate, certificateErr := ca.server(forgeAddress)
	serverRoots, rootsErr := os.ReadFile(ca.file())
	acme := &ACME{
		Directory: "https://" + forgeAddress + ":14000/dir", ServerRoots: string(serverRoots),
		Nameserver: forgeAddress + ":53", KeyName: "acme", Key: base64.StdEncoding.EncodeToString([]byte(rand.Text())),
	}
	settings := struct {
		*ACME
		Dir, Address, Domain, Certificate string
	}{acme, dir, forgeAddress, domain, certificate}
	_, zoneErr := writeConfig(dir, "zone", settings)
	named, namedErr := writeConfig(dir, "named.conf", settings)
	pebble, pebbleErr := writeConfig(dir, "pebble.json", settings)
	if err := errors.Join(certificateErr, rootsErr, zoneErr, namedErr, pebbleErr); err != nil {
		return nil, fmt.Errorf("configure the ACME server: %w", err)
	}

	// Pebble otherwise delays and refuses at random, to try its clients.
	l.Workstation.env = append(l.Workstation.env, "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0")
	err = errors.Join(
		l.Workstation.daemon(l.programs["named"], "-g", "-4", "-n", "1", "-c", named),
		l.Workstation.daemon(l.programs["pebble"], "-config", pebble, "-dnsserver", acme.Nameserver))
	if err != nil {
		return nil, err
	}
	err = Await(ctx, patience, func(ctx context.Context) error {
		conn, err := l.Workstation.DialContext(ctx, "tcp", acme.Nameserver)
		if err != nil {
			return err
		}
		acme.Roots, err = l.pebbleRoot(ctx, serverRoots)
		return errors.Join(err, conn.Close())
	})
	if err != nil {
		return nil, fmt.Errorf("start the ACME server: %w%s", err, l.daemonLogs())
	}
	return acme, nil
}

// pebbleRoot fetches the root that Pebble makes at each start.
func (l *Lab) pebbleRoot(ctx context.Context, serverRoots []byte) (string, error) {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(serverRoots)
	client := http.Client{Transport: &http.Transport{
		DialContext: l.Workstation.DialContext, TLSClientConfig: &tls.Config{RootCAs: pool}, DisableKeepAlives: true,
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+forgeAddress+":15000/roots/0", nil)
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
