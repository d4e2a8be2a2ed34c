package gatus

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// reportGaps says which of the user's endpoints a cluster may not find by their names.
func reportGaps(s *spec.Spec, report plan.Report) {
	for i, own := range s.Status.Endpoints {
		parsed, err := url.Parse(string(own.URL))
		if err != nil || strings.Contains(parsed.Host, "((") {
			continue // a reference gives the host
		}
		if doubt := kube.HostnameDoubt(parsed.Hostname()); doubt != "" {
			report(spec.Path{"status", "endpoints"}, fmt.Sprintf("status.endpoints[%d].url %s", i, doubt))
		}
	}
}
