package supervisor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	probeTimeout = 3 * time.Second
	// steadyTime is how long a process with nothing to probe must stay up to count as ready.
	steadyTime = 500 * time.Millisecond
)

var (
	errTooSlow  = errors.New("not ready in time")
	errReloaded = errors.New("reloaded")
)

func tooSlow(p Process, cause error) error {
	return fmt.Errorf("%w (after %v, %w)", errTooSlow, p.Start, cause)
}

// awaitProbe probes until it passes, often at first and less so for a slow starter.
func (u *unit) awaitProbe(ctx context.Context, p Process) error {
	began := time.Now()
	for {
		err, waited := u.supervisor.probe(ctx, p), time.Since(began)
		switch {
		case err == nil && (p.Probe.Address != "" || waited >= steadyTime):
			return nil
		case err != nil && waited > p.Start:
			return tooSlow(p, err)
		}
		select {
		case <-time.After(min(15*time.Millisecond+waited/50, time.Second)):
		case <-u.reloaded:
			return errReloaded
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Supervisor) probe(ctx context.Context, p Process) error {
	if p.Probe.Address == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if p.Container != nil && !p.Container.HostNetwork {
		if err := s.spawner.engine.Probe(ctx, p.Container.Name, p.Probe.InsidePort); err != nil {
			return err
		}
	}
	if err := reach(ctx, p.Probe); err != nil {
		return err
	}
	if err := p.Probe.Certificate.verify(ctx); err != nil || p.Probe.Command == nil {
		return err
	}
	return s.spawner.runSteps(ctx, p, []Step{{Command: p.Probe.Command}}, nil)
}

func (c Certificate) verify(ctx context.Context) error {
	if c.Address == "" {
		return nil
	}
	roots := x509.NewCertPool()
	if authority, _ := os.ReadFile(c.Authority); !roots.AppendCertsFromPEM(authority) {
		return fmt.Errorf("%s is missing or damaged; croft up makes a new CA", c.Authority)
	}
	dialer := &tls.Dialer{Config: &tls.Config{ServerName: c.Name, RootCAs: roots}}
	conn, err := dialer.DialContext(ctx, "tcp", c.Address)
	if refusal, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("its certificate is refused (%w); croft up issues a new one", refusal.Err)
	} else if err != nil {
		return fmt.Errorf("%s does not answer", c.Address)
	}
	_ = conn.Close() // the handshake was all that was asked
	return nil
}

func reach(ctx context.Context, probe Probe) error {
	refused := fmt.Errorf("nothing accepts connections at %s", probe.Address)
	if probe.Path == "" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", probe.Address)
		if err != nil {
			return refused
		}
		return conn.Close()
	}
	page := PageAt(probe.Scheme, probe.Address, probe.Path)
	status, err := page.Status(ctx)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return refused
	}
	if err != nil {
		return fmt.Errorf("%s does not answer", page.URL)
	}
	if status >= http.StatusBadRequest {
		return fmt.Errorf("%s answers %d %s", page.URL, status, http.StatusText(status))
	}
	return nil
}
