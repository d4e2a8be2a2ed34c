package notify

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	down, over = "App down on box", "Over: App down on box"
	minute     = time.Minute
)

// alerted returns a server that has just told of an app that is down.
func alerted(t *testing.T) *server {
	t.Helper()
	s := newServer(t)
	s.stop("notes")
	s.expect(minute, down)
	return s
}

func TestAlertsOfOneKindShareAMessageAndAreRepeatedUntilTheyEnd(t *testing.T) {
	s := newServer(t)
	s.config.Timezone = "Europe/Paris"
	s.notifier.Configure(s.config)
	s.stop("wiki")
	s.expect(StepInterval)
	s.stop("notes")
	s.troubles[[2]string{"Job failed", "cloud"}] = true
	s.expect(minute, down+" (2)", "Job failed on box")
	delete(s.troubles, [2]string{"Job failed", "cloud"})
	s.start("wiki")
	s.expect(minute, down, "Over: Job failed on box")

	s.skip(11*time.Hour + 50*minute)
	s.expect(5 * minute)
	s.expect(10*minute, down)
	equal(t, "the reminder", s.chat.last, down+"\nnotes is down (since 2 Mar 13:00 CET)\n\nRun croft status.")
	s.start("notes")
	s.expect(minute, over)
	equal(t, "the end", s.chat.last, over+"\nOver: notes is down (from 2 Mar 13:00 CET to 3 Mar 01:08 CET)")
	s.expect(20 * minute)
	equal(t, "alerts that are remembered", len(s.notifier.ledger.Alerts), 0)

	s.stop("notes")
	s.expect(minute, down)
}

func TestAnAlertDatesFromItsCauseAndNotFromTheEndOfItsWait(t *testing.T) {
	s := newServer(t)
	s.hold = 10 * minute
	s.stop("notes")
	s.expect(9 * minute)
	s.expect(3*minute, down)
	equal(t, "the alert", s.chat.last, down+"\nnotes is down (since 2 Mar 12:00 UTC)\n\nRun croft status.")
}

func TestFlappingSendsLittle(t *testing.T) {
	s := newServer(t)
	s.stop("notes")
	s.run(StepInterval)
	s.start("notes")
	s.expect(5 * minute)

	s.stop("notes")
	s.expect(minute, down)
	s.start("notes")
	s.run(StepInterval)
	s.stop("notes")
	s.expect(5 * minute)

	s.start("notes")
	s.expect(minute, over)
	s.stop("notes")
	s.expect(4 * minute)
	s.expect(minute, down)
}

func TestAnAlertThatGoesOnIsNeitherRepeatedNorEndedByAnInterruption(t *testing.T) {
	for name, interrupt := range map[string]func(*server){
		"a reboot":            func(s *server) { s.reboot(minute) },
		"hours with no power": func(s *server) { s.reboot(5 * time.Hour) },
		"sleep":               func(s *server) { s.now = s.now.Add(time.Hour); s.restartVmalert() },
		"vmalert's restart":   (*server).restartVmalert,
		"a rule that fails":   func(s *server) { s.brokenRule = "App down"; s.restartVmalert(); s.run(10 * minute) },
		"metrics that take a while to return": func(s *server) {
			s.storeDown.Store(true)
			s.run(2 * minute)
			s.storeDown.Store(false)
			s.start("notes")
			s.run(2 * minute)
			s.stop("notes")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := alerted(t)
			// It is pending again for longer than any fixed time that silence could be given.
			s.hold = 20 * minute
			interrupt(s)
			s.brokenRule = ""
			s.expect(25 * minute)
			s.start("notes")
			s.expect(minute, over)
			equal(t, "its start", strings.Contains(s.chat.last, "from 2 Mar 12:00 UTC"), true)
		})
	}
}

func TestAnEndThatVmalertNeverSawIsSentOnce(t *testing.T) {
	s := alerted(t)
	s.start("notes")
	// The reminder is overdue by then, and would be untrue.
	s.reboot(20 * time.Hour)
	s.expect(2 * minute)
	s.expect(2*minute, over)
	s.reboot(0)
	s.expect(10 * minute)
}

func TestItSaysWhenNothingEvaluatesTheRules(t *testing.T) {
	for cause, outage := range map[string]func(*server) *atomic.Bool{
		"vmalert does not answer":               func(s *server) *atomic.Bool { return &s.vmalertDown },
		"vmalert cannot query victoria-metrics": func(s *server) *atomic.Bool { return &s.storeDown },
	} {
		t.Run(cause, func(t *testing.T) {
			s := alerted(t)
			outage(s).Store(true)
			s.expect(5 * minute)
			s.expect(minute, "Alerting down on box")
			equal(t, s.chat.last, strings.Contains(s.chat.last, cause+", so no other alert can fire"), true)
			s.reboot(minute)
			s.expect(10 * minute)
			outage(s).Store(false)
			s.expect(5*minute, "Over: Alerting down on box")
		})
	}
}

func TestItSaysWhyTheServerCannotStart(t *testing.T) {
	s := newServer(t)
	s.vmalertDown.Store(true)
	s.startFailure = "the disk is late"
	s.reboot(minute)
	s.expect(minute)
	s.vmalertDown.Store(false)
	s.startFailure = ""
	s.expect(5 * minute)

	// Nothing can be saved on a full disk.
	s.vmalertDown.Store(true)
	s.startFailure, s.file = "the disk is full", filepath.Join(t.TempDir(), "none", "alerts.json")
	s.reboot(minute)
	s.expect(3*minute, "Server down on box")
	equal(t, s.chat.last, strings.Contains(s.chat.last, "could not start: the disk is full"), true)
	s.expect(20 * minute)
	s.startFailure = ""
	s.expect(2 * minute)
	s.vmalertDown.Store(false)
	s.expect(5*minute, "Over: Server down on box")
}

func TestNothingEndsForLackOfMetrics(t *testing.T) {
	s := alerted(t)
	s.scraperDown = true
	s.expect(20*minute, "No metrics on box")
	s.scraperDown = false
	s.expect(5*minute, "Over: No metrics on box")
}

func TestAChannelThatFailsCatchesUpAlone(t *testing.T) {
	s, hook := newServer(t), newInbox(t)
	s.configure(func(r *Receivers) { r.Webhook = hook.url })
	hook.setRefusal(unavailable)
	s.stop("notes")
	s.expect(minute, down)
	equal(t, "problems after two failures", s.notifier.Problems(), nil)
	s.expect(time.Hour)
	equal(t, "problems", s.notifier.Problems(), []string{
		"the receiver webhook has failed since 2026-03-02 12:00:45 UTC: it answers 503 Service Unavailable",
	})
	equal(t, "it backs off", hook.tries < 20, true)
	equal(t, "the failure is logged", s.hasLogged("webhook has failed"), true)

	t.Log("It hears of an alert that has come and gone meanwhile, even after a restart.")
	s.start("notes")
	s.expect(minute, over)
	s.reboot(minute)
	s.expect(2 * minute)
	hook.setRefusal(nil)
	s.expect(6 * minute)
	equal(t, "the webhook's messages", hook.take(), []string{over})
	equal(t, "problems", s.notifier.Problems(), nil)
}

func TestARefusedMessageHoldsUpNoOtherAndAServiceSetsThePace(t *testing.T) {
	s := newServer(t)
	s.chat.setRefusal(func(w http.ResponseWriter, text string) bool {
		if !strings.HasPrefix(text, down) {
			return false
		}
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	s.stop("notes")
	s.troubles[[2]string{"Job failed", "cloud"}] = true
	s.expect(10 * minute)
	equal(t, "tries", s.chat.tries, 1)
	s.expect(minute, "Job failed on box")
}

func TestAChannelThatIsAddedHearsOfWhatFires(t *testing.T) {
	s, hook := alerted(t), newInbox(t)
	s.configure(func(r *Receivers) { r.Webhook = hook.url })
	s.expect(minute)
	equal(t, "the webhook's messages", hook.take(), []string{down})

	s.configure(func(r *Receivers) { r.Webhook = "" })
	s.start("notes")
	s.expect(minute, over)
	s.configure(func(r *Receivers) { r.Webhook = hook.url })
	s.expect(minute)
	equal(t, "its messages after it has been away", hook.take(), nil)
}

func TestTheHeartbeatIsCalledOnlyWhileAlertingWorks(t *testing.T) {
	s, heart := newServer(t), newInbox(t)
	s.configure(func(r *Receivers) { r.Heartbeat = heart.url })
	beatsIn := func(d time.Duration) int {
		s.run(minute)
		heart.take()
		s.run(d)
		return len(heart.take())
	}
	equal(t, "with nothing wrong", beatsIn(10*minute), 10)
	equal(t, "messages about the watchdog", s.chat.take(), nil)
	for name, isDown := range map[string]*atomic.Bool{"vmalert": &s.vmalertDown, "the store": &s.storeDown} {
		isDown.Store(true)
		equal(t, "without "+name, beatsIn(2*minute), 0)
		isDown.Store(false)
		equal(t, "with "+name+" again", beatsIn(2*minute), 2)
	}

	s.chat.setRefusal(unavailable)
	s.stop("notes")
	s.run(2 * minute)
	equal(t, "while an alert can reach nobody", beatsIn(5*minute), 0)
	s.chat.setRefusal(nil)
	results, err := s.notifier.Test(t.Context())
	check(t, err)
	equal(t, "the test", results, []Result{{Channel: "slack"}, {Channel: "heartbeat"}})
	equal(t, "problems", s.notifier.Problems(), nil)
	equal(t, "after the test", beatsIn(2*minute), 2)
	equal(t, "messages", s.chat.take(), []string{"Test alert on box", down})
}

func TestNothingIsSentWhileItIsMuted(t *testing.T) {
	s, heart := newServer(t), newInbox(t)
	s.muted = errors.New("not taken over")
	s.configure(func(r *Receivers) { r.Heartbeat = heart.url })
	s.stop("notes")
	s.stop("wiki")
	s.expect(5 * minute)
	s.start("wiki")
	s.expect(5 * minute)
	if _, err := s.notifier.Test(t.Context()); !errors.Is(err, s.muted) {
		t.Errorf("the test gave %v", err)
	}
	equal(t, "requests", s.chat.tries+heart.tries, 0)

	s.muted = nil
	s.expect(minute, down)
	equal(t, "it names what came and went", strings.Contains(s.chat.last, "wiki"), false)
	equal(t, "beats", heart.tries, 1)
}

func TestItWorksWithoutItsFile(t *testing.T) {
	s := alerted(t)
	for _, damage := range []string{`{"alerts": {"a`, `null`, `{"alerts": {"a": null}, "sent": {}}`} {
		check(t, os.WriteFile(s.file, []byte(damage), 0o600))
		s.reboot(0)
		s.expect(minute, down)
	}
	equal(t, "the damage is logged", s.hasLogged("is damaged"), true)

	s.file = filepath.Join(t.TempDir(), "gone", "alerts.json")
	s.reboot(0)
	s.expect(10*minute, down)
	equal(t, "the failure to write is logged", s.hasLogged("a restart would send alerts again"), true)
}

func TestWithNoReceiverNothingIsKept(t *testing.T) {
	s := newServer(t)
	s.configure(func(r *Receivers) { *r = Receivers{} })
	s.stop("notes")
	s.expect(minute)
	if _, err := os.Stat(s.file); err == nil {
		t.Error("it has written its file")
	}
}

func TestAPostThatIsNoListOfAlertsIsRefused(t *testing.T) {
	s := newServer(t)
	for _, body := range []string{"", "{}", `[{"labels": 1}]`, "[" + strings.Repeat(" ", maxPost) + "]"} {
		answer := httptest.NewRecorder()
		s.notifier.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		equal(t, "the answer", answer.Code, http.StatusBadRequest)
	}
}
