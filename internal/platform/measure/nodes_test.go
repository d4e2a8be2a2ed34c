package measure_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/croft/croft/internal/platform/measure"
)

func ofNode(query, node string) string {
	return fmt.Sprintf(`label_match(%s, "node", %q)`, query, node)
}

func TestPodsAreCutOffOnlyWhereThePodNetworkFails(t *testing.T) {
	s := newStore(t)
	feed := func(node string, onMesh, answers, isReady int) {
		s.gauges(strings.ReplaceAll(fmt.Sprintf(`
			up{job="kubelet",node="NODE"} %d
			up{job="log-collector",node="NODE"} %d
			kube_pod_info{namespace="log-collector",pod="on-NODE",node="NODE"} 1
			kube_pod_status_ready{namespace="log-collector",pod="on-NODE",condition="true"} %d`,
			onMesh, answers, isReady), "NODE", node))
	}
	feed("cut-off", 1, 0, 1)
	s.load()
	s.expect("the only node", measure.PodsCutOff, 0)

	feed("well", 1, 1, 1)
	feed("off", 0, 0, 1)
	feed("crashed", 1, 0, 0)
	// kube-state-metrics may be among the pods that cannot be reached.
	s.gauges(`up{job="kubelet",node="unreported"} 1
		up{job="log-collector",node="unreported"} 0
		up{job="kubelet",node="new"} 1`)
	s.load()
	for node, want := range map[string]float64{
		"cut-off": 1, "unreported": 1, "well": 0, "off": 0, "crashed": 0, "new": 0,
	} {
		s.expect(node, ofNode(measure.PodsCutOff, node), want)
	}
}

func TestANodesFirstCertificateCountsFromEitherSource(t *testing.T) {
	s := newStore(t)
	const day = 86400
	s.gauges(fmt.Sprintf(`
		k3s_certificate_expiration_seconds{node="old",subject="CN=system:admin",usages="ClientAuth"} %d
		k3s_certificate_expiration_seconds{node="old",subject="CN=kube-apiserver",usages="ServerAuth"} %d
		k3s_certificate_expiration_seconds{node="old",subject="CN=k3s-server-ca@1",usages="CertSign"} %d
		k3s_certificate_expiration_seconds{node="both",subject="CN=both",usages="ServerAuth"} %[2]d
		croft_k3s_certificate_expiration_timestamp_seconds{node="both"} %[4]d
		croft_k3s_certificate_expiration_timestamp_seconds{node="expired"} %d`,
		20*day, 300*day, day, s.now+200*day, s.now-2*day))
	s.load()
	for node, want := range map[string]float64{"old": 20, "both": 200, "expired": -2} {
		s.expect(node, ofNode(measure.K3sCertificateDays, node), want)
	}
}
