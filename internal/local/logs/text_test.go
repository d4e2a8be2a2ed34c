package logs

import (
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	var secrets redactor
	secrets.add([]string{
		"short", "p@ss w/rd&+<", "abcdefgh", "efghijkl", "abcdefgh-longer", "first line\r\nab\n  second line\n",
	})
	for raw, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b[K\r\n":       "red",
		"a\tb\x00\xff\x1b]0;title\x07\rc":      "a\tb���]0;title��c",
		"naïve 日本":                             "naïve 日本",
		"short":                                "short",
		"p@ss w/rd&+< and p@ss w/rd&+<":        "[redacted] and [redacted]",
		"?password=p%40ss+w%2Frd%26%2B%3C":     "?password=[redacted]",
		"/p@ss%20w%2Frd&+%3C/":                 "/[redacted]/",
		"postgres://u:p%40ss%20w%2Frd&+%3C@db": "postgres://u:[redacted]@db",
		`{"a":"p@ss w/rd\u0026+\u003c"}`:       `{"a":"[redacted]"}`,
		"<abcdefghijkl>":                       "<[redacted]>",
		"<abcdefgh-longer>":                    "<[redacted]>",
		"abcd\x1b[0mefgh":                      "[redacted]",
		"first line, ab, second line":          "[redacted], ab, [redacted]",
	} {
		equal(t, raw, want, clean(raw, false, &secrets))
	}
}

func TestCleanLeavesNoPartOfASecretAtTheCut(t *testing.T) {
	const secret = "QWERTYUIOPASDFGH"
	var secrets redactor
	secrets.add([]string{secret})
	line := strings.Repeat("x", 100) + secret[:8] + "\x1b[0m" + secret[8:] + strings.Repeat("x", 100)
	for cut := range len(line) {
		got := clean(line[:cut], true, &secrets)
		if strings.ContainsAny(got, secret) || !strings.HasSuffix(got, truncated) {
			t.Errorf("cut at %d: got %q", cut, got)
		}
	}
}
