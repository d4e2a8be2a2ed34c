package model

import "testing"

func TestSpanOf(t *testing.T) {
	const anything = "0.0 or later"
	for text, want := range map[string]string{
		"v2.5.1":               "2.5",
		"2.10.0-rc.1":          "2.10",
		"refs/tags/v2.4.0":     "2.4",
		"v2.6.4@sha256:0a1b":   "2.6",
		"2.5":                  "2.5",
		"2.5.x":                "2.5",
		"~2.7.3":               "2.7",
		"^0.29.1":              "0.29",
		"2.x":                  "2.0 or later",
		">2.6":                 "2.7 or later",
		">=2.3.0 <2.6.0":       "2.3 to 2.5",
		"<=2.4.0":              "2.4 or earlier",
		"2.2.x || 2.8.x":       "2.2 to 2.8",
		"*":                    anything,
		"":                     anything,
		"latest":               anything,
		"sha256:0a1b":          anything,
		"refs/heads/release-2": anything,
	} {
		if got := spanOf(text).String(); got != want {
			t.Errorf("%q stands for %s, not %s", text, want, got)
		}
	}
}
