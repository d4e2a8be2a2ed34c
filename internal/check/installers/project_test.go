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

func TestIsStrangersProject(t *testing.T) {
	const own = "ssh://github.com/acme-platform/fleet"
	for _, c := range []struct {
		address, folder, own string
		want                 bool
	}{
		{"https://github.com/them/shop master", "./kustomize", own, true},
		{"oci://ghcr.io/them/shop latest", "", own, true},
		{"https://github.com/them/shop master", "./deploy/flux", own, false},
		{"https://github.com/them/homelab main", "", own, false},
		{"https://github.com/Acme-Apps/shop main", "", own, false},
		{"https://git.example.test/them/shop main", "", own, false},
		{"https://github.com/them/shop main", "", "ssh://git.example.test/fleet", false},
	} {
		if got := IsStrangersProject(c.address, c.folder, c.own); got != c.want {
			t.Errorf("IsStrangersProject(%q, %q, %q) = %v", c.address, c.folder, c.own, got)
		}
	}
}
