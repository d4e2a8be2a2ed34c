package alerts

import (
	_ "embed"
	"maps"
	"net"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const heartbeat = "heartbeat"

// messageTemplate names a few alerts, and says what to do about the first. It stays within what ntfy shows as text.
// Grafana's own lists every label and four links for each alert.
//
//go:embed message.tmpl
var messageTemplate string

// What stands for "| escape" in messageTemplate, so that an alert's text stays text.
const (
	asItIs = ""
	// Discord reads Markdown.
	forDiscord = `| reReplaceAll "[][\\\\*_~\x60|<>#-]" "\\$0"`
	// Telegram finds mentions even in plain text, unless a word joiner follows the at sign.
	forTelegram = `| reReplaceAll "\\B@\\b" "@\u2060"`
)

// message doubles the dollar signs, which Grafana would take for variables of its environment.
func message(escape string) string {
	return strings.ReplaceAll(strings.ReplaceAll(messageTemplate, "| escape", escape), "$", "$$")
}

type contactPoint struct {
	Name      string     `yaml:"name"`
	Receivers []receiver `yaml:"receivers"`
}

type receiver struct {
	UID       string           `yaml:"uid"`
	Type      string           `yaml:"type"`
	NoResolve bool             `yaml:"disableResolveMessage,omitempty"`
	Settings  receiverSettings `yaml:"settings"`
}

// receiverSettings holds those of every type that the platform uses.
type receiverSettings struct {
	URL       string            `yaml:"url,omitempty"`
	Addresses string            `yaml:"addresses,omitempty"`
	Token     string            `yaml:"bottoken,omitempty"`
	Chat      string            `yaml:"chatid,omitempty"`
	ParseMode string            `yaml:"parse_mode,omitempty"`
	NoPreview bool              `yaml:"disable_web_page_preview,omitempty"`
	InEmbed   bool              `yaml:"use_embed_description,omitempty"`
	Message   string            `yaml:"message,omitempty"`
	Headers   map[string]string `yaml:"headers,omitempty"`
	Payload   payload           `yaml:"payload,omitempty"`
}

type payload struct {
	Template string `yaml:"template"`
}

// A channel is one key of monitoring.alerts, and the contact point of the same name.
type channel struct {
	name     string
	receiver receiver
	// env holds the variables that it needs. It is nil if croft.yaml does not have the key.
	env map[string]plan.Text
}

func channels(receivers spec.Alerts) []channel {
	byURL := func(name string, address plan.Text, r receiver) channel {
		variable := strings.ToUpper(name) + "_URL"
		r.Settings.URL = "$" + variable
		if address == "" {
			return channel{name: name}
		}
		return channel{name, r, map[string]plan.Text{variable: address}}
	}
	return []channel{
		// ntfy shows a body as it comes. A header is no template, so the title cannot name the alert.
		byURL("ntfy", receivers.Ntfy, receiver{Type: "webhook", Settings: receiverSettings{
			Headers: map[string]string{"Content-Type": "text/plain; charset=utf-8", "Title": "Alerts"},
			Payload: payload{message(asItIs)},
		}}),
		emailChannel(receivers.Email),
		// A mention in an embed notifies nobody.
		byURL("discord", receivers.Discord, receiver{Type: "discord", Settings: receiverSettings{
			InEmbed: true, Message: message(forDiscord),
		}}),
		telegramChannel(receivers.Telegram),
		byURL("slack", receivers.Slack, receiver{Type: "slack"}),
		byURL("webhook", receivers.Webhook, receiver{Type: "webhook"}),
		// The message that the watchdog has stopped would count as a sign of life.
		byURL(heartbeat, receivers.Heartbeat, receiver{Type: "webhook", NoResolve: true}),
	}
}

func emailChannel(email *spec.Email) channel {
	c := channel{name: "email"}
	if email == nil {
		return c
	}
	// The files are in the clear, and an address would give the domain away.
	c.receiver = receiver{Type: "email", Settings: receiverSettings{Addresses: "$EMAIL_TO"}}
	c.env = map[string]plan.Text{
		"EMAIL_TO":             plan.Literal(strings.Join(email.To, ";")),
		"GF_SMTP_ENABLED":      "true",
		"GF_SMTP_HOST":         plan.Literal(net.JoinHostPort(email.Host, strconv.Itoa(email.Port))),
		"GF_SMTP_FROM_ADDRESS": plan.Literal(email.From),
		// By default Grafana goes on in the clear if the server offers no TLS. On port 465 this has no effect.
		"GF_SMTP_STARTTLS_POLICY": "MandatoryStartTLS",
	}
	if !email.TLS {
		c.env["GF_SMTP_STARTTLS_POLICY"] = "NoStartTLS"
	}
	if email.User != "" {
		c.env["GF_SMTP_USER"], c.env["GF_SMTP_PASSWORD"] = email.User, email.Password
	}
	return c
}

func telegramChannel(telegram *spec.Telegram) channel {
	c := channel{name: "telegram"}
	if telegram == nil {
		return c
	}
	// The default mode is HTML, in which Telegram refuses a message that holds a "<".
	c.receiver = receiver{Type: "telegram", Settings: receiverSettings{
		Token: "$TELEGRAM_TOKEN", Chat: "$TELEGRAM_CHAT", ParseMode: "None", NoPreview: true,
		Message: message(forTelegram),
	}}
	c.env = map[string]plan.Text{"TELEGRAM_TOKEN": telegram.Token, "TELEGRAM_CHAT": telegram.Chat}
	return c
}

// Env returns the variables that the files and Grafana's mail use.
func Env(receivers spec.Alerts) map[string]plan.Text {
	env := map[string]plan.Text{}
	for _, c := range channels(receivers) {
		maps.Copy(env, c.env)
	}
	return env
}

// ContactPoints names those that are to get every alert, which the heartbeat is not.
func ContactPoints(receivers spec.Alerts) (names []string) {
	for _, c := range channels(receivers) {
		if c.env != nil && c.name != heartbeat {
			names = append(names, c.name)
		}
	}
	return names
}

// contactPoints gives each channel a contact point of its own. So one that leaves croft.yaml gets no more alerts, even
// if it is not deleted.
func contactPoints(receivers spec.Alerts) *file {
	// Trees from before there were other channels stay as they are.
	usesOthers := receivers.Receivers() != plan.Receivers{Slack: receivers.Slack, Heartbeat: receivers.Heartbeat}
	f := new(file)
	for _, c := range channels(receivers) {
		c.receiver.UID = prefix + c.name
		switch {
		case c.env != nil:
			f.ContactPoints = append(f.ContactPoints, contactPoint{c.name, []receiver{c.receiver}})
		case usesOthers, c.name == "slack", c.name == heartbeat:
			// Grafana passes over a uid that it does not have.
			f.DeleteContactPoints = append(f.DeleteContactPoints, deletion{org, c.receiver.UID})
		}
	}
	return f
}
