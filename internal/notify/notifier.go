// Package notify sends a server's alerts to the people who are to hear of them. It needs nothing but one file.
//
// A [Notifier] takes vmalert's posts as Alertmanager would, and every few seconds it
//
//  1. asks vmalert whether it evaluates its rules, and raises an alert of its own if it has long stopped, or the
//     server cannot start;
//  2. decides which alerts are over, for which silence alone is not enough;
//  3. sends each channel what that channel has not heard, in one message for each kind of alert.
package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/croft/croft/internal/plan"
)

const (
	// StepInterval is the time between two calls of [Notifier.Step].
	StepInterval = 15 * time.Second
	// maxPost is the size of the largest post that is read.
	maxPost = 4 << 20
)

// Config says whose alerts they are, and where they go.
type Config struct {
	// Platform is the name by which a message says where it is from.
	Platform string
	// Timezone is the IANA name of the zone in which a message gives times. Empty means UTC.
	Timezone  string
	Receivers Receivers
	// TrustBundle is the path of a file with the authorities to trust. Empty means the machine's own.
	TrustBundle string
	// Evaluator is vmalert's URL.
	Evaluator string
}

// Options is what a [Notifier] needs from the program that it is part of.
type Options struct {
	// File is where it keeps what it has sent.
	File string
	Now  func() time.Time
	// Muted returns the reason why nothing may be sent now, or nil.
	Muted func() error
	// StartFailure says why the server has not started, or returns "".
	StartFailure func() string
	// Dial, if it is set, connects to the services that are reached by HTTP.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Log is given "info" or "warn", and a line that holds no secret.
	Log func(level, text string)
}

// A Notifier delivers alerts. It does nothing until it is configured.
type Notifier struct {
	options Options

	mu       sync.Mutex
	config   Config
	channels []*channel
	ledger   ledger
	// unsaved is set while the ledger has changes that the file lacks, and saveFailed once that has been logged.
	unsaved, saveFailed bool
	evaluation          evaluation
	// watchdogFired is set if the watchdog has fired since the heartbeat was last called.
	watchdogFired bool
}

// New returns a notifier that carries on from its file.
func New(options Options) *Notifier {
	n := &Notifier{options: options}
	var err error
	if n.ledger, err = loadLedger(options.File); err != nil {
		options.Log("warn", fmt.Sprintf("alerts that still fire will be sent again: %v", err))
	}
	return n
}

// Configure applies a configuration. A channel that it adds is told of the alerts that fire.
func (n *Notifier) Configure(config Config) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if reflect.DeepEqual(config, n.config) {
		return
	}
	n.config, n.channels = config, config.channels(n.options)
	if n.ledger.keepOnly(n.channels) {
		n.unsaved = true
		n.save()
	}
}

// ServeHTTP takes a post of alerts, in the form of Alertmanager's /api/v2/alerts.
func (n *Notifier) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var alerts []alert
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxPost)).Decode(&alerts); err != nil {
		http.Error(w, "expected a JSON array of alerts: "+err.Error(), http.StatusBadRequest)
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.channels) == 0 {
		return
	}
	now := n.now()
	for _, a := range alerts {
		if a.EndsAt.IsZero() {
			a.EndsAt = now.Add(defaultValidity)
		}
		if a.name() == plan.WatchdogAlert {
			n.watchdogFired = n.watchdogFired || a.EndsAt.After(now)
		} else if n.ledger.receive(a, now) {
			n.unsaved = true
		}
	}
	n.save()
}

// Run calls [Notifier.Step] until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	for ticks := time.Tick(StepInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			n.Step(ctx)
		}
	}
}

// Step sends what is due, and returns once each channel has answered. Calls must not overlap.
func (n *Notifier) Step(ctx context.Context) {
	n.mu.Lock()
	config, channels := n.config, n.channels
	n.mu.Unlock()
	if len(channels) == 0 {
		return
	}
	rules, err := FetchRules(ctx, config.Evaluator)
	if ctx.Err() != nil {
		return
	}
	n.review(rules, err)
	if n.options.Muted() != nil {
		return
	}
	var sending sync.WaitGroup
	for _, c := range channels {
		if c.isHeartbeat {
			sending.Go(func() { n.beat(ctx, c) })
		} else {
			sending.Go(func() { n.deliver(ctx, c) })
		}
	}
	sending.Wait()
}

// review brings the ledger in step with what vmalert has answered.
func (n *Notifier) review(rules []Rule, fetchErr error) {
	startFailure := n.options.StartFailure()
	n.mu.Lock()
	defer n.mu.Unlock()
	now := n.now()
	n.evaluation.observe(rules, fetchErr, startFailure, now)
	if own, fires := n.evaluation.alert(now); fires && n.ledger.receive(own, now) {
		n.unsaved = true
	}
	if n.ledger.backdate(&n.evaluation) {
		n.unsaved = true
	}
	if n.ledger.endAlerts(&n.evaluation, now) {
		n.unsaved = true
	}
	n.save()
}

// now has no monotonic reading, which would not count the time for which the machine was suspended.
func (n *Notifier) now() time.Time { return n.options.Now().Round(0) }

// save carries on from memory if it cannot write: a full disk is a time to send alerts. The caller holds the lock.
func (n *Notifier) save() {
	if !n.unsaved {
		return
	}
	err := n.ledger.save(n.options.File)
	if err != nil && !n.saveFailed {
		n.options.Log("warn", fmt.Sprintf("a restart would send alerts again: %v", err))
	}
	n.unsaved, n.saveFailed = err != nil, err != nil
}
