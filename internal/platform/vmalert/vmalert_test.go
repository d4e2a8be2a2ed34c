package vmalert_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

const (
	box = `version: 1
name: box
domain: example.com
nodes: {box: {mesh: 192.168.1.10}}
ingress: {private: [192.168.1.0/24]}
users: {admin: {email: admin@example.com, groups: [administrators]}}
auth: {provider: dex}
`
	receivers = "monitoring: {alerts: {ntfy: ((secret.NTFY)), heartbeat: ((secret.BEAT))}}\n"
	backups   = "backup: {repository: /mnt/usb/backups}\n"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, more string) *spec.Spec {
	t.Helper()
	s, err := spec.Parse([]byte(box+more), t.TempDir(), platform.Check)
	must(t, err)
	return s
}

// evaluator returns the unit that evaluates a platform's alerts, which is zero if there is none.
func evaluator(t *testing.T, whole plan.Platform) plan.Unit {
	t.Helper()
	p, err := whole.Plan(plan.Local)
	must(t, err)
	for _, unit := range p.Units {
		if unit.Role == plan.AlertEvaluator {
			return unit
		}
	}
	return plan.Unit{}
}

func TestOnlyAServerSendsAlerts(t *testing.T) {
	s := parse(t, receivers+backups)
	for _, c := range []struct {
		platform        plan.Platform
		wanted, refused []string
	}{
		{
			platform.Rehearsal(s),
			[]string{"-notifier.blackhole", "croft status --local"},
			[]string{"-notifier.url", "--server", "Watchdog", "Backup too old", "certificate"},
		},
		{
			platform.Server(s),
			[]string{"-notifier.url=((state.alerts))", "croft status --server", "Watchdog", "Backup too old"},
			[]string{"-notifier.blackhole", "--local"},
		},
		{platform.Server(parse(t, "")), []string{"App down"}, []string{"Watchdog", "Backup too old"}},
	} {
		texts := fmt.Sprint(evaluator(t, c.platform).Texts())
		for _, text := range slices.Concat(c.wanted, c.refused) {
			if want := slices.Contains(c.wanted, text); strings.Contains(texts, text) != want {
				t.Errorf("beside %q, having %q should be %t", c.wanted[0], text, want)
			}
		}
	}
}

func TestItGivesWayToWhatAlreadyHasItsName(t *testing.T) {
	for more, want := range map[string]string{
		"": "vmalert",
		`apps: {vmalert: {image: "example.com/vmalert:1", port: 8880}}`:  "croft-vmalert",
		`monitoring: {scrape: [{name: vmalert, targets: ["nas:8880"]}]}`: "croft-vmalert",
	} {
		if got := evaluator(t, platform.Server(parse(t, more))).Name; got != want {
			t.Errorf("with %s it is named %q, want %q", more, got, want)
		}
	}
}

func TestAServerWithReceiversCannotTurnItsAlertsOff(t *testing.T) {
	for _, off := range [][]string{{"vmalert"}, {"vmagent"}, {"victoria-metrics", "vmagent", "grafana"}} {
		components := "components: {" + strings.Join(off, ": {enabled: false}, ") + ": {enabled: false}}\n"
		if unit := evaluator(t, platform.Server(parse(t, components))); unit.Component != nil {
			t.Errorf("it still runs without %s", off)
		}
		_, err := spec.Parse([]byte(box+components), t.TempDir(), platform.Check, platform.CheckServer)
		must(t, err)
		_, err = spec.Parse([]byte(box+components+receivers), t.TempDir(), platform.Check, platform.CheckServer)
		want := fmt.Sprintf("components.%s.enabled: without %[1]s a server has no alerts to send", off[0])
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	s := parse(t, receivers+"components: {node-exporter: {enabled: false}}")
	if got := fmt.Sprint(platform.LocalWarnings(platform.Server(s))); !strings.Contains(got, "about disks and memory") {
		t.Errorf("without node-exporter the warnings are %s", got)
	}
}
