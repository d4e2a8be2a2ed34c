package spec

import (
	"strings"

	"github.com/croft/croft/internal/plan"
)

func normalizeHost(text string) (string, error) {
	switch {
	case text == plan.Apex:
		return text, nil
	case strings.Contains(strings.TrimSuffix(text, "."), "."):
		return normalizeDomain(text)
	}
	return hostLabel.fit(text)
}

var hostLabel = labelForm(63)
