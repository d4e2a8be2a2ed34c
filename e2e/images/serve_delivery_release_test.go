//go:build linux && release

package images

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/croft/croft/e2e/ntfy"
	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/internal/notify"
)

// alertPatience is much more than a rule's delay and the notifier's together.
const alertPatience = 10 * time.Minute

func awaitMessages(t *testing.T, phone *ntfy.Server, topic string, count int) []ntfy.Message {
	t.Helper()
	for deadline := time.Now().Add(alertPatience); ; time.Sleep(time.Second) {
		if messages := phone.Messages(topic); len(messages) >= count {
			return messages
		} else if time.Now().After(deadline) {
			t.Fatalf("%s has %v, and not %d messages", topic, messages, count)
		}
	}
}

func TestReleaseNtfyHearsOfAStoppedAppAndOfItsEnd(t *testing.T) {
	s, phone := newServerWithNtfy(t)
	s.addApps("  notes: {image: REGISTRY/echo:1.0, port: 8080, health: /health, env: {LISTEN: ((listen))}}\n")
	s.Edit("  alerts:\n", "  alerts:\n    heartbeat: ((secret.BEAT))\n"+
		"    webhook: ((secret.HOOK))\n    slack: ((secret.WRONG))\n")
	s.SetSecret("BEAT", phone.URL("beats"))
	s.SetSecret("HOOK", phone.URL("hook"))
	s.SetSecret("WRONG", strings.Replace(phone.URL("chat"), "tk_0", "tk_x", 1))
	s.serve()
	awaitMessages(t, phone, "beats", 1)

	family := s.processes()
	isApp := func(pid int) bool { return strings.HasSuffix(procfs.Status(pid, "Name"), "echo") }
	must(t, syscall.Kill(family[slices.IndexFunc(family, isApp)], syscall.SIGSTOP))
	alert := awaitMessages(t, phone, "alerts", 1)[0]
	t.Logf("%s\n%s", alert.Title, alert.Message)
	must(t, differs("App down on box", alert.Title))
	contains(t, alert.Message, "notes is down (since ", "croft logs notes --server")

	t.Log("The notifier knows an alert in vmalert's list by the labels that vmalert has posted.")
	var posted struct {
		Alerts []struct{ Labels map[string]string }
	}
	must(t, json.Unmarshal([]byte(awaitMessages(t, phone, "hook", 1)[0].Message), &posted))
	rules, err := notify.FetchRules(t.Context(), s.Direct("vmalert", "http"))
	must(t, err)
	appDown := rules[slices.IndexFunc(rules, func(r notify.Rule) bool { return r.Name == "App down" })]
	must(t, differs(posted.Alerts[0].Labels, appDown.Alerts[0].Labels))

	t.Log("The status and the log name the receiver that fails, and not its address.")
	var said string
	eventually(t, "the status names slack", func() error {
		said = s.Try("", "status", "--server").Stdout
		return differs(true, strings.Contains(said, "the receiver slack has failed since"))
	})
	said += s.Croft("logs", "--server", "croft.alerts")
	contains(t, said, fmt.Sprint("it answers ", http.StatusUnauthorized), "sent by ntfy: App down on box")
	must(t, differs(false, strings.Contains(said, "tk_")))

	t.Log("The app comes back with the whole server, so vmalert never sees the alert end.")
	s.killCroft()
	s.serve()
	messages := awaitMessages(t, phone, "alerts", 2)
	t.Logf("%s\n%s", messages[1].Title, messages[1].Message)
	must(t, differs("Over: App down on box", messages[1].Title))
	contains(t, messages[1].Message, "Over: notes is down (from ")
	must(t, differs(2, len(messages)))
}
