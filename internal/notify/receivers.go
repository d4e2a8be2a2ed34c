package notify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"time"

	"github.com/croft/croft/internal/plan"
)

const telegramAPI = "https://api.telegram.org"

// Receivers is [plan.Receivers] with the values of its secrets. Each string is a URL, or is empty.
type Receivers struct {
	Ntfy, Discord, Slack, Webhook, Heartbeat string
	Email                                    *Email
	Telegram                                 *Telegram
}

// Telegram names a bot's chat.
type Telegram struct {
	// Bot is the URL that the names of the bot's methods follow. It holds the token.
	Bot  string
	Chat string
}

// A form is what a secret's value has to look like.
type form struct {
	what string
	fits func(string) bool
}

var (
	anyText = form{"text", func(string) bool { return true }}
	webURL  = form{"an http:// or https:// URL", func(text string) bool {
		u, err := url.Parse(text)
		return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
	}}
	topicURL = form{"a topic's whole URL, such as https://ntfy.example.com/alerts", func(text string) bool {
		u, err := url.Parse(text)
		return err == nil && webURL.fits(text) && topicPath.MatchString(u.Path)
	}}
	botToken = form{
		"a bot's token, which is a number, a colon and letters", regexp.MustCompile(`^\d+:[\w-]+$`).MatchString,
	}
	chatID = form{"a chat's number, or @ and a channel's name", regexp.MustCompile(`^(-?\d+|@\w+)$`).MatchString}

	topicPath = regexp.MustCompile(`/[\w-]{1,64}$`)
)

// Resolve fills in the receivers' secrets. Its error names each that is missing or malformed, and shows no value.
func Resolve(planned plan.Receivers, secrets map[string]string) (Receivers, error) {
	var problems []error
	value := func(key string, text plan.Text, f form) string {
		segments, _ := text.Segments() // each is empty, written out, or one reference
		if len(segments) == 0 {
			return ""
		} else if segments[0].Reference == "" {
			return segments[0].Literal
		}
		_, name := segments[0].Reference.Cut()
		secret := secrets[string(name)]
		if secret == "" {
			problems = append(problems, fmt.Errorf("monitoring.alerts.%s: the secret %s is not set", key, name))
		} else if !f.fits(secret) {
			problems = append(problems, fmt.Errorf("monitoring.alerts.%s: the secret %s is not %s", key, name, f.what))
		}
		return secret
	}
	r := Receivers{
		Ntfy:      value("ntfy", planned.Ntfy, topicURL),
		Discord:   value("discord", planned.Discord, webURL),
		Slack:     value("slack", planned.Slack, webURL),
		Webhook:   value("webhook", planned.Webhook, webURL),
		Heartbeat: value("heartbeat", planned.Heartbeat, webURL),
	}
	if e := planned.Email; e != nil {
		r.Email = &Email{
			To: e.To, From: e.From, Host: e.Host, Port: e.Port, Encryption: encryptionOf(e),
			User: value("email.user", e.User, anyText), Password: value("email.password", e.Password, anyText),
		}
	}
	if t := planned.Telegram; t != nil {
		r.Telegram = &Telegram{
			Bot:  telegramAPI + "/bot" + value("telegram.token", t.Token, botToken),
			Chat: value("telegram.chat", t.Chat, chatID),
		}
	}
	return r, errors.Join(problems...)
}

// channels returns one for each receiver, in the order of croft.yaml's reference.
func (c Config) channels(options Options) (channels []*channel) {
	addService := func(name, address string, send func(context.Context, service, message) error) {
		if address != "" {
			s := service{address: address, trust: c.trust, dial: options.Dial}
			channels = append(channels, &channel{
				name: name, isHeartbeat: name == "heartbeat", secrets: partsOfURL(address),
				send: func(ctx context.Context, m message) error { return send(ctx, s, m) },
			})
		}
	}
	r := c.Receivers
	addService("ntfy", r.Ntfy, sendNtfy)
	if r.Email != nil {
		// Each address is a channel, since a server that refuses one recipient would have the mail reach none.
		for _, to := range uniqueAddresses(r.Email.To) {
			channels = append(channels, &channel{
				name: "email to " + to, secrets: []string{r.Email.Password, r.Email.User},
				send: func(ctx context.Context, m message) error { return r.Email.send(ctx, to, m, c.trust()) },
			})
		}
	}
	addService("discord", r.Discord, sendDiscord)
	if t := r.Telegram; t != nil {
		addService("telegram", t.Bot+"/sendMessage", func(ctx context.Context, s service, m message) error {
			return sendTelegram(ctx, s, t.Chat, m)
		})
	}
	addService("slack", r.Slack, sendSlack)
	addService("webhook", r.Webhook, sendWebhook)
	addService("heartbeat", r.Heartbeat, sendHeartbeat)
	return channels
}

// trust reads the bundle for each message, since it changes with the platform's authority.
func (c Config) trust() *tls.Config {
	bundle, err := os.ReadFile(c.TrustBundle)
	if err != nil {
		return new(tls.Config)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return &tls.Config{RootCAs: roots}
}

func (c Config) zone() *time.Location {
	zone, err := time.LoadLocation(c.Timezone)
	if err != nil {
		return time.UTC
	}
	return zone
}
