package local

import (
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAConfigIsCurrentBeforeItRunsAndStaysUnlessItIsRefused(t *testing.T) {
	refuse := func(w http.ResponseWriter) { http.Error(w, "no", http.StatusInternalServerError) }
	die := func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	say := func(text string) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) { _, _ = io.WriteString(w, text) }
	}
	for name, c := range map[string]struct {
		answer                func(http.ResponseWriter)
		isFirst, fails, stays bool
	}{
		"accepted":             {answer: say("{}"), stays: true},
		"half an answer":       {answer: say("{"), fails: true, stays: true},
		"no answer":            {answer: die, fails: true, stays: true},
		"refused":              {answer: refuse, fails: true},
		"refused at the first": {answer: refuse, isFirst: true, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := State{Dir: t.TempDir(), Server: true}
			succeeds(t, s.Create())
			store := func(content string) Config {
				config, err := s.StoreConfig(map[string][]byte{"croft.yaml": []byte(content)}, secrets.Values{})
				succeeds(t, err)
				return config
			}
			var want Config
			if !c.isFirst {
				want = store("old")
				succeeds(t, s.makeCurrent(want))
			}
			m := &machine{state: s, platform: Platform{Config: store("new")}}
			m.platform.Definitions = []plan.Definition{app("web", 80, nil)}
			var err error
			m.wanted, err = m.platform.Plan()
			succeeds(t, err)

			control, err := s.listen()
			succeeds(t, err)
			t.Cleanup(func() { os.RemoveAll(s.sockets()) })
			asked := make(chan Config, 1)
			daemon := &http.Server{ReadHeaderTimeout: time.Minute}
			daemon.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				current, _ := s.CurrentConfig()
				asked <- current
				c.answer(w)
			})
			go daemon.Serve(control) //nolint:errcheck // it ends with the test
			defer daemon.Close()

			_, err = m.handOver(t.Context(), desiredState{})
			if (err != nil) != c.fails || mayBeApplied(err) != (c.fails && c.stays) || len(asked) == 0 {
				t.Fatalf("got %#v", err)
			}
			same(t, m.platform.Config.dir, (<-asked).dir)
			if c.stays {
				want = m.platform.Config
			}
			current, _ := s.CurrentConfig()
			same(t, want.dir, current.dir)
		})
	}
}
