package installers

import "testing"

func TestDescribeSourceLeavesOutLogins(t *testing.T) {
	for source, want := range map[string]string{
		"https://me:hunter2@platform.example.test":            "platform.example.test",
		"https://me:hunter@2@platform.example.test/":          "platform.example.test",
		"https://me:hunter2@example.test/all.yaml?token=word": "all.yaml",
		"oci://example.test/platform@sha256:00":               "platform@sha256:00",
		"charts/${}":                                          "a computed value",
	} {
		if got := describeSource(source); got != want {
			t.Errorf("describeSource(%q) = %q, want %q", source, got, want)
		}
	}
}
