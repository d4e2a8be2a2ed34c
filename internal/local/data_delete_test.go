package local

import (
	"os"
	"slices"
	"testing"

	"github.com/croft/croft/internal/holdings"
)

func TestWhatALoadKeptOfARemovedAppIsListedBeforeItGoes(t *testing.T) {
	s := State{Dir: t.TempDir()}
	succeeds(t, s.Create())
	news := holdings.Location{Component: "news", Volumes: map[string]string{"data": ""}}
	wiki := holdings.Location{Component: "wiki", Volumes: map[string]string{"data": ""}}
	record := holdings.Record{Held: []holdings.Location{wiki}, Removed: []holdings.Location{news}}
	succeeds(t, s.writeJSON(dataFile, dataRecord{Record: record}))
	const live, fresh, old = "data/news/data", "data/news/data.croft-new-1", "data/news/data.croft-old-1"
	const owned = "data/wiki/data.croft-old-1"
	for _, folder := range []string{live, fresh, old, owned} {
		succeeds(t, os.MkdirAll(s.path(folder), 0o755))
	}

	copies, err := s.Copies(news)
	if err != nil || !slices.Equal(copies, []string{s.path(fresh), s.path(old)}) {
		t.Errorf("data delete would list %q: %v", copies, err)
	}
	data := Data{databases: []string{"news", "croft_old_1_news", "croft_old_1_wiki"}}
	if got := data.CopiesOf("news"); !slices.Equal(got, []string{"croft_old_1_news"}) {
		t.Errorf("data delete would list the databases %q", got)
	}
	replaced, err := s.OwnerlessReplaced()
	if err != nil || !slices.Equal(replaced, []string{s.path(old)}) {
		t.Errorf("discard would list %q: %v", replaced, err)
	}
	succeeds(t, s.DiscardOwnerless(replaced))
	if s.has(old) || !s.has(live) || !s.has(owned) {
		t.Error("a discard did not delete exactly what it had listed")
	}
	succeeds(t, s.ForgetData(t.Context(), news, true))
	if s.has("data/news") || !s.has(owned) {
		t.Error("a deletion did not take exactly the app's folders")
	}
}
