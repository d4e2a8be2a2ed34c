package spec

import (
	"errors"
	"net/url"
	"strings"

	"github.com/croft/croft/internal/plan"
)

func normalizeHost(text string) (string, error) {
	switch {
	case text == plan.Apex:
		return text, nil
	case strings.HasPrefix(text, "*"):
		return "", errors.New("a route cannot have a wildcard; list each of its names")
	case strings.Contains(strings.TrimSuffix(text, "."), "."):
		return normalizeDomain(text)
	}
	return hostLabel.fit(text)
}

// repairHost takes the name out of a URL.
func repairHost(text string) string {
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		return u.Hostname()
	}
	if name, _, _ := strings.Cut(text, ":"); strings.Contains(name, ".") {
		return name
	}
	return repairLabel(text)
}

var hostLabel = labelForm(63)
