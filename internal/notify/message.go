package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/prose"
)

const (
	timeLayout = "2 Jan 15:04 MST"
	// maxTitle is in bytes. It leaves room for the body in any service's message.
	maxTitle = 200
	ellipsis = "…"
)

// A message tells of the alerts of one kind. Its title and body are plain text, and hold whatever a label does.
type message struct {
	platform     string
	zone         *time.Location
	name         string
	firing, over []alert
}

func testMessage(config Config, now time.Time) message {
	const name = "Test alert"
	return message{platform: config.Platform, zone: config.zone(), name: name, firing: []alert{{
		Labels: map[string]string{"alertname": name},
		Annotations: map[string]string{
			"summary": "Someone ran croft alerts test", "description": "Nothing is wrong. Alerts will arrive here.",
		},
		StartsAt: now,
	}}}
}

func (a alert) summary() string { return prose.OneLine(cmp.Or(a.Annotations["summary"], a.name())) }

func (m message) isOver() bool { return len(m.firing) == 0 }

func (m message) isCritical() bool {
	return slices.ContainsFunc(m.firing, func(a alert) bool { return a.Labels["severity"] == "critical" })
}

func (m message) title() string {
	title := prose.OneLine(m.name) + " on " + m.platform
	if m.isOver() {
		title = "Over: " + title
	} else if len(m.firing) > 1 {
		title += fmt.Sprintf(" (%d)", len(m.firing))
	}
	return cut(title, maxTitle, nil)
}

// body names every alert before it says what to do, since the end is what a service's limit takes.
func (m message) body() string {
	at := func(t time.Time) string { return t.In(m.zone).Format(timeLayout) }
	var lines, advice []string
	for _, a := range m.firing {
		lines = append(lines, fmt.Sprintf("%s (since %s)", a.summary(), at(a.StartsAt)))
		if next := prose.OneLine(a.Annotations["description"]); next != "" && !slices.Contains(advice, next) {
			advice = append(advice, next)
		}
	}
	for _, a := range m.over {
		lines = append(lines, fmt.Sprintf("Over: %s (from %s to %s)", a.summary(), at(a.StartsAt), at(a.EndsAt)))
	}
	if len(advice) > 0 {
		lines = slices.Concat(lines, []string{""}, advice)
	}
	return strings.Join(lines, "\n")
}

// text is for a service whose messages have no title.
func (m message) text() string { return m.title() + "\n" + m.body() }

// cut escapes text, if it is given an escaper, and ends it early if it would have more than limit bytes. It splits no
// character and no escape. A service that counts characters never finds more of them than there are bytes.
func cut(text string, limit int, escaper *strings.Replacer) string {
	var out strings.Builder
	var beforeEllipsis int
	for _, r := range text {
		piece := string(r)
		if escaper != nil {
			piece = escaper.Replace(piece)
		}
		if out.Len()+len(piece) > limit {
			return out.String()[:beforeEllipsis] + ellipsis
		}
		out.WriteString(piece)
		if out.Len()+len(ellipsis) <= limit {
			beforeEllipsis = out.Len()
		}
	}
	return out.String()
}
