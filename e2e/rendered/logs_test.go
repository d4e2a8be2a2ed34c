package rendered

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/e2e/fluentbit"
)

type fields = map[string]string

// A logCase is a line that a pod prints, and what the store must have of it.
type logCase struct {
	line, level string
	// own holds every field beside the collector's.
	own fields
	// message is empty where it is the line.
	message string
}

// wideLine returns a JSON line at error with so many numbered keys before its level, and the first 500 of them.
func wideLine(prefix string, keys int) logCase {
	var line strings.Builder
	own := fields{}
	for i := range keys {
		fmt.Fprintf(&line, `"%s%d":1,`, prefix, i)
		if i < 500 {
			own[fmt.Sprint(prefix, i)] = "1"
		}
	}
	return logCase{line: "{" + line.String() + `"level":"error"}`, level: "error", own: own}
}

func logCases() []logCase {
	const longest = 512 << 10
	repeat := strings.Repeat
	brackets := repeat("[", 500) + repeat("]", 500)
	huge := `{"msg":"` + repeat("x", longest) + `","level":"error"}`
	return []logCase{
		{line: "plain", level: "info"},
		{line: "", level: "info", message: " "},
		{line: `{"level":"WARNING","code":500}`, level: "warn", own: fields{"json.level": "WARNING", "code": "500"}},

		// Names that the collector or the store has.
		{
			line: `{"msg":"synced","kubernetes.pod_name":"web-0"}`, level: "info",
			own: fields{"msg": "synced", "json.kubernetes.pod_name": "web-0"},
		},
		{
			line: `{"kubernetes":{"pod_name":"a"},"kubernetes\u002ehost":"b"}`, level: "info",
			own: fields{"json.kubernetes.pod_name": "a", "json.kubernetes.host": "b"},
		},
		{
			line: `{"_time":"2001-01-01T00:00:00Z","msg":"an old time"}`, level: "info",
			own: fields{"json._time": "2001-01-01T00:00:00Z", "msg": "an old time"},
		},
		{line: `{"_time":"yesterday"}`, level: "info", own: fields{"json._time": "yesterday"}},
		{
			line: `{"log":"inner","msg":"the real message"}`, level: "info",
			own: fields{"json.log": "inner", "msg": "the real message"},
		},
		{
			line: `{"log":{"level":"error"},"message":"nested"}`, level: "error",
			own: fields{"log.level": "error", "message": "nested"},
		},
		{line: `{"log.level":"error"}`, level: "error", own: fields{"log.level": "error"}},
		{
			line: `{"":1,"_msg":2,"_stream":3,"_stream_id":4,"stream":5,"log":6,"json":{"log":7}}`, level: "info",
			own: fields{
				"json.": "1", "json._msg": "2", "json._stream": "3", "json._stream_id": "4", "json.stream": "5",
				"json.log": "6", "json.json.log": "7",
			},
		},
		{line: `{"app":"fail2ban"}`, level: "info", own: fields{"json.app": "fail2ban"}},
		{line: `{"app":"wiki","hostname":"a"}`, level: "info", own: fields{"app": "wiki", "hostname": "a"}},
		{
			line: "{\"log\xff\":1,\"_time\\ud800\":2}", level: "info", message: `{"log�":1,"_time\ud800":2}`,
			own: fields{"log�": "1", "_time�": "2"},
		},

		// Values.
		{line: `{"id":9007199254740993}`, level: "info", own: fields{"id": "9007199254740993"}},
		{
			line: `{"a.b":1,"a":{"b":2},"lvl":"info","lvl":50}`, level: "error",
			own: fields{"a.b": "2", "lvl": "50"},
		},
		{
			line: ` { "a" : [1,{"b":"]"}], "n":null, "t":true, "e":{}, "u":"\ud83d\ude00\u00e9é\n\"" } `, level: "info",
			own: fields{"a": `[1,{"b":"]"}]`, "t": "true", "u": "😀éé\n\""},
		},
		{
			line: `{"logger":"postgres","record":{"error_severity":"ERROR"}}`, level: "error",
			own: fields{"logger": "postgres", "record.error_severity": "ERROR"},
		},

		// Lines that are not one JSON object.
		{line: `[{"level":"error"}]`, level: "info"},
		{line: `{"a":1} and more`, level: "info"},
		{line: `{"level":"error","a":["cut sh`, level: "error"},
		{line: "ERROR \xff\x00\xe2\x82 é\x80", level: "error", message: "ERROR �\x00�� é�"},

		// The store's limits.
		wideLine("k", 1200),
		{line: `{"` + repeat("k", 200) + `":1,"lvl":"warn"}`, level: "warn", own: fields{"lvl": "warn"}},
		{line: repeat(`{"a":`, 500) + "1" + repeat("}", 500), level: "info"},
		{line: `{"a":` + brackets + "}", level: "info", own: fields{"a": brackets}},
		{
			line: huge, level: "error", message: huge[:longest] + " [truncated]",
			own: fields{"msg": repeat("x", longest), "json.level": "error"},
		},
		{line: repeat("\x01", 400<<10), level: "info", message: repeat("\x01", 128<<10) + " [truncated]"},
	}
}

// logFile is what containerd writes for some lines, which it splits into parts.
func logFile(lines ...string) string {
	const part = 16 << 10
	var file strings.Builder
	now := time.Now().Format(time.RFC3339Nano)
	for _, line := range lines {
		for ; len(line) > part; line = line[part:] {
			fmt.Fprintln(&file, now, "stdout P", line[:part])
		}
		fmt.Fprintln(&file, now, "stdout F", line)
	}
	return file.String()
}

func collectorValues(t *testing.T) fluentbit.Values {
	t.Helper()
	release := starter(t).get("HelmRelease", "log-collector", "fluent-bit")
	return specOf[struct{ Values fluentbit.Values }](t, release).Values
}

func wiki(pod string) fluentbit.Origin {
	return fluentbit.Origin{Node: "core", Namespace: "wiki", Pod: pod, Container: "main"}
}

// filtered returns the records for a pod's lines.
func filtered(t *testing.T, filter *fluentbit.Filter, pod string, lines ...string) string {
	t.Helper()
	records, _, err := filter.Encode(wiki(pod), logFile(lines...))
	check(t, err)
	return string(records)
}

// startLogStore runs the real VictoriaLogs with the platform's limit on a line.
func startLogStore(t *testing.T) store {
	t.Helper()
	const limit = "-insert.maxLineSizeBytes=1900KiB"
	deployment := starter(t).get("Deployment", "victoria-logs", "victoria-logs")
	equal(t, "the store has "+limit, strings.Contains(string(deployment.json), limit), true)
	address := freeAddress(t)
	daemon(t, obtain(t, nil, "victoria-logs"), "-httpListenAddr="+address, "-storageDataPath="+t.TempDir(), limit)
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		response, err := http.Get("http://" + address + "/health")
		if err == nil {
			check(t, response.Body.Close())
			return store{t: t, url: "http://" + address}
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// linesOf returns a pod's stored lines. It waits until there is one, since a new stream takes a moment to be found.
func (s store) linesOf(pod string) (lines []fields) {
	query := fmt.Sprintf(`{kubernetes.namespace_name="wiki",kubernetes.pod_name=%q,kubernetes.container_name="main"}`+
		` kubernetes.host:=core stream:=stdout | delete _time, _stream*, stream, kubernetes.*`, pod)
	for deadline := time.Now().Add(patience); len(lines) == 0; time.Sleep(20 * time.Millisecond) {
		for text := range strings.Lines(string(s.post("/select/logsql/query", url.Values{"query": {query}}, ""))) {
			var line fields
			check(s.t, json.Unmarshal([]byte(text), &line))
			lines = append(lines, line)
		}
		if time.Now().After(deadline) {
			s.t.Fatal("the store has no line of ", pod)
		}
	}
	return lines
}

func TestEveryLineIsStoredOnceWithItsMessagePodAndLevel(t *testing.T) {
	s := startLogStore(t)
	filter, err := fluentbit.New(collectorValues(t))
	check(t, err)
	defer filter.Close()

	var records strings.Builder
	for i, c := range logCases() {
		records.WriteString(filtered(t, filter, fmt.Sprint("pod", i), c.line))
	}
	// Together these have more names than the store takes from one container at a time.
	var crowd []string
	for i := range 5 {
		crowd = append(crowd, wideLine(fmt.Sprint("k", i, "_"), 500).line)
	}
	crowd = append(crowd, `{"msg":"after"}`)
	records.WriteString(filtered(t, filter, "crowd", crowd...))
	insert, err := url.Parse(filter.URI())
	check(t, err)
	s.post(insert.Path, insert.Query(), records.String())
	s.post("/internal/force_flush", nil, "")

	for i, c := range logCases() {
		want := fields{"_msg": cmp.Or(c.message, c.line), "level": c.level}
		maps.Copy(want, c.own)
		equal(t, fmt.Sprintf("%.80q", c.line), s.linesOf(fmt.Sprint("pod", i)), []fields{want})
	}
	stored := s.linesOf("crowd")
	equal(t, "lines with many names", len(stored), len(crowd))
	equal(t, "a narrow line after them has its field",
		slices.ContainsFunc(stored, func(line fields) bool { return line["msg"] == "after" }), true)
}

func TestFluentBitLeavesOutOnlyItsOwnRetries(t *testing.T) {
	filter, err := fluentbit.New(collectorValues(t))
	check(t, err)
	defer filter.Close()
	const stamp = "[2026/12/25 10:19:04.123] "
	lines := []string{
		stamp + "[error] [output:http:http.0] no upstream connections available to 127.0.0.1:9428",
		stamp + "[ warn] [engine] failed to flush chunk '1-1.flb', retry in 7 seconds: task_id=0, input=tail.0",
		stamp + "[ warn] [input chunk] chunk '1-1.flb' evicted from output queue to make room",
	}
	itself := fluentbit.Origin{Namespace: "log-collector", Pod: "fluent-bit-x7k2p", Container: "fluent-bit"}
	records, _, err := filter.Encode(itself, logFile(lines...))
	check(t, err)
	var only fields
	check(t, json.Unmarshal(records, &only))
	equal(t, "its own", only["log"], lines[2])
	equal(t, "an app's", strings.Count(filtered(t, filter, "fluent-bit.web-0", lines...), "\n"), len(lines))
}

func TestFluentBitKeepsLinesOnDiskAndAsksTheAPINothing(t *testing.T) {
	v := specOf[struct {
		Values struct {
			Config         struct{ Service, Inputs, Outputs string }
			RBAC           struct{ Create *bool }
			ServiceAccount struct{ AutomountServiceAccountToken *bool }
		}
	}](t, starter(t).get("HelmRelease", "log-collector", "fluent-bit")).Values
	equal(t, "a role", v.RBAC.Create, new(false))
	equal(t, "a token", v.ServiceAccount.AutomountServiceAccountToken, new(false))
	equal(t, "inputs that wait on disk", strings.Count(v.Config.Inputs, "storage.type filesystem"), 2)
	var settings []string
	for line := range strings.Lines(v.Config.Service + v.Config.Inputs + v.Config.Outputs) {
		settings = append(settings, strings.TrimSpace(line))
	}
	includes(t, "the buffer", settings,
		"storage.path /offsets/buffer", "storage.total_limit_size 500M", "scheduler.cap 30", "Retry_Limit no_limits")
	// Under other names, an upgrade would ship every line on the node again.
	includes(t, "the offsets", settings, "DB /offsets/containers.db", "DB /offsets/fail2ban.db")
}
