package suggest_test

import (
	"strings"
	"testing"

	"github.com/croft/croft/internal/suggest"
)

func TestHint(t *testing.T) {
	nodes := []string{"gate", "core"}
	for _, test := range []struct {
		word    string
		choices []string
		want    string
	}{
		{"cor", nodes, ` (did you mean "core"?)`},
		{"GATE", nodes, ` (did you mean "gate"?)`},
		{"ocre", nodes, ` (did you mean "core"?)`},
		{"attic", nodes, " (choose from core, gate)"},
		{"x", []string{"y"}, " (choose from y)"},
		{"core", nil, ""},
		{"core", strings.Split("abcdefghijklmnopqrstuvwxyz", ""), ""},
	} {
		if got := suggest.Hint(test.word, test.choices); got != test.want {
			t.Errorf("Hint(%q, %q) = %q, want %q", test.word, test.choices, got, test.want)
		}
	}
}

func TestABareNameFindsItsService(t *testing.T) {
	if got, _ := suggest.Closest("db", []string{"dex", "notes", "notes.db"}); got != "notes.db" {
		t.Errorf("got %q, want notes.db", got)
	}
}
