package fluxbuild

import (
	"testing"
	"testing/fstest"
)

func TestHeadReadsOnlyTheStartOfText(t *testing.T) {
	checkout, err := Open(fstest.MapFS{
		"long":    {Data: []byte("abcdefgh")},
		"binary":  {Data: []byte("ab\x00d")},
		"windows": {Data: []byte("\xff\xfea\x00b\x00")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"long": "abcdef", "binary": "", "windows": "ab", "absent": ""} {
		if got := checkout.Head(name, 6); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
