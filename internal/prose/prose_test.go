package prose

import "testing"

func TestListAndAlternatives(t *testing.T) {
	for _, c := range []struct {
		words              []string
		list, alternatives string
	}{
		{nil, "", ""},
		{[]string{"a"}, "a", "a"},
		{[]string{"a", "b"}, "a and b", "a or b"},
		{[]string{"a", "b", "c"}, "a, b and c", "a, b or c"},
	} {
		if got := List(c.words); got != c.list {
			t.Errorf("List(%q) = %q, want %q", c.words, got, c.list)
		}
		if got := Alternatives(c.words); got != c.alternatives {
			t.Errorf("Alternatives(%q) = %q, want %q", c.words, got, c.alternatives)
		}
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 日本語":    "naïve 日本語",
		"a\tb":         "a\tb",
		"a\r\nb":       "a\ufffd\ufffdb",
		"\x1b[2Jclear": "\ufffd[2Jclear",
		"a\u009bb":     "a\ufffdb",
		"a\xffb":       "a\ufffdb",
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 日本語":        "naïve 日本語",
		"a\tb\r\nc":        "a b  c",
		"\x1b[2Jclear":     " [2Jclear",
		"a\u202eb":         "a b",
		"a\u2028b\u2029c.": "a b c.",
	} {
		if got := OneLine(text); got != want {
			t.Errorf("OneLine(%q) = %q, want %q", text, got, want)
		}
	}
}
