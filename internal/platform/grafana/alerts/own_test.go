package alerts

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// mistakes returns what is wrong with a file, whose first line it supplies.
func mistakes(content string) spec.Problems {
	file := spec.Extra{Path: "alerts/a.yaml", Name: "a.yaml", Content: "apiVersion: 1\n" + content + "\n"}
	env := map[string]plan.Text{"SECRET": "((secret.SECRET))", "MODE": "HTML", "SOON": "soon"}
	return readOwn([]spec.Extra{file}, spec.Alerts{Slack: "((secret.SLACK))"}, env).problems
}

const (
	aQuery = "{refId: A, datasourceUid: victoriametrics, relativeTimeRange: {from: 600, to: 0}, model: {expr: up}}"
	aRule  = "{uid: a, title: A, condition: A, data: [" + aQuery + "]}"
	aGroup = "groups: [{name: g, folder: F, interval: 1m, rules: [" + aRule + "]}]"
)

func groupWith(old, replacement string) string { return strings.Replace(aGroup, old, replacement, 1) }
func ruleWith(keys string) string              { return groupWith("title: A", "title: A, "+keys) }
func routeWith(keys string) string             { return "policies: [{receiver: slack, routes: [{" + keys + "}]}]" }
func timingWith(keys string) string {
	return "muteTimes: [{name: m, time_intervals: [{" + keys + "}]}]"
}
func templateOf(text string) string { return "templates: [{name: t, template: '" + text + "'}]" }

func receiverOf(kind, settings string) string {
	return fmt.Sprintf("contactPoints: [{name: c, receivers: [{uid: r, type: %s, settings: {%s}}]}]", kind, settings)
}

func webhookWith(old, replacement string) string {
	return strings.Replace(receiverOf("webhook", "url: $SECRET"), old, replacement, 1)
}

func TestWhatGrafanaRefusesIsNamedOnceByFileAndLine(t *testing.T) {
	long := strings.Repeat("é", 96)
	for _, c := range [][2]string{
		{groupWith("from: 600", "from: 0"), "time range is empty"},
		{groupWith("from: 600, to: 0", "from: 0, to: 600"), "time range is empty"},
		{groupWith("from: 600, to: 0", "form: 600"), "time range is empty"},
		{groupWith("600", "10m"), "from is a whole number of seconds"},
		{groupWith("600", `"600"`), "from is a whole number of seconds"},
		{groupWith("600", "600.0"), "from is a whole number of seconds"},
		{groupWith("{from: 600, to: 0}", "600"), "relativeTimeRange is a mapping"},
		{groupWith("{from: 600, to: 0}", "null"), "needs relativeTimeRange"},
		{groupWith("{expr: up}", "up"), "model is a mapping"},
		{groupWith("expr: up", "queryType: 1"), "queryType is text"},
		{groupWith("1m", "0m"), "interval is a multiple of 10s"},
		{groupWith("1m", "1m1h"), "interval is a multiple of 10s"},
		{groupWith("name: g", "name: "+long), "at most 190 bytes"},
		{groupWith("name: g", "name: ' '"), "needs name"},
		{groupWith("folder: F", "folder: /"), "the name of a folder"},
		{groupWith("title: A", "title: "+long), "at most 190 bytes"},
		{groupWith("title: A", "title: null"), "needs title"},
		{groupWith("title: A", "title: [A]"), "title is text"},
		{groupWith("uid: a", "uid: a.b"), "uid is at most 40"},
		{groupWith("condition: A", "condition: B"), "condition is one of A"},
		{groupWith(aRule, aRule+", "+aRule), `uid "a" is taken`},
		{ruleWith("for: 30s1m"), "for is a duration"},
		{ruleWith("for: 999y"), "for is a duration"},
		{ruleWith("for: $SOON"), "for is a duration"},
		{ruleWith("isPaused: no"), "true or false"},
		{ruleWith("panelId: first"), "a whole number"},
		{ruleWith("missing_series_evals_to_resolve: 0"), "from 1 up"},
		{ruleWith("labels: [a]"), "labels is a mapping"},
		{ruleWith("labels: {__grafana_receiver__: a}"), "Grafana's own"},
		{ruleWith("annotations: {summary: {a: b}}"), "an annotation is text"},
		{ruleWith("annotations: {__dashboardUid__: d}"), "go together"},
		{ruleWith("annotations: {__dashboardUid__: d, __panelId__: p}"), "a whole number"},
		{ruleWith("notification_settings: {receiver: pager}"), "no file defines the contact point"},
		{ruleWith("notification_settings: {receiver: slack, repeat_interval: 0s}"), "not zero"},

		{webhookWith("uid: r", "uid: my phone"), "uid is at most 40"},
		{webhookWith("uid: r", "uid: "+strings.Repeat("r", 41)), "uid is at most 40"},
		{webhookWith("uid: r", "uid: r, disableResolveMessage: yes"), "true or false"},
		{webhookWith("{url: $SECRET}", "text"), "settings is a mapping"},
		{receiverOf("webhok", "url: u"), `did you mean "webhook"`},
		{receiverOf("webhook", "uri: u"), "needs the setting url"},
		{receiverOf("webhook", "url: u, headers: {authorization: a}"), "authorization_credentials"},
		{receiverOf("webhook", "url: u, headers: {Priority: 5}"), "put it in quotes"},
		{receiverOf("webhook", "url: u, username: a, password: b, authorization_credentials: c"), "either"},
		{receiverOf("email", "addresses: [a@example.com]"), "addresses is text"},
		{receiverOf("email", "addresses: a@example.com, singleEmail: 'true'"), "without quotes"},
		{receiverOf("slack", "token: $SECRET"), "needs the setting recipient"},
		{receiverOf("slack", "url: $SECRET, mentionChannel: all"), "one of here, channel"},
		{receiverOf("telegram", "bottoken: $SECRET"), "needs the setting chatid"},
		{receiverOf("telegram", "bottoken: t, chatid: 1, parse_mode: $SOON"), "parse_mode is one of"},
		{receiverOf("pushover", "userKey: u, apiToken: t, priority: high"), "a whole number"},
		{receiverOf("kafka", "kafkaRestProxy: p, kafkaTopic: t, apiVersion: v3"), "kafkaClusterId"},
		{receiverOf("mqtt", "brokerUrl: u, topic: t, qos: 3"), "0, 1 or 2"},
		{receiverOf("jira", "api_url: u, project: p, issue_type: i, user: u"), "needs the setting password"},
		{receiverOf("opsgenie", "apiKey: k, responders: [{type: team}]"), "a responder needs one of"},
		{receiverOf("sns", "topic_arn: alerts"), "an ARN"},
		{receiverOf("threema", "gateway_id: ABCDEFGH, recipient_id: ABCDEFGH, api_secret: s"), "the first is *"},
		{receiverOf("wecom", "secret: s, corp_id: c"), "agent_id"},

		{routeWith("receiver: pager"), "no file defines the contact point"},
		{routeWith("active_time_intervals: [nights]"), "no file defines the mute timing"},
		{routeWith("group_interval: 0s"), "not zero"},
		{routeWith("group_wait: 0"), "put it in quotes"},
		{routeWith("continue: yes"), "true or false"},
		{routeWith("group_by: alertname"), "group_by is a list"},
		{routeWith("group_by: [a, a]"), "twice"},
		{routeWith("group_by: [a, '...']"), "either '...'"},
		{routeWith("matchers: [severity]"), "a matcher is"},
		{routeWith("matchers: [[a, '=', b]]"), "a matcher is"},
		{routeWith("match_re: {a: '*'}"), "regular expression"},
		{routeWith("object_matchers: [[a, '==', b]]"), "operator is one of"},
		{routeWith("object_matchers: [[a, '=', 1]]"), "put it in quotes"},
		{routeWith("object_matchers: [[a, '=~', '(']]"), "regular expression"},
		{routeWith("object_matchers: [a = b]"), "an object matcher is"},

		{timingWith("times: [{start_time: '22:00', end_time: '06:00'}]"), "past midnight"},
		{timingWith("times: [{start_time: '9:00', end_time: '17:00'}]"), "couldn't parse timestamp"},
		{timingWith("times: ['09:00']"), "wrong form"},
		{timingWith("weekdays: ['saturday:sunday']"), "starts on sunday"},
		{timingWith("weekdays: monday"), "weekdays is a list"},
		{timingWith("days_of_month: ['32']"), "out of range"},
		{timingWith("months: [jan]"), "not a valid month"},
		{timingWith("years: ['2031:2030']"), "before start year"},
		{timingWith("location: Europe/Atlantis"), "unknown time zone"},

		{"templates: [{name: t}]", "needs template"},
		{templateOf("{{ if .Alerts }}"), "does not parse"},
		{templateOf("{{ humanize 1 }}"), `"humanize" not defined`},
		{templateOf("{{ $labels.a }}"), "undefined variable"},

		{"deleteRules: [a]", "is a mapping, with uid"},
		{"deleteContactPoints: [{uid: a, orgId: 2}]", "orgId is 1"},
		{"deleteContactPoints: [{uid: croft-slack}]", "still names"},
		{"deleteMuteTimes: [{name: croft-always}]", "still names"},
		{"deleteContactPoints: [{uid: r}]\n" + webhookWith("", "") + "\n" + routeWith("receiver: c"), "still names"},
	} {
		problems := mistakes(c[0])
		if len(problems) != 1 {
			t.Errorf("%s\nhas the problems %v, want one with %s", c[0], problems, c[1])
		} else if got := problems.Error(); !strings.Contains(got, "alerts/a.yaml:2:") || !strings.Contains(got, c[1]) {
			t.Errorf("%s\ngot %s, want %s", c[0], got, c[1])
		}
	}
}

func TestWhatGrafanaAcceptsPasses(t *testing.T) {
	expression := "{refId: B, datasourceUid: __expr__, relativeTimeRange: {from: 0, to: 0}, model: {type: math}}"
	for _, content := range []string{
		groupWith(aRule, aRule+", "+strings.Replace(aRule, "uid: a", "uid: same-title", 1)),
		groupWith(aQuery, aQuery+", "+expression),
		groupWith("from: 600, to: 0", "from: 600"),
		groupWith("1m", "1m0s"),
		ruleWith("for: 0, isPaused: 'false', panelId: 0, dashboardUid: '', labels: {floor: 1}, annotations: null"),
		ruleWith("annotations: {__dashboardUid__: d, __panelId__: '4'}"),
		ruleWith("notification_settings: {receiver: slack, group_wait: 0, group_by: ['...', alertname]}"),
		webhookWith("uid: r", "uid: $SECRET"),
		webhookWith("type: webhook", "type: $SECRET"),
		receiverOf("Webhook", "URL: '${SECRET}', maxAlerts: 5, headers: {Title: a}, unknown: [1]"),
		receiverOf("LINE", "token: $SECRET"),
		receiverOf("slack", "url: $SECRET"),
		receiverOf("slack", "token: $SECRET, recipient: '#alerts'"),
		receiverOf("telegram", "bottoken: $SECRET, chatid: -100, parse_mode: $MODE, message_thread_id: $SECRET"),
		receiverOf("pushover", "userKey: u, apiToken: t, priority: '1', okPriority: -1"),
		receiverOf("opsgenie", "apiKey: k, responders: [{type: Team, name: ops}]"),
		"contactPoints: [{name: empty, receivers: []}]",
		routeWith("receiver: '', routes: null, group_wait: 0s, continue: true, group_by: ['...']"),
		routeWith(`matchers: ['a = b', '{a=~"b.*", c!="d"}', '"k8s.pod"="a"'], object_matchers: [[a, '=~', 'b$$']]`),
		timingWith("times: [{start_time: 22:00, end_time: 24:00}], weekdays: [Monday, 'sunday:saturday'], " +
			"days_of_month: [1, '-3:-1'], months: ['1:3', may], years: [2030], location: Asia/Tokyo"),
		timingWith(""),
		templateOf(`{{ define "a" }}{{ range $a := .Alerts }}{{ $a.Status | toUpper }}{{ end }}{{ end }}`),
		templateOf(`{{ coll.Dict "a" 1 | data.ToJSON }} {{ template "elsewhere" . }}`),
		"deleteContactPoints: [{orgId: 1, uid: gone}]\ndeleteMuteTimes: [{name: gone}]\ndeleteRules: [{uid: gone}]",
		"deleteContactPoints: [{uid: r}]\n" + webhookWith("", ""),
	} {
		if problems := mistakes(content); len(problems) > 0 {
			t.Errorf("%s\nis refused: %v", content, problems)
		}
	}
}

func TestAValueOfTheWrongShapeNeverCrashesTheChecks(t *testing.T) {
	contents := []string{
		ruleWith("labels: {a: b}, annotations: {__panelId__: 1}, notification_settings: {receiver: slack}"),
		routeWith("object_matchers: [[a, '=~', b]], matchers: [a=b], match_re: {a: b}, group_by: [a]"),
		timingWith("times: [{start_time: '01:00', end_time: '02:00'}], weekdays: [monday], location: UTC"),
		templateOf("a"), "deleteContactPoints: [{uid: a}]",
	}
	for kind := range receiverTypes {
		const nested = "headers: {a: b}, responders: [{type: a}], sigv4: {access_key: a}"
		contents = append(contents, receiverOf(kind, nested))
	}
	for _, content := range contents {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(content), &root); err != nil {
			t.Fatal(err)
		}
		for queue := []*yaml.Node{root.Content[0]}; len(queue) > 0; queue = queue[1:] {
			n, original := queue[0], *queue[0]
			queue = append(queue, n.Content...)
			for _, shape := range []any{nil, "a", 1, []any{nil}, map[string]any{"a": nil}} {
				if err := n.Encode(shape); err != nil {
					t.Fatal(err)
				}
				text, err := yaml.Marshal(&root)
				if err != nil {
					t.Fatal(err)
				}
				for _, problem := range mistakes(string(text)) {
					if problem.File != "alerts/a.yaml" || problem.Line < 1 {
						t.Errorf("%s\nhas a problem with no place: %+v", text, problem)
					}
				}
			}
			*n = original
		}
	}
}
