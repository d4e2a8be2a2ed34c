package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/croft/croft/internal/prose"
)

const (
	sendTimeout = 15 * time.Second
	// The wait after a failure doubles from firstRetry to lastRetry, unless the service asks for a longer one.
	firstRetry, lastRetry = 10 * time.Second, 5 * time.Minute
	// toleratedFailures is how many in a row are no problem yet.
	toleratedFailures = 2
	// beatInterval is a little under a minute, so that every fourth step calls the heartbeat.
	beatInterval = 50 * time.Second
)

// A channel is one way to reach someone, and how that has gone lately.
type channel struct {
	name        string
	isHeartbeat bool
	send        func(context.Context, message) error
	// secrets holds what no error may show.
	secrets []string

	// The notifier's lock guards the rest.
	failures     int
	failingSince time.Time
	lastErr      error
	notBefore    time.Time
}

func (c *channel) keepsFailing() bool { return c.failures > toleratedFailures }

// try sends a message, and returns an error that is safe to show.
func (c *channel) try(ctx context.Context, m message) (retryAfter time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if err = c.send(ctx, m); err == nil {
		return 0, nil
	}
	if refused, ok := errors.AsType[refusalError](err); ok {
		retryAfter = refused.retryAfter
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return 0, fmt.Errorf("there was no answer within %s", sendTimeout)
	}
	return retryAfter, errors.New(explain(err, c.secrets))
}

// deliver sends a channel the messages that are due, up to the first that fails.
func (n *Notifier) deliver(ctx context.Context, c *channel) {
	for _, m := range n.due(c) {
		if ctx.Err() != nil {
			return
		}
		// A message that is abandoned at a stop may have arrived, and would be sent again.
		retryAfter, err := c.try(context.WithoutCancel(ctx), m)
		n.mu.Lock()
		n.noteAttempt(c, retryAfter, err)
		if err == nil {
			n.options.Log("info", fmt.Sprintf("sent by %s: %s", c.name, m.title()))
			n.ledger.noteSent(c.name, m, n.now())
			n.unsaved = true
			n.save()
		}
		n.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// due returns the messages to send to a channel now.
func (n *Notifier) due(c *channel) []message {
	n.mu.Lock()
	defer n.mu.Unlock()
	now := n.now()
	messages, changed := n.ledger.owe(c.name, now)
	n.unsaved = n.unsaved || changed
	n.save()
	if len(messages) == 0 || now.Before(c.notBefore) {
		return nil
	}
	for i := range messages {
		messages[i].platform, messages[i].zone = n.config.Platform, n.config.zone()
	}
	// Each try starts with another, so that one which the service refuses does not hold up the rest.
	first := c.failures % len(messages)
	return slices.Concat(messages[first:], messages[:first])
}

// beat calls the heartbeat if alerting works: the watchdog has fired again, and an alert could reach someone.
func (n *Notifier) beat(ctx context.Context, c *channel) {
	n.mu.Lock()
	started := n.now()
	isDue := n.watchdogFired && !started.Before(c.notBefore) && !n.reachesNobody()
	if isDue {
		n.watchdogFired = false
	}
	n.mu.Unlock()
	if !isDue {
		return
	}
	retryAfter, err := c.try(ctx, message{})
	n.mu.Lock()
	defer n.mu.Unlock()
	n.noteAttempt(c, retryAfter, err)
	c.notBefore = started.Add(max(beatInterval, retryAfter))
}

// reachesNobody reports whether there are channels for alerts, and all of them keep failing.
func (n *Notifier) reachesNobody() bool {
	forAlerts := slices.DeleteFunc(slices.Clone(n.channels), func(c *channel) bool { return c.isHeartbeat })
	return len(forAlerts) > 0 && !slices.ContainsFunc(forAlerts, func(c *channel) bool { return !c.keepsFailing() })
}

// noteAttempt records how a channel has done. The caller holds the lock.
func (n *Notifier) noteAttempt(c *channel, retryAfter time.Duration, err error) {
	if err == nil {
		c.failures, c.notBefore = 0, time.Time{}
		return
	}
	now := n.now()
	if c.failures == 0 {
		c.failingSince = now
	}
	if c.failures == 0 || err.Error() != c.lastErr.Error() {
		n.options.Log("warn", fmt.Sprintf("%s has failed, and will be tried again: %v", c.name, err))
	}
	backoff := min(firstRetry<<min(c.failures, 10), lastRetry)
	c.failures, c.lastErr, c.notBefore = c.failures+1, err, now.Add(max(backoff, retryAfter))
}

// Problems has a sentence for each channel that keeps failing.
func (n *Notifier) Problems() (problems []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.channels {
		if c.keepsFailing() {
			since := prose.Time(c.failingSince.In(n.config.zone()))
			problem := fmt.Sprintf("the receiver %s has failed since %s: %v", c.name, since, c.lastErr)
			problems = append(problems, problem)
		}
	}
	return problems
}

// A Result says how a test of one channel went.
type Result struct {
	Channel string
	// Failure is empty if the service has taken the message.
	Failure string
}

// Test sends a test message through each channel. One that takes it is no longer a problem.
func (n *Notifier) Test(ctx context.Context) ([]Result, error) {
	if err := n.options.Muted(); err != nil {
		return nil, err
	}
	n.mu.Lock()
	config, channels := n.config, n.channels
	n.mu.Unlock()
	results := testChannels(ctx, channels, testMessage(config, n.now()))
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, result := range results {
		if result.Failure == "" {
			n.noteAttempt(channels[i], 0, nil)
		}
	}
	return results, nil
}

// Test sends a test message through each channel of a platform that has no notifier.
func Test(ctx context.Context, config Config) []Result {
	return testChannels(ctx, config.channels(Options{}), testMessage(config, time.Now()))
}

func testChannels(ctx context.Context, channels []*channel, m message) []Result {
	results := make([]Result, len(channels))
	var sending sync.WaitGroup
	for i, c := range channels {
		results[i].Channel = c.name
		sending.Go(func() {
			if _, err := c.try(ctx, m); err != nil {
				results[i].Failure = err.Error()
			}
		})
	}
	sending.Wait()
	return results
}
