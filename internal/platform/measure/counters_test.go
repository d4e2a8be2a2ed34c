package measure_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
	"github.com/croft/croft/internal/programs"
)

// A store is a real VictoriaMetrics. Times are in minutes before now, the moment at which every query is asked.
type store struct {
	t            *testing.T
	program, dir string
	address      string
	process      *exec.Cmd
	now          int64
	samples      strings.Builder
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *store {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs VictoriaMetrics")
	}
	cache, err := programs.DefaultDir()
	must(t, err)
	pin := plan.Program{Pin: "victoria-metrics"}
	obtained := programs.Cache{Dir: cache}.Obtain(t.Context(), []plan.Program{pin}, nil)[pin]
	must(t, obtained.Err)
	s := &store{t: t, program: obtained.Command[0], dir: t.TempDir(), now: time.Now().Unix()/60*60 - 600}
	s.start()
	t.Cleanup(s.stop)
	return s
}

func (s *store) start() {
	listener, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
	must(s.t, err)
	s.address = listener.Addr().String()
	must(s.t, listener.Close())
	s.process = exec.Command(s.program, "-httpListenAddr="+s.address, "-storageDataPath="+s.dir)
	must(s.t, s.process.Start())
	deadline := time.After(time.Minute)
	for tick := time.Tick(20 * time.Millisecond); ; {
		if _, err := s.post("/health", ""); err == nil {
			return
		}
		select {
		case <-tick:
		case <-deadline:
			s.stop()
			s.t.Fatal("VictoriaMetrics did not start")
		}
	}
}

func (s *store) stop() {
	must(s.t, s.process.Process.Signal(os.Interrupt))
	must(s.t, s.process.Wait())
}

func (s *store) post(path, body string) ([]byte, error) {
	target := "http://" + s.address + path
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, target, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s: %s", response.Status, answer)
	}
	return answer, err
}

func (s *store) ago(minutes int64) int64 { return s.now - 60*minutes }

// hold has a series scraped with one value, every 15 seconds from one time to another.
func (s *store) hold(series string, value, from, to int64) {
	for at := s.ago(from) + 7; at < s.ago(to); at += 15 {
		fmt.Fprintf(&s.samples, "%s %d %d\n", series, value, at*1000)
	}
}

// load stores the samples, and then restarts the store, so that they are read from its disk.
func (s *store) load() {
	_, err := s.post("/api/v1/import/prometheus", s.samples.String())
	must(s.t, err)
	s.stop()
	s.start()
}

// expect asks a query as a widget or an alert does, and as a graph does.
func (s *store) expect(name, query string, want float64) {
	s.t.Helper()
	now := strconv.FormatInt(s.now, 10)
	form := url.Values{
		"query": {query}, "step": {"1m"}, "nocache": {"1"},
		"time": {now}, "start": {strconv.FormatInt(s.ago(30), 10)}, "end": {now},
	}
	for _, kind := range []string{"query", "query_range"} {
		body, err := s.post("/api/v1/"+kind+"?"+form.Encode(), "")
		must(s.t, err)
		var answer struct {
			Data struct {
				Result []struct {
					Value  [2]json.Number
					Values [][2]json.Number
				}
			}
		}
		must(s.t, json.Unmarshal(body, &answer))
		if len(answer.Data.Result) != 1 {
			s.t.Errorf("%s, by %s: got %s, want %v", name, kind, body, want)
			continue
		}
		result := answer.Data.Result[0]
		if len(result.Values) > 0 {
			result.Value = result.Values[len(result.Values)-1]
		}
		got, err := result.Value[1].Float64()
		must(s.t, err)
		if math.Abs(got-want) > 1e-6 {
			s.t.Errorf("%s, by %s: got %v, want %v", name, kind, got, want)
		}
	}
}

// A span is a value, and the times between which it was scraped.
type span struct{ value, from, to int64 }

func TestCountersGiveTheKnownCount(t *testing.T) {
	s := newStore(t)
	always := []span{{300, 300, 0}}
	restarted := []span{{300, 300, 20}, {20, 20, 0}}
	cases := map[string]struct {
		// The value of a process is the time at which it started.
		process, counter []span
		count, increase  float64
	}{
		"a new series":            {always, []span{{100, 30, 20}, {101, 20, 0}}, 101, 101},
		"one burst":               {always, []span{{40, 1, 0}}, 40, 40},
		"a first start":           {[]span{{11, 10, 0}}, []span{{101, 10, 0}}, 101, 101},
		"an old series":           {always, []span{{500, 200, 30}, {507, 30, 0}}, 7, 7},
		"an idle series":          {always, []span{{500, 200, 0}}, 0, 0},
		"a restart":               {restarted, []span{{500, 200, 40}, {510, 40, 20}, {30, 19, 0}}, 40, 40},
		"a restart to the same":   {restarted, []span{{101, 40, 20}, {101, 19, 0}}, 202, 101},
		"a restart to more":       {restarted, []span{{100, 200, 20}, {150, 20, 0}}, 150, 150},
		"a restart to nearly":     {restarted, []span{{100, 200, 20}, {95, 19, 0}}, 95, 95},
		"a restart, then nothing": {restarted, []span{{100, 200, 40}, {103, 40, 20}}, 3, 3},
		"a target with no start":  {nil, []span{{40, 30, 20}, {5, 20, 0}}, 45, 45},
		"the store down in the hour": {
			[]span{{300, 300, 40}, {300, 20, 0}}, []span{{500, 200, 40}, {512, 20, 0}}, 12, 12,
		},
		"the store down as the hour began": {
			[]span{{300, 300, 80}, {300, 40, 0}}, []span{{500, 200, 80}, {500, 40, 10}, {504, 10, 0}}, 4, 4,
		},
		"the store down for hours": {
			[]span{{300, 300, 200}, {300, 40, 0}}, []span{{500, 250, 200}, {500, 40, 10}, {504, 10, 0}}, 4, 4,
		},
		"a new series after that": {[]span{{300, 300, 200}, {300, 40, 0}}, []span{{40, 10, 0}}, 40, 40},
	}
	labels := func(name string) string { return fmt.Sprintf(`{job="j",instance=%q}`, name) }
	for name, c := range cases {
		for _, process := range c.process {
			s.hold("process_start_time_seconds"+labels(name), s.ago(process.value), process.from, process.to)
		}
		for _, counter := range c.counter {
			s.hold("events_total"+labels(name), counter.value, counter.from, counter.to)
		}
	}
	s.hold(`traefik_service_requests_total{job="j",instance="one burst",service="notes@file"}`, 60, 1, 0)
	s.hold(`k8up_jobs_failed_counter{job="j",instance="one burst",namespace="notes",jobType="backup"}`, 12, 30, 0)
	s.load()
	for name, c := range cases {
		counter := "events_total" + labels(name)
		s.expect("Count with "+name, measure.Count(counter), c.count)
		s.expect("Increase with "+name, measure.Increase(counter, "1h"), c.increase)
		s.expect("Rate with "+name, measure.Rate(counter, "1h0m0s"), c.increase/3600)
	}
	s.expect("Requests", measure.Requests(""), 0.5)
	s.expect("BackupFailures", measure.BackupFailures(), 12)
}

func TestPodRestartsGiveTheKnownCount(t *testing.T) {
	s := newStore(t)
	cases := map[string]struct {
		created int64
		// first and second are what one kube-state-metrics reports, and then the next.
		first, second []span
		want          float64
	}{
		"a pod that crashes":           {200, []span{{2, 200, 10}, {6, 10, 0}}, nil, 4},
		"a new pod, first seen late":   {20, []span{{12, 5, 0}}, nil, 12},
		"an old pod, first seen late":  {200, []span{{5, 10, 0}}, nil, 0},
		"a new exporter":               {200, []span{{5, 200, 10}}, []span{{5, 9, 0}}, 0},
		"a crash between exporters":    {200, []span{{50, 200, 10}}, []span{{52, 9, 0}}, 2},
		"the store down":               {200, []span{{5, 200, 60}, {5, 20, 10}, {6, 10, 0}}, nil, 1},
		"a count that the node forgot": {200, []span{{9, 200, 20}, {0, 20, 10}, {4, 10, 0}}, nil, 4},
	}
	for name, c := range cases {
		pod := fmt.Sprintf(`namespace="n",pod=%q,uid="u"`, name)
		s.hold("kube_pod_info{"+pod+"}", 1, 5, 0)
		s.hold("kube_pod_created{"+pod+"}", s.ago(c.created), 5, 0)
		for instance, spans := range [][]span{c.first, c.second} {
			series := fmt.Sprintf(`kube_pod_container_status_restarts_total{%s,instance="%d"}`, pod, instance)
			for _, restarts := range spans {
				s.hold(series, restarts.value, restarts.from, restarts.to)
			}
		}
	}
	s.load()
	for name, c := range cases {
		s.expect(name, fmt.Sprintf(`label_match(%s, "pod", %q)`, measure.PodRestarts("30m"), name), c.want)
	}
}
