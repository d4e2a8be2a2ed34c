package platform

import (
	"github.com/croft/croft/internal/spec"
)

// localDomain is under .localhost, which browsers and curl resolve to loopback by themselves.
const localDomain = "croft.localhost"

// LocalForm returns s as croft up runs it: with nothing left that belongs to production or leads to it.
func LocalForm(s *spec.Spec) *spec.Spec {
	local := *s
	local.Domain = localDomain
	if len(s.Internal.References()) > 0 {
		local.Internal = "in"
	}
	local.Apps = withLocalHostnames(s, &local)
	withoutDistantUpstreams(local.Apps)
	local.Auth.Provider, local.Components = spec.Dex, withLocalProviderHost(s)
	local.Certificates, local.Backup, local.Git = nil, nil, nil
	local.Ingress.Private, local.Ingress.TrustedProxies = nil, nil
	local.Secrets = spec.Secrets{}
	local.Monitoring.Alerts = spec.Alerts{}
	local.Remotes = map[string]spec.Remote{}
	for name, remote := range s.Remotes {
		local.Remotes[name] = spec.Remote{Files: remote.Files}
	}
	return &local
}
