package rendered

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"
	"time"

	"sigs.k8s.io/yaml"
)

type alertRule struct {
	UID, For, Condition string
	Annotations         map[string]string
	Data                []struct {
		RefID string
		Model struct{ Expr, Expression string }
	}
}

type alertGroup struct {
	Name, Interval string
	Rules          []alertRule
}

type policy struct {
	Receiver string
	Matchers [][]string `json:"object_matchers"`
	Wait     string     `json:"group_wait"`
	Interval string     `json:"group_interval"`
	Repeat   string     `json:"repeat_interval"`
	Muted    []string   `json:"mute_time_intervals"`
	Routes   []policy
}

// provisioning is all of Grafana's alert files together.
type provisioning struct {
	Groups        []alertGroup
	ContactPoints []struct {
		Name      string
		Receivers []struct{ Settings struct{ URL string } }
	}
	Policies                         []policy
	DeleteRules, DeleteContactPoints []struct{ UID string }
}

func (c *cluster) provisioning() (all provisioning) {
	o := c.get("ConfigMap", "grafana", "alerts")
	equal(c.t, "the label", o.Labels["grafana_alert"], "1")
	files := o.data(c.t)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var f provisioning
		check(c.t, wrap(name, yaml.Unmarshal([]byte(files[name]), &f)))
		all = provisioning{
			append(all.Groups, f.Groups...),
			append(all.ContactPoints, f.ContactPoints...),
			append(all.Policies, f.Policies...),
			append(all.DeleteRules, f.DeleteRules...),
			append(all.DeleteContactPoints, f.DeleteContactPoints...),
		}
	}
	return all
}

// history is how many minutes of samples a case has. Its rule is judged at the end of them.
const history = 90

// A store is the real VictoriaMetrics.
type store struct {
	t   *testing.T
	url string
	end time.Time
}

func startStore(t *testing.T) store {
	t.Helper()
	address := freeAddress(t)
	program := obtain(t, nil, "victoria-metrics")
	daemon(t, program, "-httpListenAddr="+address, "-storageDataPath="+t.TempDir(), "-search.disableCache")
	s := store{t, "http://" + address, time.Now().Add(-time.Hour).Truncate(time.Minute)}
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		response, err := http.Get(s.url + "/health")
		if err == nil {
			check(t, response.Body.Close())
			return s
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func (s store) post(path string, query url.Values, body string) []byte {
	response, err := http.Post(s.url+path+"?"+query.Encode(), "text/plain", strings.NewReader(body))
	check(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		s.t.Fatalf("%s: %v %s", query, err, answer)
	}
	return answer
}

// load takes a series on each line, then its values. A value is a number, or "-" for none, and lasts until the next;
// after an @ is the minute that it starts at. NOW-N is N hours before the end.
func (s store) load(label, series string) {
	var samples strings.Builder
	for line := range strings.Lines(series) {
		words := strings.Fields(line)
		for second := 0; len(words) > 0 && second <= history*60; second += 15 {
			value := "-"
			for _, word := range words[1:] {
				next, from, _ := strings.Cut(word, "@")
				if minute, _ := strconv.Atoi(from); minute*60 <= second {
					value = next
				}
			}
			if hours, ok := strings.CutPrefix(value, "NOW"); ok {
				offset, err := time.ParseDuration(hours + "h")
				check(s.t, err)
				value = fmt.Sprint(s.end.Add(offset).Unix())
			}
			if value != "-" {
				at := s.end.Add(time.Duration(second-history*60) * time.Second).UnixMilli()
				fmt.Fprintln(&samples, words[0], value, at)
			}
		}
	}
	s.post("/api/v1/import/prometheus", url.Values{"extra_label": {label}}, samples.String())
}

// firing returns the summary of each alert whose condition has held at every evaluation of its pending period.
func (s store) firing(label string, r alertRule) (summaries []string) {
	pending, err := time.ParseDuration(r.For)
	check(s.t, err)
	var side string
	var limit float64
	_, err = fmt.Sscanf(r.Data[1].Model.Expression, "$"+r.Data[0].RefID+" %s %g", &side, &limit)
	check(s.t, err)
	equal(s.t, "the condition", r.Condition, r.Data[1].RefID)

	held, evaluations := map[string]int{}, 0
	for at := s.end.Add(-pending); !at.After(s.end); at, evaluations = at.Add(time.Minute), evaluations+1 {
		var answer struct {
			Data struct {
				Result []struct {
					Metric map[string]string
					Value  [2]json.Number
				}
			}
		}
		query := url.Values{"query": {r.Data[0].Model.Expr}, "time": {fmt.Sprint(at.Unix())}, "extra_label": {label}}
		check(s.t, json.Unmarshal(s.post("/api/v1/query", query, ""), &answer))
		for _, result := range answer.Data.Result {
			value, err := result.Value[1].Float64()
			check(s.t, err)
			tooHigh, tooLow := side == ">" && value > limit, side == "<" && value < limit
			if tooHigh || tooLow {
				held[s.annotate(r, "summary", result.Metric)]++
				equal(s.t, r.UID+" says what to do", len(s.annotate(r, "description", result.Metric)) > 30, true)
			}
		}
	}
	maps.DeleteFunc(held, func(_ string, times int) bool { return times != evaluations })
	return slices.Sorted(maps.Keys(held))
}

func (s store) annotate(r alertRule, key string, labels map[string]string) string {
	parsed, err := template.New(r.UID).Option("missingkey=error").Parse("{{ $labels := . }}" + r.Annotations[key])
	check(s.t, err)
	var text strings.Builder
	check(s.t, parsed.Execute(&text, labels))
	return text.String()
}

func TestEachAlertFiresWhenItShouldAndOnlyThen(t *testing.T) {
	s, rules := startStore(t), map[string]alertRule{}
	for _, group := range shared(t, fullExample(t)).provisioning().Groups {
		for _, rule := range group.Rules {
			rules[strings.TrimPrefix(rule.UID, "croft-")] = rule
		}
	}
	var cases map[string][]struct {
		Case, Series string
		Fires        []string
	}
	check(t, yaml.UnmarshalStrict(readFolder(t, "testdata", "alert-cases.yaml")["alert-cases.yaml"], &cases))
	equal(t, "the rules with cases", slices.Sorted(maps.Keys(cases)), slices.Sorted(maps.Keys(rules)))
	for uid, all := range cases {
		for i, c := range all {
			s.load(fmt.Sprint("case=", uid, i), c.Series)
		}
	}
	s.post("/internal/force_flush", nil, "")
	for uid, all := range cases {
		outcomes := map[bool]bool{}
		for i, c := range all {
			outcomes[len(c.Fires) > 0] = true
			equal(t, uid+", "+c.Case, s.firing(fmt.Sprint("case=", uid, i), rules[uid]), c.Fires)
		}
		equal(t, uid+" has both kinds of case", len(outcomes), 2)
	}
}

func TestAlertsGoWhereCroftYAMLSays(t *testing.T) {
	const slack, heartbeat = "slack: ((secret.SLACK))", "heartbeat: ((secret.BEAT))"
	isWatchdog, never := [][]string{{"alertname", "=", "Watchdog"}}, []string{"croft-always"}
	pinged := policy{Receiver: "heartbeat", Matchers: isWatchdog, Wait: "0s", Interval: "1m", Repeat: "1m"}
	for receivers, want := range map[string]struct {
		root   string
		routes []policy
	}{
		"":                       {},
		slack:                    {"slack", []policy{{Matchers: isWatchdog, Muted: never}}},
		heartbeat:                {"heartbeat", []policy{pinged, {Muted: never}}},
		slack + ", " + heartbeat: {"slack", []policy{pinged}},
	} {
		c := deploy(t, bare+"monitoring: {alerts: {"+receivers+"}}\n")
		all, env := c.provisioning(), c.get("Secret", "grafana", "grafana-env").data(t)
		root := append(all.Policies, policy{})[0]
		equal(t, "the default receiver", root.Receiver, want.root)
		equal(t, "routes", root.Routes, want.routes)
		defined := strings.Count(receivers, ":")
		equal(t, "contact points", []int{len(all.ContactPoints), len(all.DeleteContactPoints)},
			[]int{defined, 2 - defined})
		for _, point := range all.ContactPoints {
			secret := map[string]string{"slack": "SLACK", "heartbeat": "BEAT"}[point.Name]
			variable := strings.TrimPrefix(point.Receivers[0].Settings.URL, "$")
			equal(t, point.Name, cmp.Or(env[variable], "unset"), madeUp(secret))
		}
		var groups []string
		for _, group := range all.Groups {
			groups = append(groups, group.Name+" "+group.Interval)
		}
		equal(t, "groups", groups, []string{"kubernetes 1m", "mesh 1m", "node-health 1m", "watchdog 1m"})
		equal(t, "rules to delete, with no backup", len(all.DeleteRules), 2)
	}
}
