package pocketid

import (
	"strings"
	"testing"
)

// The verdicts are those of Pocket ID's own validator.
func TestACallbackIsRefusedOnlyIfPocketIDWouldRefuseIt(t *testing.T) {
	for callback, want := range map[string]string{
		"/oauth/callback":               "",
		"/back?provider=a&next=/b:c":    "",
		"/a%2Bb,c@d":                    "",
		"app.immich:///oauth-callback":  "",
		"com.example.app:/back":         "",
		"http://localhost:8080/back":    "",
		"/a+b":                          `"+" is an operator`,
		"/back?scope=a+b":               `"+" is an operator`,
		"web+app://back":                `"+" is an operator`,
		"/100%":                         "not a valid URL",
		"https://example.com:port/back": "not a valid URL",
		"https://example.com:99999/b":   "not a valid one",
		"/back?a?b":                     "not a valid one",
		"JavaScript:/back":              "the scheme javascript",
		"data:/back":                    "the scheme data",
	} {
		if got := callbackFault(callback); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", callback, got, want)
		}
	}
}
