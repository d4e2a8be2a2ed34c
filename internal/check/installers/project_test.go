package installers

import "testing"

func TestIsUpstreamRelease(t *testing.T) {
	for address, want := range map[string]bool{
		"github.com/metallb/metallb/config/native?ref=v0.15.2":                                 true,
		"https://github.com/traefik/traefik-helm-chart.git v30.0.0":                            true,
		"https://github.com/prometheus-community/helm-charts.git kube-prometheus-stack-60.1.0": true,
		"https://github.com/metallb/metallb main":                                              false,
		"https://github.com/us/cert-manager v1.0.0":                                            false,
		"https://github.com/them/cert-manager-config v1.0.0":                                   false,
		"https://github.com/them/fleet cert-manager-1.0.0":                                     false,
		"https://github.com/fluxcd/flux2-monitoring-example v1.0.0":                            false,
	} {
		if got := IsUpstreamRelease(address, "github.com/us/fleet"); got != want {
			t.Errorf("IsUpstreamRelease(%q) = %v", address, got)
		}
	}
}
