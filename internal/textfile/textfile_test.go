package textfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for saved, want := range map[string]string{
		"é\nb\n":                                 "é\nb\n",
		"é\r\nb\r\r\n":                           "é\nb\n",
		"\ufeffé\r\nb":                           "é\nb",
		"\xff\xfe\xe9\x00\r\x00\n\x00b\x00":      "é\nb",
		"\xfe\xff\x00\xe9\x00\n\xd8\x3e\xdd\x80": "é\n🦀",
		"a\rb\ufeff\ufffd\r":                     "a\rb\ufeff\ufffd\r",
	} {
		if got, err := Decode("f", []byte(saved), MiB); got != want || err != nil {
			t.Errorf("%q reads as %q (%v), want %q", saved, got, err, want)
		}
	}
	for saved, want := range map[string]string{
		"a\r\ncaf\xe9":                  "f:2:4: this is not UTF-8 text; save the file as UTF-8",
		"a\x00b\x00":                    "f:1:2: this is not UTF-8 text; save the file as UTF-8",
		"\xff\xfe\x00\x00a\x00\x00\x00": "f:1:1: this is not UTF-8 text; save the file as UTF-8",
		"\xff\xfea\x00b":                "f:1:1: the file is not valid UTF-16; save it as UTF-8",
	} {
		if _, err := Decode("f", []byte(saved), MiB); fmt.Sprint(err) != want {
			t.Errorf("%q gives %v, want %s", saved, err, want)
		}
	}
}

func TestLoadStopsAtTheLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "full")
	if err := os.WriteFile(path, []byte(strings.Repeat("\r", MiB-1)+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if text, err := Load(path, MiB); text != "\n" || err != nil {
		t.Errorf("a file at the limit gives %.20q and %v", text, err)
	}
	// The rest is a hole, which takes no room and would not fit in memory.
	if err := os.Truncate(path, 1<<40); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path, MiB); fmt.Sprint(err) != "full:1:1: the file is larger than the limit of 1 MiB" {
		t.Errorf("a file past the limit gives %v", err)
	}
}

func TestPlainYAML(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + "x" + strings.Repeat("]", depth) }
	for text, want := range map[string]string{
		"":                      "<nil>",
		"---\na: 1\n...\n---\n": "<nil>",
		nested(MaxDepth):        "<nil>",
		nested(MaxDepth + 1):    "line 1: " + TooDeep,
		"a: &a 1\nb: [*a]\n":    "line 2: an alias is not allowed in this file",
		"a: 1\n---\na: 2\n":     "line 3: a second document starts here",
	} {
		if _, err := PlainYAML(text); fmt.Sprint(err) != want {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}
