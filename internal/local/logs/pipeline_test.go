package logs

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const deadline = time.Minute

// script stands in for the platform's filter, which this layer may not import.
const script = `function set_level(tag, timestamp, record)
  if record.log == "break the filter" then error("broken") end
  record.level = record["nested.level"] or record.level or record.log:match("^level=(%a+)")
  return 2, timestamp, record
end`

func open(tb testing.TB) (p *Pipeline, dir string) {
	tb.Helper()
	dir = tb.TempDir()
	p, err := Open(dir)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { p.Close() })
	return p, dir
}

func configure(tb testing.TB, p *Pipeline, url string, secrets ...string) {
	tb.Helper()
	sink := &Sink{URL: url, Script: script, Function: "set_level"}
	if err := p.Configure(Config{Sink: sink, Secrets: secrets}); err != nil {
		tb.Fatal(err)
	}
}

func say(p *Pipeline, name string, lines ...string) {
	p.Capture(name, strings.NewReader(strings.Join(lines, "\n")))
}

func flush(tb testing.TB, p *Pipeline) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), deadline)
	defer cancel()
	if p.Flush(ctx); ctx.Err() != nil {
		tb.Fatal("Flush did not return")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	timeout := time.After(deadline)
	for !holds() {
		select {
		case <-timeout:
			t.Fatalf("still waiting until %s", what)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// stored returns the texts in the files.
func stored(t *testing.T, dir string, last int, names ...string) []string {
	t.Helper()
	var texts []string
	err := Read(t.Context(), dir, names, last, false, func(line Line) error {
		texts = append(texts, line.Text)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

// A store is a sink that can be made to misbehave.
type store struct {
	url string
	// status, unless zero, is the answer to every request.
	status atomic.Int32
	// gate makes requests hang while it is locked.
	gate sync.Mutex

	mu      sync.Mutex
	records []record
}

func newStore(t *testing.T) *store {
	t.Helper()
	s := &store{}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.gate.Lock()
	defer s.gate.Unlock()
	if status := s.status.Load(); status != 0 {
		w.WriteHeader(int(status))
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for decoder := json.NewDecoder(r.Body); ; {
		var next record
		if decoder.Decode(&next) != nil {
			return
		}
		s.records = append(s.records, next)
	}
}

func (s *store) texts(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var texts []string
	for _, r := range s.records {
		if r.App == name {
			texts = append(texts, r.Log)
		}
	}
	return texts
}

// flood returns numbered lines that come to several times what a queue holds.
func flood() []string {
	lines := make([]string, 3*queueBytes/1000)
	for i := range lines {
		lines[i] = fmt.Sprintf("%01000d", i)
	}
	return lines
}

// account counts the lines that arrived, and those that the log reports as dropped.
func account(texts []string) (arrived, reported int) {
	for _, text := range texts {
		var n int
		if _, err := fmt.Sscanf(text, `level=warn source=croft msg="dropped %d lines`, &n); err == nil {
			reported += n
		} else {
			arrived++
		}
	}
	return arrived, reported
}

func TestBadSinkHoldsUpNothingAndTheLossIsCounted(t *testing.T) {
	for name, fault := range map[string]func(*store) (mend func()){
		"hangs": func(s *store) func() {
			s.gate.Lock()
			return s.gate.Unlock
		},
		"fails": func(s *store) func() {
			s.status.Store(http.StatusServiceUnavailable)
			return func() { s.status.Store(0) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			mend := sync.OnceFunc(fault(s))
			defer mend()
			p, dir := open(t)
			configure(t, p, s.url)

			lines := flood()
			say(p, "quiet", "before")
			say(p, "loud", lines...)
			say(p, "quiet", "after")
			eventually(t, "the files are written", func() bool {
				return slices.Equal(stored(t, dir, 2), []string{lines[len(lines)-1], "after"})
			})

			mend()
			eventually(t, "the flood's last line is shipped", func() bool {
				return slices.Contains(s.texts("loud"), lines[len(lines)-1])
			})
			equal(t, "the quiet program's lines", []string{"before", "after"}, s.texts("quiet"))
			arrived, reported := account(s.texts("loud"))
			equal(t, "lines arrived or reported", len(lines), arrived+reported)
			if reported == 0 || p.Dropped() < uint64(reported) {
				t.Errorf("the log reports %d dropped lines, and Dropped counts %d", reported, p.Dropped())
			}
		})
	}
}

func TestRejectedBatchIsDroppedAndReported(t *testing.T) {
	s := newStore(t)
	s.status.Store(http.StatusBadRequest)
	p, _ := open(t)
	configure(t, p, s.url)
	say(p, "app", "one", "two")
	flush(t, p)
	equal(t, "dropped", 2, p.Dropped())

	s.status.Store(0)
	say(p, "app", "three")
	flush(t, p)
	arrived, reported := account(s.texts("app"))
	equal(t, "arrived and reported", []int{1, 2}, []int{arrived, reported})
}

func TestBadDiskHoldsUpNothingAndTheLossIsCounted(t *testing.T) {
	s := newStore(t)
	p, dir := open(t)
	configure(t, p, s.url)
	obstacle := filepath.Join(dir, "app.log")
	if err := os.Mkdir(obstacle, 0o700); err != nil {
		t.Fatal(err)
	}
	say(p, "app", "one", "two")
	flush(t, p)
	equal(t, "shipped", []string{"one", "two"}, s.texts("app"))
	equal(t, "dropped", 2, p.Dropped())

	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	say(p, "app", "three")
	if err := p.Close(); err == nil {
		t.Error("Close does not report the failed write")
	}
	arrived, reported := account(stored(t, dir, -1))
	equal(t, "stored and reported", []int{1, 2}, []int{arrived, reported})
}

func TestFlushGivesUpOnASinkThatIsAbsentOrRefuses(t *testing.T) {
	p, dir := open(t)
	say(p, "app", "early")
	flush(t, p)
	equal(t, "stored", []string{"early"}, stored(t, dir, -1))

	s := newStore(t)
	s.status.Store(http.StatusTooManyRequests)
	configure(t, p, s.url)
	flush(t, p)
	equal(t, "shipped", nil, s.texts("app"))

	s.status.Store(0)
	eventually(t, "the line is shipped", func() bool { return slices.Equal(s.texts("app"), []string{"early"}) })
}

func TestNeitherFlushNorCloseIsStuckOnAHungSink(t *testing.T) {
	s := newStore(t)
	s.gate.Lock()
	defer s.gate.Unlock()
	p, dir := open(t)
	configure(t, p, s.url)
	say(p, "app", "last words")

	ctx, cancel := context.WithTimeout(t.Context(), linger)
	defer cancel()
	p.Flush(ctx)
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	say(p, "app", "too late")
	equal(t, "stored", []string{"last words"}, stored(t, dir, -1))
}

func TestConfigureKeepsTheSinkWhenTheScriptIsBad(t *testing.T) {
	s := newStore(t)
	p, _ := open(t)
	configure(t, p, s.url)
	for _, bad := range []string{"not lua", "function other() end"} {
		if err := p.Configure(Config{Sink: &Sink{URL: s.url, Script: bad, Function: "set_level"}}); err == nil {
			t.Errorf("Configure accepts %q", bad)
		}
	}
	say(p, "app", "still shipped")
	flush(t, p)
	equal(t, "shipped", []string{"still shipped"}, s.texts("app"))
}

func TestSecretsReachNeitherFileNorSinkNorLast(t *testing.T) {
	s := newStore(t)
	p, dir := open(t)
	configure(t, p, s.url, "the old secret")
	configure(t, p, s.url, `the "new" secret`)
	say(p, "app", `from the old secret to the "new" secret`)
	p.Note("app", "error", "cannot use the \"new\" secret\nanywhere")
	flush(t, p)

	want := []string{"from [redacted] to [redacted]", `level=error source=croft msg="cannot use [redacted]\nanywhere"`}
	equal(t, "stored", want, stored(t, dir, -1))
	equal(t, "shipped", want, s.texts("app"))
	equal(t, "last", want[:1], p.Last("app", time.Time{}, 10))
}

func TestCaptureSplitsLines(t *testing.T) {
	p, dir := open(t)
	p.Capture("app", strings.NewReader("one\r\n\n"+strings.Repeat("x", 1<<20)+"\nunfinished"))
	flush(t, p)
	equal(t, "stored", []string{"one", "", strings.Repeat("x", maxLine) + truncated, "unfinished"}, stored(t, dir, -1))

	info, err := os.Stat(filepath.Join(dir, "app.log"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "mode", 0o600, info.Mode().Perm())
}

func TestLast(t *testing.T) {
	p, _ := open(t)
	say(p, "app", flood()[:2*historyLines]...)
	equal(t, "lines remembered", historyLines, len(p.Last("app", time.Time{}, 2*historyLines)))

	previous := time.Now()
	eventually(t, "the clock moves", func() bool { return time.Now().After(previous) })
	restart := time.Now()
	say(p, "app", "starting", "", "\x1b[31mno config\x1b[0m")
	say(p, "other", "unrelated")
	equal(t, "since the restart", []string{"starting", "no config"}, p.Last("app", restart, 10))
	equal(t, "the newest", []string{"no config"}, p.Last("app", restart, 1))
	equal(t, "of an unknown program", nil, p.Last("nobody", restart, 1))
}

// BenchmarkPipeline measures what gets to both the file and the sink with nothing dropped.
func BenchmarkPipeline(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	defer server.Close()
	var secrets []string
	for i := range 30 {
		secrets = append(secrets, fmt.Sprintf("secret-%025d", i))
	}
	p, _ := open(b)
	configure(b, p, server.URL, secrets...)

	const lines = 10_000
	const line = `level=info msg="request served" method=GET path=/api/v1/entries status=200 duration=1.2ms`
	burst := strings.Repeat(line+"\n", lines)
	for b.Loop() {
		p.Capture("app", strings.NewReader(burst))
		flush(b, p)
	}
	if p.Dropped() > 0 {
		b.Fatalf("dropped %d lines", p.Dropped())
	}
	b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "lines/s")
}

// BenchmarkFlood measures the heap after a program has printed far more than a hung sink takes.
func BenchmarkFlood(b *testing.B) {
	for _, megabytes := range []int{50, 500} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			ended := make(chan struct{})
			server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-ended }))
			defer server.Close()
			defer close(ended)
			p, _ := open(b)
			configure(b, p, server.URL)
			megabyte := strings.Repeat(strings.Repeat("x", 99)+"\n", 10_000)
			for b.Loop() {
				for range megabytes {
					p.Capture("app", strings.NewReader(megabyte))
				}
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB-heap")
			b.ReportMetric(float64(p.Dropped())/float64(b.N), "drops/op")
		})
	}
}
