package local

import (
	"os"
	"testing"
	"time"
)

func TestAConfigStaysForADayAfterItWasLastCurrent(t *testing.T) {
	t.Parallel()
	state := State{Dir: t.TempDir(), Server: true}
	serve := func(text string) Config {
		t.Helper()
		config, err := state.StoreConfig(map[string][]byte{"croft.yaml": []byte(text)}, nil)
		if err == nil {
			err = state.makeCurrent(config)
		}
		if err != nil {
			t.Fatal(err)
		}
		return config
	}
	first := serve("first")
	letDaysPass := func() {
		t.Helper()
		then := time.Now().Add(-2 * unusedConfigTime)
		if err := os.Chtimes(first.dir, then, then); err != nil {
			t.Fatal(err)
		}
	}

	letDaysPass()
	serve("second")
	serve("third")
	if _, err := os.Stat(first.Dir()); err != nil {
		t.Fatalf("a backup that began with the first cannot store it: %v", err)
	}
	letDaysPass()
	serve("third")
	if _, err := os.Stat(first.Dir()); err == nil {
		t.Error("the first is never deleted")
	}
}
