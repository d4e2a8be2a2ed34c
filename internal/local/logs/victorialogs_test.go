package logs

import (
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

const insertPath = "/insert/jsonline?_msg_field=log&_time_field=date" +
	"&_stream_fields=kubernetes.namespace_name,kubernetes.pod_name,kubernetes.container_name"

func obtainVictoriaLogs(t *testing.T) []string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that need an upstream program")
	}
	dir, err := programs.DefaultDir()
	if err != nil {
		t.Fatal(err)
	}
	program := plan.Program{Pin: "victoria-logs"}
	result := programs.Cache{Dir: dir}.Obtain(t.Context(), []plan.Program{program}, nil)[program]
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return result.Command
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// A row is a line as VictoriaLogs returns it.
type row struct {
	Message string `json:"_msg"`
	Level   string `json:"level"`
	App     string `json:"app"`
}

// query returns nothing while VictoriaLogs does not answer.
func query(t *testing.T, address, logsQL string) []row {
	t.Helper()
	response, err := http.PostForm("http://"+address+"/select/logsql/query", url.Values{"query": {logsQL}})
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	var rows []row
	for decoder := json.NewDecoder(response.Body); decoder.More(); {
		var next row
		if err := decoder.Decode(&next); err != nil {
			t.Fatalf("query %s: %s: %v", logsQL, response.Status, err)
		}
		rows = append(rows, next)
	}
	return rows
}

func TestLinesLoggedBeforeVictoriaLogsIsUpArriveWithTheirLevels(t *testing.T) {
	command := obtainVictoriaLogs(t)
	address := freeAddress(t)
	p, _ := open(t)
	configure(t, p, "http://"+address+insertPath)

	const forgery = `{"level":"debug","app":"x","log":"x","_msg":"x","date":"2001-01-01T00:00:00Z",` +
		`"kubernetes":{"pod_name":"x"},"kubernetes.pod_name":"x"}`
	lines := []struct{ printed, message, level string }{
		{"\x1b[31mlevel=error\x1b[0m coloured", "level=error coloured", "error"},
		{"plain", "plain", "info"},
		{`{"level":"warn"}`, `{"level":"warn"}`, "warn"},
		{`{"nested":{"level":"fatal"},"a":[null]}`, `{"nested":{"level":"fatal"},"a":[null]}`, "fatal"},
		{"\n", " ", "info"},
		{`{"level":`, `{"level":`, "info"},
		{forgery, forgery, "debug"},
		{"break the filter", "break the filter", "info"},
		{"level=trace \xff\x00", "level=trace ��", "trace"},
		{strings.Repeat("\x00", 1<<20), strings.Repeat("�", maxLine) + truncated, "info"},
		{strings.Repeat("<", 1<<20), strings.Repeat("<", maxLine) + truncated, "info"},
	}
	var want []row
	for _, line := range lines {
		say(p, "wiki", line.printed)
		want = append(want, row{line.message, line.level, "wiki"})
	}
	p.Note("wiki", "warn", "restarting")
	want = append(want, row{`level=warn source=croft msg="restarting"`, "warn", "wiki"})
	say(p, "other", "level=error elsewhere")
	flush(t, p)
	up := time.Now().UTC().Format(time.RFC3339Nano)

	server := exec.CommandContext(t.Context(), command[0], "-httpListenAddr="+address, "-storageDataPath="+t.TempDir())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test's context kills it.

	eventually(t, "every line can be found", func() bool { return len(query(t, address, "*")) > len(want) })
	const stream = `{kubernetes.namespace_name="wiki",kubernetes.pod_name="wiki",kubernetes.container_name="wiki"}`
	equal(t, "the stream", want, query(t, address, stream+" _time:<"+up+" | sort by (_time)"))
	equal(t, "its errors", want[:1], query(t, address, "app:=wiki level:=error"))
	equal(t, "dropped", 0, p.Dropped())
}
