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

func TestAWiderAuthorityIsStillTrustedForWhatItCovered(t *testing.T) {
	narrow := newAuthority(t, time.Now())
	wide, err := narrow.Widen([]string{"example.org"})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		trusted  Pair
		host     string
		accepted bool
	}{
		"the old root, and an old name": {narrow, "home.croft.localhost", true},
		"the old root, and the new one": {narrow, "example.org", false},
		"the new root, and an old name": {wide, "home.croft.localhost", true},
		"the new root, and the new one": {wide, "example.org", true},
		"the new root, and any other":   {wide, "example.net", false},
	} {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(c.trusted.Certificate)
		served, err := issue(t, wide, c.host, time.Now()).parse()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := served.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: c.host}); (err == nil) != c.accepted {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
