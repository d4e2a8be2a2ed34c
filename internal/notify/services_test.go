package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/croft/croft/e2e/ntfy"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// markup means something to one service or another.
const markup = "@everyone <@123> <!channel> *b* _i_ `c` [a](b) <b>&amp; \\ {{.x}} =?UTF-8?B?aGk=?= é🌱"

// oddMessage has markup in its title and its body, and a title that would be two headers.
func oddMessage() message {
	a := alertOf([2]string{"", markup}, noon, noon)
	return message{platform: "box", zone: time.UTC, name: markup + "\r\nBcc: x@example.com", firing: []alert{a}}
}

const (
	oddTitle = markup + "  Bcc: x@example.com on box"
	oddBody  = markup + " is down (since 2 Mar 12:00 UTC)\n\nRun croft status."
)

// longMessage is over every service's limit.
func longMessage() message {
	m := message{platform: "box", zone: time.UTC, name: "App down"}
	for i := range 300 {
		m.firing = append(m.firing, alertOf([2]string{m.name, fmt.Sprint(i, strings.Repeat("🌱*&", 9))}, noon, noon))
	}
	return m
}

// send sends through a configuration's first channel.
func send(t *testing.T, config Config, m message) error {
	t.Helper()
	_, err := config.channels(Options{})[0].try(t.Context(), m)
	return err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestNtfyShowsATitleAndText(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs ntfy")
	}
	cache, err := programs.DefaultDir()
	check(t, err)
	program, err := ntfy.Obtain(t.Context(), programs.Cache{Dir: cache}, nil)
	check(t, err)
	s := ntfy.Start(t, program, ntfy.Options{})
	to := func(url string) Config { return Config{Receivers: Receivers{Ntfy: url}} }

	ended := message{platform: "box", zone: time.UTC, name: "App down", over: []alert{
		alertOf([2]string{"App down", "notes"}, noon, noon.Add(time.Hour)),
	}}
	check(t, send(t, to(s.URL("alerts")), oddMessage()))
	check(t, send(t, to(s.URL("alerts")), ended))
	check(t, send(t, to(s.URL("alerts")+"?priority=2&tags=own"), oddMessage()))
	equal(t, "the messages", s.Messages("alerts"), []ntfy.Message{
		{Title: oddTitle, Message: oddBody, Tags: []string{"warning"}, Priority: 4},
		{
			Title: over, Message: "Over: notes is down (from 2 Mar 12:00 UTC to 2 Mar 13:00 UTC)",
			Tags: []string{"white_check_mark"},
		},
		{Title: oddTitle, Message: oddBody, Tags: []string{"own"}, Priority: 2},
	})

	check(t, send(t, to(s.URL("long")), longMessage()))
	long := s.Messages("long")[0]
	equal(t, "a long one's title", long.Title, down+" (300)")
	equal(t, "it is text, and says that it is cut", strings.HasSuffix(long.Message, ellipsis), true)

	wrongToken := strings.Replace(s.URL("alerts"), "tk_0", "tk_x", 1)
	equal(t, "with a wrong token", fmt.Sprint(send(t, to(wrongToken), ended)), "it answers 401 Unauthorized")
}

// A chat stands in for a service, by its documented API. It refuses what the service does, and keeps what a reader
// would be shown. What would notify somebody, or be formatted, is a failure of the test.
type chat func(t *testing.T, w http.ResponseWriter, r *http.Request) (shown string)

func decode[T any](t *testing.T, r *http.Request) (body T) {
	t.Helper()
	isJSON := r.Method == http.MethodPost && r.Header.Get("Content-Type") == "application/json"
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil || !isJSON {
		t.Errorf("%s of %s: %v", r.Method, r.Header.Get("Content-Type"), err)
	}
	return body
}

func characters(text string) int { return len(utf16.Encode([]rune(text))) }

func discord(t *testing.T, w http.ResponseWriter, r *http.Request) string {
	t.Helper()
	m := decode[struct {
		Content  string
		Mentions *struct{ Parse []string } `json:"allowed_mentions"`
	}](t, r)
	equal(t, "the query", r.URL.RawQuery, "thread_id=7&wait=true")
	if characters(m.Content) > 2000 {
		http.Error(w, `{"message": "Invalid Form Body", "code": 50035}`, http.StatusBadRequest)
	}
	if m.Mentions == nil || m.Mentions.Parse == nil || len(m.Mentions.Parse) > 0 {
		t.Error("mentions are allowed")
	}
	escape := regexp.MustCompile(`\\([[:punct:]])`)
	if bare := escape.ReplaceAllString(m.Content, ""); strings.ContainsAny(bare, "\\*_~`|<>[]#") {
		t.Errorf("there is Markdown in %q", bare)
	}
	return escape.ReplaceAllString(m.Content, "$1")
}

func telegram(t *testing.T, w http.ResponseWriter, r *http.Request) string {
	t.Helper()
	m := decode[struct {
		Text string
		Chat string `json:"chat_id"`
		Mode string `json:"parse_mode"`
	}](t, r)
	equal(t, "the method", r.URL.Path, "/bot1:a/sendMessage")
	equal(t, "the chat and the mode", []string{m.Chat, m.Mode}, []string{"-5", ""})
	if characters(m.Text) > 4096 {
		http.Error(w, `{"ok": false, "description": "Bad Request: message is too long"}`, http.StatusBadRequest)
	}
	if mention := regexp.MustCompile(`(^|\W)@\w+`).FindString(m.Text); mention != "" {
		t.Errorf("it mentions %s", mention)
	}
	return strings.ReplaceAll(m.Text, "\u2060", "")
}

func slack(t *testing.T, _ http.ResponseWriter, r *http.Request) string {
	t.Helper()
	m := decode[struct {
		Text   string
		Mrkdwn *bool
	}](t, r)
	equal(t, "formatting is off", m.Mrkdwn, new(false))
	equal(t, "it is split", characters(m.Text) > 4000, false)
	if bare := regexp.MustCompile(`&(amp|lt|gt);`).ReplaceAllString(m.Text, ""); strings.ContainsAny(bare, "&<>") {
		t.Errorf("there are control characters in %q", bare)
	}
	return strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace(m.Text)
}

func TestAChatShowsTextAsItIsAndWithinItsLimit(t *testing.T) {
	for name, test := range map[string]struct {
		service chat
		at      func(url string) Receivers
	}{
		"discord": {discord, func(url string) Receivers { return Receivers{Discord: url + "/api/1/a?thread_id=7"} }},
		"telegram": {telegram, func(url string) Receivers {
			return Receivers{Telegram: &Telegram{url + "/bot1:a", "-5"}}
		}},
		"slack": {slack, func(url string) Receivers { return Receivers{Slack: url + "/services/T/B/x"} }},
	} {
		t.Run(name, func(t *testing.T) {
			shown := make(chan string, 1)
			config := Config{Receivers: test.at(listen(t, func(w http.ResponseWriter, r *http.Request) {
				shown <- test.service(t, w, r)
			}))}
			check(t, send(t, config, oddMessage()))
			equal(t, "what is shown", <-shown, oddTitle+"\n"+oddBody)

			check(t, send(t, config, longMessage()))
			start, isCut := strings.CutSuffix(<-shown, ellipsis)
			isItsStart := len(start) > 1000 && utf8.ValidString(start) && strings.HasPrefix(longMessage().text(), start)
			equal(t, "a long one is cut, and is whole until then", isCut && isItsStart, true)
		})
	}
}

func TestAWebhookIsSentAlertmanagersFormat(t *testing.T) {
	type item struct {
		Status, EndsAt string
		Labels         struct{ App string }
	}
	type body struct {
		Version, Status, Title    string
		GroupLabels, CommonLabels map[string]string
		Alerts                    []item
	}
	got := make(chan body, 1)
	url := listen(t, func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		equal(t, "the login", []string{user, password}, []string{"me", "p@ss"})
		got <- decode[body](t, r)
	})
	m := message{
		platform: "box", zone: time.UTC, name: "App down",
		firing: []alert{alertOf([2]string{"App down", "notes"}, noon, noon)},
		over:   []alert{alertOf([2]string{"App down", "wiki"}, noon, noon)},
	}
	check(t, send(t, Config{Receivers: Receivers{Webhook: strings.Replace(url, "//", "//me:p%40ss@", 1)}}, m))
	equal(t, "the body", <-got, body{
		Version: "4", Status: "firing", Title: down,
		GroupLabels:  map[string]string{"alertname": "App down"},
		CommonLabels: map[string]string{"alertname": "App down", "severity": "critical"},
		Alerts: []item{
			{"firing", "0001-01-01T00:00:00Z", struct{ App string }{"notes"}},
			{"resolved", "2026-03-02T12:00:00Z", struct{ App string }{"wiki"}},
		},
	})
}

func TestAFailureGivesItsCauseAndNoSecret(t *testing.T) {
	const path = "/hook/hunter2-path?key=hunter2%2Fquery"
	answering := func(status int, body string) string {
		return listen(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "/login")
			if r.URL.Path != "/login" {
				w.WriteHeader(status)
			}
			fmt.Fprint(w, strings.ReplaceAll(body, "REQUEST", r.URL.Path+" "+r.URL.Query().Get("key")))
		})
	}
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	hangingUp := listen(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })

	for want, url := range map[string]string{
		"404 Not Found: Unknown Webhook":          answering(404, `{"message": "Unknown Webhook", "code": 10015}`),
		"400 Bad Request: chat not found":         answering(400, `{"ok": false, "description": "chat not found"}`),
		"410 Gone: channel_is_archived":           answering(410, "channel_is_archived\n"),
		"no /hook/[redacted] [redacted] here":     answering(404, `{"error": "no REQUEST\nhere"}`),
		"500 Internal Server Error":               answering(500, "<h1>Cannot POST REQUEST</h1>"),
		"302 Found, a redirect":                   answering(302, ""),
		"certificate signed by unknown authority": untrusted.URL,
		"EOF": hangingUp,
	} {
		err := send(t, Config{Receivers: Receivers{Webhook: url + path}}, oddMessage())
		wantError(t, err, want)
		equal(t, fmt.Sprint(err, " shows a secret"), strings.Contains(fmt.Sprint(err), "hunter2"), false)
	}

	unknown := Options{Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Name: "hunter2.localhost", Err: "no such host"}}
	}}
	config := Config{Receivers: Receivers{Webhook: "https://hunter2.localhost"}}
	_, err := config.channels(unknown)[0].try(t.Context(), oddMessage())
	equal(t, "for an unknown host", fmt.Sprint(err), "its name cannot be looked up: no such host")
}

func TestTelegramsOwnWayToAskForAPauseIsHeeded(t *testing.T) {
	url := listen(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"ok": false, "parameters": {"retry_after": 42}}`, http.StatusTooManyRequests)
	})
	config := Config{Receivers: Receivers{Telegram: &Telegram{Bot: url + "/bot1:a", Chat: "5"}}}
	pause, err := config.channels(Options{})[0].try(t.Context(), oddMessage())
	wantError(t, err, "429")
	equal(t, "the pause", pause, 42*time.Second)
}

func TestResolveFillsInSecretsAndNamesThoseThatDoNotFit(t *testing.T) {
	planned := plan.Receivers{
		Ntfy: "((secret.NTFY))", Slack: "((secret.SLACK))", Heartbeat: "((secret.BEAT))",
		Telegram: &plan.Telegram{Token: "((secret.BOT))", Chat: "-5"},
		Email:    &plan.Email{Port: 465, TLS: true, User: plan.Literal("a((b"), Password: "((secret.MAIL))"},
	}
	got, err := Resolve(planned, map[string]string{
		"NTFY": "https://n.example.com/a?auth=b", "SLACK": "https://s.example.com", "BEAT": "http://b.example.com",
		"BOT": "1:a-b", "MAIL": "p w",
	})
	check(t, err)
	equal(t, "the receivers", got, Receivers{
		Ntfy: "https://n.example.com/a?auth=b", Slack: "https://s.example.com", Heartbeat: "http://b.example.com",
		Telegram: &Telegram{Bot: "https://api.telegram.org/bot1:a-b", Chat: "-5"},
		Email:    &Email{Port: 465, Encryption: ImplicitTLS, User: "a((b", Password: "p w"},
	})

	_, err = Resolve(planned, map[string]string{
		"NTFY": "https://n.example.com/", "SLACK": "s.example.com/a", "BEAT": "https://b.example.com\n", "BOT": "bot1:a",
	})
	equal(t, "the problems", strings.Split(fmt.Sprint(err), "\n"), []string{
		"monitoring.alerts.ntfy: the secret NTFY is not a topic's whole URL, such as https://ntfy.example.com/alerts",
		"monitoring.alerts.slack: the secret SLACK is not an http:// or https:// URL",
		"monitoring.alerts.heartbeat: the secret BEAT is not an http:// or https:// URL",
		"monitoring.alerts.email.password: the secret MAIL is not set",
		"monitoring.alerts.telegram.token: the secret BOT is not a bot's token, which is a number, a colon and letters",
	})
}
