package local

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/prose"
)

const (
	handshakeTimeout = 3 * time.Second
	// nearExpiry is well after any renewal is due: 30 days before the end for ACME, and 60 for the private CA.
	nearExpiry = 14 * 24 * time.Hour
	// The wait after a failed order doubles between these. Let's Encrypt allows a name five failures in an hour.
	firstOrderRetry, lastOrderRetry = 5 * time.Minute, time.Hour
)

// A shownCertificate is what came of a handshake for one of a server's names.
type shownCertificate struct {
	servedHost
	// Expires is set if the certificate is valid, and is when the first in its chain ends.
	Expires time.Time `json:",omitzero"`
	// Refusal says why it is not valid. With neither, there was no handshake.
	Refusal string `json:",omitempty"`
}

// certificates asks for each name's certificate as a client would, and trusts what the platform's programs do. It
// leaves out the names that depend on an ingress that is not ready.
func (d *daemon) certificates(ctx context.Context, _ struct{}) ([]shownCertificate, error) {
	d.mu.Lock()
	hosts, entrances := d.desired.Hosts, d.desired.Entrances
	d.mu.Unlock()
	processes := d.supervisor.Status()
	var shown []shownCertificate
	for _, host := range hosts {
		blocksHost := func(at entrance) bool {
			return at.Address == host.Address && processes[at.Ingress].State != health.Ready
		}
		if processes[host.Ingress].State == health.Ready && !slices.ContainsFunc(entrances, blocksHost) {
			shown = append(shown, shownCertificate{servedHost: host})
		}
	}
	if len(shown) == 0 {
		return nil, nil
	}
	bundle, err := os.ReadFile(d.state.trustBundle())
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	var handshakes sync.WaitGroup
	for i := range shown {
		handshakes.Go(func() { shown[i].shakeHands(ctx, roots) })
	}
	handshakes.Wait()
	return shown, nil
}

func (c *shownCertificate) shakeHands(ctx context.Context, roots *x509.CertPool) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err := dialEntrance(ctx, c.Address)
	if err != nil {
		return
	}
	client := tls.Client(conn, &tls.Config{ServerName: c.Name, RootCAs: roots})
	defer client.Close()
	err = client.HandshakeContext(ctx)
	if refusal, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		c.Refusal = describeRefusal(refusal.Err, c.FromACME)
	} else if err == nil {
		byEnd := func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }
		c.Expires = slices.MinFunc(client.ConnectionState().VerifiedChains[0], byEnd).NotAfter
	}
}

// notIssued is the refusal of the stand-in that an ingress shows until an order succeeds.
const notIssued = "the ACME server has not issued one yet"

func describeRefusal(err error, fromACME bool) string {
	_, isForOtherName := errors.AsType[x509.HostnameError](err)
	_, isUntrusted := errors.AsType[x509.UnknownAuthorityError](err)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case isForOtherName && fromACME:
		return notIssued
	case isUntrusted && fromACME:
		return "the ACME server's certificates are not publicly trusted; give its roots in certificates.roots"
	case isInvalid && invalid.Reason == x509.Expired:
		return fmt.Sprintf("it is valid only from %s to %s; check this machine's clock",
			invalid.Cert.NotBefore.Format(time.DateOnly), invalid.Cert.NotAfter.Format(time.DateOnly))
	}
	return err.Error()
}

// repeatOrders has the ingresses order again what ACME has not issued: after each apply, and then ever more rarely.
func (d *daemon) repeatOrders() {
	for wait := firstOrderRetry; ; {
		select {
		case <-d.life.Done():
			return
		case <-d.applied:
			wait = firstOrderRetry
		case <-time.After(wait):
			wait = min(2*wait, lastOrderRetry)
		}
		shown, _ := d.certificates(d.life, struct{}{}) // croft status reports a failure
		lacking := map[string]bool{}
		for _, c := range shown {
			lacking[c.Ingress] = lacking[c.Ingress] || c.Refusal == notIssued
		}
		d.touchLiveFiles(lacking)
	}
}

// touchLiveFiles has some processes read their settings again, upon which an ingress orders what it lacks.
func (d *daemon) touchLiveFiles(processes map[string]bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	for _, p := range d.desired.Processes {
		for _, file := range p.Files {
			if processes[p.Name] && file.Live {
				_ = os.Chtimes(filepath.Join(p.Folder, file.Path), now, now) // it is missing only during a restart
			}
		}
	}
}

// awaitedCertificates lists the names for which ACME has yet to issue one.
func (s State) awaitedCertificates(ctx context.Context) (names []string) {
	shown, _ := call[[]shownCertificate](ctx, s, "certificates", struct{}{}) // croft status reports a failure
	for _, c := range shown {
		if c.Refusal == notIssued {
			names = append(names, c.Name)
		}
	}
	return names
}

// certificateProblems says which of a server's names have no valid certificate, or one that is near its end.
func (s State) certificateProblems(ctx context.Context) (problems []string) {
	if !s.Server {
		return nil
	}
	shown, err := call[[]shownCertificate](ctx, s, "certificates", struct{}{})
	if err != nil {
		return []string{"examine the certificates: " + err.Error()}
	}
	names := map[string][]string{}
	for _, c := range shown {
		if problem := s.certificateProblem(ctx, c, time.Now()); problem != "" {
			names[problem] = append(names[problem], c.Name)
		}
	}
	for problem, names := range names {
		problems = append(problems, prose.List(names)+": "+problem)
	}
	slices.Sort(problems)
	return problems
}

func (s State) certificateProblem(ctx context.Context, c shownCertificate, now time.Time) string {
	switch {
	case c.Refusal == notIssued:
		return "no valid certificate: " + cmp.Or(s.lastOrderError(ctx, c.servedHost), notIssued) +
			"; croft keeps trying, and croft serve tries at once"
	case c.Refusal != "":
		return "no valid certificate: " + c.Refusal
	case c.Expires.IsZero():
		return fmt.Sprintf("no answer at %s; check that this machine has that address", c.Address)
	case c.Expires.Sub(now) > nearExpiry:
		return ""
	}
	log := c.Ingress
	if !c.FromACME {
		log = "croft.upkeep"
	}
	return fmt.Sprintf("the certificate expires on %s and has not been renewed; croft logs %s --server may say why",
		c.Expires.Format(time.DateOnly), log)
}

// failedOrder matches the line in which an ingress gives up on an order, and captures the quoted error and the names.
var failedOrder = regexp.MustCompile(`Unable to obtain ACME certificate.* error=("(?:[^"\\]|\\.)*").* domains=(\S+)`)

// lastOrderError returns why an ingress last failed to obtain a name's certificate, or "".
func (s State) lastOrderError(ctx context.Context, host servedHost) (cause string) {
	const recentLines = 500
	_, parent, _ := strings.Cut(host.Name, ".")
	// A log that cannot be read only leaves the cause out.
	_ = logs.Read(ctx, s.LogsDir(), []string{host.Ingress}, recentLines, false, func(line logs.Line) error {
		match := failedOrder.FindStringSubmatch(line.Text)
		if match == nil {
			return nil
		}
		if strings.Contains(match[2], `"`+host.Name+`"`) || strings.Contains(match[2], `"*.`+parent+`"`) {
			text, _ := strconv.Unquote(match[1])
			cause = strings.Join(strings.Fields(text), " ")
		}
		return nil
	})
	return cause
}
