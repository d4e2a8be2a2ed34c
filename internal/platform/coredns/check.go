package coredns

import (
	"net/url"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// check finds a version, which zones cannot have, and each address that the zones would lead astray.
func check(s *spec.Spec, report plan.Report) {
	if _, given := s.Versions[name]; given {
		report(spec.Path{"versions", name}, name+" has no image or chart of its own")
	}
	// A cluster needs these servers in order to start, and would look for them at an ingress that is not there yet.
	checkOutside := func(address string, at ...string) {
		u, err := url.Parse(address)
		if err == nil && strings.HasSuffix(strings.ToLower(u.Hostname()), "."+string(s.Internal+"."+s.Domain)) {
			report(at, "in the cluster, every name under the internal subdomain leads to the ingress; "+
				"use another name, or an address")
		}
	}
	checkOutside(s.Secrets.Address, "secrets", "address")
	if s.Git != nil {
		checkOutside(s.Git.URL, "git", "url")
	}
}
