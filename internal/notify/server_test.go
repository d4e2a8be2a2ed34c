package notify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/croft/croft/internal/plan"
)

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// listen serves a function on loopback, and returns its URL.
func listen(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	s := httptest.NewServer(handle)
	t.Cleanup(s.Close)
	return s.URL
}

// An inbox is a service that keeps the first line of each message, or refuses it.
type inbox struct {
	url string

	mu     sync.Mutex
	titles []string
	last   string
	tries  int
	// refuse answers a message, and reports whether it has.
	refuse func(w http.ResponseWriter, text string) bool
}

func newInbox(t *testing.T) *inbox {
	t.Helper()
	b := new(inbox)
	b.url = listen(t, func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		var m struct{ Text, Title, Message string }
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil {
			t.Error(err)
		}
		text := strings.TrimSpace(m.Text + m.Title + "\n" + m.Message)
		if b.tries++; b.refuse == nil || !b.refuse(w, text) {
			title, _, _ := strings.Cut(text, "\n")
			b.titles, b.last = append(b.titles, title), text
		}
	}) + "/secret-path"
	return b
}

func (b *inbox) setRefusal(refuse func(http.ResponseWriter, string) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refuse = refuse
}

func unavailable(w http.ResponseWriter, _ string) bool {
	w.WriteHeader(http.StatusServiceUnavailable)
	return true
}

// take returns the titles of what has arrived since it was last called.
func (b *inbox) take() (titles []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	titles, b.titles = b.titles, nil
	return titles
}

// A server is a notifier, a clock, and a model of vmalert that evaluates its rules before each step.
type server struct {
	t        *testing.T
	now      time.Time
	file     string
	config   Config
	notifier *Notifier
	muted    error
	// startFailure is why it cannot start.
	startFailure string
	// chat is its first receiver.
	chat *inbox

	mu  sync.Mutex
	log []string
	// troubles holds what is wrong, as an alert's name and its app.
	troubles map[[2]string]bool
	// activeSince and ended are what vmalert remembers, and hold is how long it keeps an alert pending.
	activeSince, ended map[[2]string]time.Time
	hold               time.Duration
	// What is down: vmalert, its store, the scraper, and one rule.
	vmalertDown, storeDown atomic.Bool
	scraperDown            bool
	brokenRule             string
}

// newServer returns one that has run for a while with nothing wrong. It is then noon.
func newServer(t *testing.T) *server {
	t.Helper()
	s := &server{
		t: t, now: noon.Add(-settleTime - StepInterval), file: filepath.Join(t.TempDir(), "alerts.json"),
		chat: newInbox(t), troubles: map[[2]string]bool{},
	}
	s.config = Config{Platform: "box", Receivers: Receivers{Slack: s.chat.url}, Evaluator: listen(t, s.serveRules)}
	s.reboot(0)
	s.run(settleTime + StepInterval)
	return s
}

// reboot has the notifier and vmalert start afresh, after the machine has been off for a while.
func (s *server) reboot(off time.Duration) {
	s.now = s.now.Add(off)
	s.restartVmalert()
	s.notifier = New(Options{
		File: s.file, Now: func() time.Time { return s.now }, Muted: func() error { return s.muted },
		StartFailure: func() string { return s.startFailure },
		Log: func(_, text string) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.log = append(s.log, text)
		},
	})
	s.notifier.Configure(s.config)
}

func (s *server) restartVmalert() {
	s.activeSince, s.ended = map[[2]string]time.Time{}, map[[2]string]time.Time{}
}

func (s *server) configure(change func(*Receivers)) {
	change(&s.config.Receivers)
	s.notifier.Configure(s.config)
}

func (s *server) stop(app string)  { s.troubles[[2]string{"App down", app}] = true }
func (s *server) start(app string) { delete(s.troubles, [2]string{"App down", app}) }

// run lets time pass.
func (s *server) run(d time.Duration) {
	for range d / StepInterval {
		s.now = s.now.Add(StepInterval)
		if !s.vmalertDown.Load() && !s.storeDown.Load() {
			s.post(s.evaluate())
		}
		s.notifier.Step(s.t.Context())
	}
}

// skip lets hours pass quickly, with a step at the longest interval that is not taken for sleep.
func (s *server) skip(d time.Duration) {
	const stride = 2 * time.Minute
	for range d / stride {
		s.now = s.now.Add(stride - StepInterval)
		s.run(StepInterval)
	}
}

// expect lets time pass, in which the first receiver has to get just these messages.
func (s *server) expect(d time.Duration, titles ...string) {
	s.t.Helper()
	s.run(d)
	equal(s.t, "the messages by "+s.now.Format(time.TimeOnly), s.chat.take(), titles)
}

func alertOf(trouble [2]string, start, end time.Time) alert {
	return alert{
		Labels:      map[string]string{"alertname": trouble[0], "app": trouble[1], "severity": "critical"},
		Annotations: map[string]string{"summary": trouble[1] + " is down", "description": "Run croft status."},
		StartsAt:    start, EndsAt: end,
	}
}

// evaluate returns what vmalert posts: each alert that fires, and for a quarter of an hour each that has ended.
func (s *server) evaluate() (alerts []alert) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := maps.Clone(s.troubles)
	seen[[2]string{plan.WatchdogAlert}] = true
	if s.scraperDown {
		seen = map[[2]string]bool{{plan.NoMetricsAlert}: true}
	}
	for trouble, since := range s.activeSince {
		if !seen[trouble] && trouble[0] != s.brokenRule {
			delete(s.activeSince, trouble)
			if s.now.Sub(since) > s.hold {
				s.ended[trouble] = s.now
			}
		}
	}
	for trouble := range seen {
		delete(s.ended, trouble)
		if s.activeSince[trouble].IsZero() {
			s.activeSince[trouble] = s.now
		}
		if start := s.activeSince[trouble].Add(s.hold); !start.After(s.now) && trouble[0] != s.brokenRule {
			alerts = append(alerts, alertOf(trouble, start, s.now.Add(4*StepInterval)))
		}
	}
	for trouble, end := range s.ended {
		if s.now.Sub(end) < 15*time.Minute {
			alerts = append(alerts, alertOf(trouble, end, end))
		}
	}
	return alerts
}

func (s *server) post(alerts []alert) {
	body, err := json.Marshal(alerts)
	check(s.t, err)
	answer := httptest.NewRecorder()
	s.notifier.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)))
	equal(s.t, "the answer to a post", answer.Code, http.StatusOK)
}

func (s *server) serveRules(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.vmalertDown.Load() {
		panic(http.ErrAbortHandler)
	}
	var rules []Rule
	for _, name := range []string{plan.WatchdogAlert, plan.NoMetricsAlert, "App down", "Job failed"} {
		rule := Rule{Name: name, LastEvaluation: s.now}
		if s.storeDown.Load() || name == s.brokenRule {
			rule.LastError = "connection refused"
		}
		for trouble, since := range s.activeSince {
			if trouble[0] == name {
				labels := alertOf(trouble, since, since).Labels
				rule.Alerts = append(rule.Alerts, ActiveAlert{Labels: labels, ActiveAt: since})
			}
		}
		rules = append(rules, rule)
	}
	encoded, _ := json.Marshal(rules) // they hold nothing that cannot be encoded
	fmt.Fprintf(w, `{"status": "success", "data": {"groups": [{"rules": %s}]}}`, encoded)
}

func (s *server) hasLogged(text string) bool {
	return slices.ContainsFunc(s.log, func(line string) bool { return strings.Contains(line, text) })
}
