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

func TestOnlyASlipIsSuggested(t *testing.T) {
	for _, test := range []struct {
		word, choice string
		want         bool
	}{
		{"DOMIAN", "DOMAIN", true},
		{"SECRET_DOMIAN", "SECRET_DOMAIN", true},
		{"SECRETDOMAIN", "SECRET_DOMAIN", true},
		{"cluster-setings", "cluster_settings", true},
		{"dependOn", "dependsOn", true},
		{"key-pem", "key_pem", true},
		{"rate_limit", "rateLimit", true},
		{"usr", "users", true},
		{"secret-plain", "secret-plaintext", true},
		{"cert-manager-crd", "cert-manager", true},
		{"naïve", "naive", true},
		{"DS_MAIN", "DOMAIN", false},
		{"APP_DB_HOST", "APP_DB_PORT", false},
		{"LB_PLEX_ADDRESS", "LB_DNS_ADDRESS", false},
		{"radarr-secret", "sonarr-secret", false},
		{"hostPath", "hostPort", false},
		{"cluster-a", "cluster-b", false},
		{"web", "db", false},
		{"db", "b", false},
		{"IP", "ID", false},
		{"bd", "db", true},
		{"", "db", false},
	} {
		if _, got := suggest.Closest(test.word, []string{test.choice}); got != test.want {
			t.Errorf("%q for %q: got %t", test.choice, test.word, got)
		}
	}
}
