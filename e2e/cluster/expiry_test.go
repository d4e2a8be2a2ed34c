//go:build full

package cluster

import (
	"path/filepath"
	"testing"

	"github.com/croft/croft/internal/kube"
)

// publishCertificateExpiry runs the hosts' script on a certificate where k3s would have one, since the lab has no k3s.
func (p *platform) publishCertificateExpiry(t *testing.T) {
	t.Helper()
	const script = `mkdir -p /run/textfiles && mount --bind "$1" /run/textfiles
		mount -t tmpfs tmpfs /var/lib && mkdir -p /var/lib/rancher/k3s/agent && cd /var/lib/rancher/k3s/agent
		openssl req -x509 -newkey ed25519 -nodes -subj /CN=gate -days 365 -keyout key -out client-kubelet.crt
		bash "$0" /run/textfiles`
	_, err := p.Gate.Run(t.Context(), "unshare", "--mount", "sh", "-ec", script,
		filepath.Join(p.checkout, "hosts/gate/renew.sh"), kube.Textfiles)
	must(t, err)
}
