package notify

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const (
	// gatherTime is how long an alert waits for others of its kind, and an end for the alert to come back.
	gatherTime = 30 * time.Second
	// quietTime is how long a new alert waits after a message of its kind, which bounds what a flapping rule sends.
	quietTime = 5 * time.Minute
	// repeatTime is the time between reminders, as in a cluster.
	repeatTime = 12 * time.Hour
	// keepTime is how long an alert that is over waits for a channel that fails.
	keepTime = 7 * 24 * time.Hour
	// defaultValidity is how long an alert that is posted with no end fires, as in Alertmanager.
	defaultValidity = 5 * time.Minute
	// maxAlerts bounds the ledger against a rule that fires for every series.
	maxAlerts = 2000
)

// An alert is as vmalert posts it. While it fires, each post moves its end a few evaluations ahead.
type alert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

// name is the alert's kind, by which alerts are grouped.
func (a alert) name() string { return a.Labels["alertname"] }

// fingerprint tells alerts apart, by their labels.
func (a alert) fingerprint() string {
	labels, _ := json.Marshal(a.Labels) // strings always encode, and the keys are sorted
	return fmt.Sprintf("%.8x", sha256.Sum256(labels))
}

// A stage is how far a channel is with an alert. One that knows nothing of it, or has heard of its end, has none.
type stage string

const (
	// owed means that its message was due, so that the channel hears of the alert even if that ends first.
	owed stage = "owed"
	told stage = "told"
)

// An entry is an alert that has fired, until every channel has heard of its end.
type entry struct {
	alert
	Received time.Time `json:"received"`
	// Over is set once its end is certain. Until then, one whose end has passed is neither announced nor repeated.
	Over bool `json:"over,omitempty"`
	// Stages is by channel.
	Stages map[string]stage `json:"stages"`
}

func (e *entry) fires(now time.Time) bool { return !e.Over && e.EndsAt.After(now) }

// A ledger is what has fired and who has heard of it. A method that returns a bool says whether it needs saving.
type ledger struct {
	// Alerts is by fingerprint.
	Alerts map[string]*entry `json:"alerts"`
	// Sent holds the time of the last message, by [sentKey].
	Sent map[string]time.Time `json:"sent"`
}

func sentKey(channel, alertName string) string { return channel + ": " + alertName }

func emptyLedger() ledger { return ledger{Alerts: map[string]*entry{}, Sent: map[string]time.Time{}} }

// loadLedger returns an empty ledger with any error.
func loadLedger(path string) (ledger, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return emptyLedger(), nil
	} else if err != nil {
		return emptyLedger(), err
	}
	var l ledger
	err = json.Unmarshal(data, &l)
	isWhole := err == nil && l.Alerts != nil && l.Sent != nil
	for _, e := range l.Alerts {
		isWhole = isWhole && e != nil && e.Stages != nil
	}
	if !isWhole {
		return emptyLedger(), fmt.Errorf("%s is damaged", path)
	}
	return l, nil
}

func (l ledger) save(path string) error {
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// keepOnly forgets what any other channel has heard.
func (l ledger) keepOnly(channels []*channel) (changed bool) {
	for _, e := range l.Alerts {
		for name := range e.Stages {
			if !slices.ContainsFunc(channels, func(c *channel) bool { return c.name == name }) {
				delete(e.Stages, name)
				changed = true
			}
		}
	}
	return changed
}

// receive notes a post. One that only moves the end ahead is not worth a write to the disk.
func (l ledger) receive(a alert, now time.Time) (changed bool) {
	id, fires := a.fingerprint(), a.EndsAt.After(now)
	switch e := l.Alerts[id]; {
	case e != nil && !e.Over:
		// It keeps its start, which a vmalert that has restarted no longer knows.
		changed = e.fires(now) != fires
		e.Annotations, e.EndsAt = a.Annotations, a.EndsAt
		return changed
	case !fires:
		// vmalert repeats an end for a quarter of an hour.
		return false
	case e != nil:
		// To a channel that has not heard of the end, it goes on.
		*e = entry{alert: a, Received: now, Stages: e.Stages}
	case len(l.Alerts) < maxAlerts:
		l.Alerts[id] = &entry{alert: a, Received: now, Stages: map[string]stage{}}
	}
	return true
}

// backdate has each alert start with its cause, as croft status does. vmalert posts the later time at which it fired.
func (l ledger) backdate(evaluation *evaluation) (changed bool) {
	for id, e := range l.Alerts {
		if since := evaluation.active[id]; !since.IsZero() && since.Before(e.StartsAt) {
			e.StartsAt, changed = since, true
		}
	}
	return changed
}

// endAlerts marks the alerts that are over, and forgets what is no longer needed.
func (l ledger) endAlerts(evaluation *evaluation, now time.Time) (changed bool) {
	for id, e := range l.Alerts {
		hasEnded := !e.Over && now.Sub(e.EndsAt) >= gatherTime
		if hasEnded && evaluation.confirmsEnd(e.alert, now) {
			e.Over, e.EndsAt, changed = true, now, true
		}
		if e.Over && (len(e.Stages) == 0 || now.Sub(e.EndsAt) > keepTime) {
			delete(l.Alerts, id)
			changed = true
		}
	}
	maps.DeleteFunc(l.Sent, func(_ string, sent time.Time) bool { return now.Sub(sent) > repeatTime })
	return changed
}

// owe returns the messages that are due to a channel, and marks their alerts as owed to it.
func (l ledger) owe(channel string, now time.Time) (messages []message, changed bool) {
	byName := map[string][]*entry{}
	for _, e := range l.Alerts {
		if e.Stages[channel] != "" || e.fires(now) {
			byName[e.name()] = append(byName[e.name()], e)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		entries, sinceMessage := byName[name], now.Sub(l.Sent[sentKey(channel, name)])
		if !slices.ContainsFunc(entries, func(e *entry) bool { return e.isDue(channel, sinceMessage, now) }) {
			continue
		}
		slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.summary(), b.summary()) })
		m := message{name: name}
		for _, e := range entries {
			if e.Over {
				m.over = append(m.over, e.alert)
			} else {
				m.firing = append(m.firing, e.alert)
			}
			if e.Stages[channel] == "" {
				e.Stages[channel], changed = owed, true
			}
		}
		messages = append(messages, m)
	}
	return messages, changed
}

// isDue reports whether the alert calls for a message, given the time since the channel's last one of its kind.
func (e *entry) isDue(channel string, sinceMessage time.Duration, now time.Time) bool {
	switch {
	case e.Over, e.Stages[channel] == owed:
		return true
	case e.Stages[channel] == told:
		return e.fires(now) && sinceMessage >= repeatTime
	}
	return now.Sub(e.Received) >= gatherTime && sinceMessage >= quietTime
}

func (l ledger) noteSent(channel string, m message, now time.Time) {
	l.Sent[sentKey(channel, m.name)] = now
	// Only endAlerts removes an entry, and it does not run while messages are sent.
	for _, a := range m.firing {
		l.Alerts[a.fingerprint()].Stages[channel] = told
	}
	for _, a := range m.over {
		delete(l.Alerts[a.fingerprint()].Stages, channel)
	}
}
