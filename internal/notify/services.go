package notify

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The longest message that each service shows whole. ntfy makes an attachment of one that has 4096 bytes.
const (
	ntfyLimit     = 4000
	discordLimit  = 2000
	telegramLimit = 4096
	slackLimit    = 4000
)

// sendNtfy puts the title in the query, since ntfy would decode whatever looks encoded in a header.
func sendNtfy(ctx context.Context, s service, m message) error {
	query := url.Values{"title": {m.title()}, "tags": {"warning"}}
	if m.isOver() {
		query.Set("tags", "white_check_mark")
	} else if m.isCritical() {
		query.Set("priority", "high")
	}
	return s.post(ctx, query, "text/plain; charset=utf-8", []byte(cut(m.body(), ntfyLimit, nil)))
}

var discordEscaper = strings.NewReplacer(
	`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "`", "\\`", "|", `\|`, "<", `\<`, ">", `\>`,
	"[", `\[`, "]", `\]`, "#", `\#`, "-", `\-`,
)

func sendDiscord(ctx context.Context, s service, m message) error {
	const suppressEmbeds = 1 << 2
	type mentions struct {
		Parse []string `json:"parse"`
	}
	// Without wait, Discord answers before it knows whether it can store the message.
	return s.postJSON(ctx, url.Values{"wait": {"true"}}, struct {
		Content  string   `json:"content"`
		Mentions mentions `json:"allowed_mentions"`
		Flags    int      `json:"flags"`
	}{cut(m.text(), discordLimit, discordEscaper), mentions{[]string{}}, suppressEmbeds})
}

// telegramMention matches the start of what Telegram takes for a mention, even in plain text.
var telegramMention = regexp.MustCompile(`\B@\b`)

func sendTelegram(ctx context.Context, s service, chat string, m message) error {
	const wordJoiner = "\u2060"
	type previews struct {
		Disabled bool `json:"is_disabled"`
	}
	text := telegramMention.ReplaceAllString(m.text(), "@"+wordJoiner)
	return s.postJSON(ctx, nil, struct {
		Chat     string   `json:"chat_id"`
		Text     string   `json:"text"`
		Previews previews `json:"link_preview_options"`
	}{chat, cut(text, telegramLimit, nil), previews{true}})
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func sendSlack(ctx context.Context, s service, m message) error {
	return s.postJSON(ctx, nil, struct {
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
		Links    bool   `json:"unfurl_links"`
		Media    bool   `json:"unfurl_media"`
	}{Text: cut(m.text(), slackLimit, slackEscaper)})
}

// A webhookMessage is Alertmanager's, with the title and message that Grafana adds, so that what receives a server's
// alerts can go on to receive a cluster's.
type webhookMessage struct {
	Version           string            `json:"version"`
	Receiver          string            `json:"receiver"`
	Status            string            `json:"status"`
	GroupKey          string            `json:"groupKey"`
	GroupLabels       map[string]string `json:"groupLabels"`
	CommonLabels      map[string]string `json:"commonLabels"`
	CommonAnnotations map[string]string `json:"commonAnnotations"`
	Alerts            []webhookAlert    `json:"alerts"`
	Title             string            `json:"title"`
	Message           string            `json:"message"`
}

type webhookAlert struct {
	alert
	Status      string `json:"status"`
	Fingerprint string `json:"fingerprint"`
}

func sendWebhook(ctx context.Context, s service, m message) error {
	body := webhookMessage{
		Version: "4", Receiver: "webhook", Title: m.title(), Message: m.body(),
		GroupKey: m.platform + "/" + m.name, GroupLabels: map[string]string{"alertname": m.name},
	}
	for _, a := range m.firing {
		a.EndsAt = time.Time{}
		body.Alerts = append(body.Alerts, webhookAlert{a, "firing", a.fingerprint()})
	}
	for _, a := range m.over {
		body.Alerts = append(body.Alerts, webhookAlert{a, "resolved", a.fingerprint()})
	}
	first := body.Alerts[0]
	body.Status = first.Status
	body.CommonLabels, body.CommonAnnotations = maps.Clone(first.Labels), maps.Clone(first.Annotations)
	for _, a := range slices.Concat(m.firing, m.over) {
		maps.DeleteFunc(body.CommonLabels, func(name, value string) bool { return a.Labels[name] != value })
		maps.DeleteFunc(body.CommonAnnotations, func(name, value string) bool { return a.Annotations[name] != value })
	}
	return s.postJSON(ctx, nil, body)
}

// sendHeartbeat posts, as Grafana does.
func sendHeartbeat(ctx context.Context, s service, _ message) error {
	return s.postJSON(ctx, nil, struct{}{})
}
