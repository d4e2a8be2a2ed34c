package authority

import (
	"crypto/x509"
	"errors"
	"testing"
	"time"
)

func issue(t *testing.T, ca Pair, name string, now time.Time) Pair {
	t.Helper()
	pair, err := ca.Issue(name, now)
	if err != nil {
		t.Fatal(err)
	}
	return pair
}

func newAuthority(t *testing.T, now time.Time) Pair {
	t.Helper()
	ca, err := New("croft.localhost", now)
	if err != nil {
		t.Fatal(err)
	}
	return ca
}

func TestItsKeyIsWorthlessForAnyOtherDomain(t *testing.T) {
	ca := newAuthority(t, time.Now())
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Certificate)
	verify := func(name, host string) error {
		parsed, err := issue(t, ca, name, time.Now()).parse()
		if err != nil {
			t.Fatal(err)
		}
		_, err = parsed.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		return err
	}
	if err := verify("*.in.croft.localhost", "home.in.croft.localhost"); err != nil {
		t.Error(err)
	}
	for _, name := range []string{"example.com", "localhost", "notcroft.localhost"} {
		invalid, ok := errors.AsType[x509.CertificateInvalidError](verify(name, name))
		if !ok || invalid.Reason != x509.CANotAuthorizedForThisName {
			t.Errorf("a certificate for %s gives %v", name, invalid)
		}
	}
}

func TestOnlyAFreshCertificateOfItsOwnIsKept(t *testing.T) {
	const name = "*.croft.localhost"
	now := time.Now()
	ca := newAuthority(t, now)
	server := issue(t, ca, name, now)
	if !ca.Issued(server, name, now.Add(300*day)) {
		t.Error("a good certificate is not kept")
	}
	for what, issued := range map[string]bool{
		"about to expire":      ca.Issued(server, name, now.Add(360*day)),
		"from the future":      ca.Issued(server, name, now.Add(-day)),
		"for another name":     ca.Issued(server, "*.in.croft.localhost", now),
		"of another authority": newAuthority(t, now).Issued(server, name, now),
		"with the wrong key":   ca.Issued(Pair{server.Certificate, ca.Key}, name, now),
		"that is missing":      ca.Issued(Pair{}, name, now),
	} {
		if issued {
			t.Errorf("a certificate %s is kept", what)
		}
	}
}
