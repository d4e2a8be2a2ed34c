package measure

import "github.com/croft/croft/internal/kube"

// PodOnEveryNode is the component that is scraped in a pod on each node, through the pod network.
const PodOnEveryNode = "log-collector"

// K3sCertificateDays is what is left of each node's first certificate to expire. k3s's own metric covers a node that
// has no renewal timer, and the timer's covers one whose kubelet can no longer be scraped.
const K3sCertificateDays = `min by (node) (` +
	`(croft_k3s_certificate_expiration_timestamp_seconds - time()) or ` +
	kube.K3sCertificateMetric + `{subject!~".*` + kube.K3sAuthorityMark + `.*"}) / 86400`

const unreadyProbes = `kube_pod_info{namespace="` + PodOnEveryNode + `"}` +
	` and on (namespace, pod) kube_pod_status_ready{condition="true"} == 0`

// PodsCutOff is 1 for a node that answers on the mesh, while its pod, which is not known to be unready, does not
// answer the scraper's. It is 0 for any other, and so for the only node.
const PodsCutOff = `(1 - max by (node) (up{job="` + PodOnEveryNode + `"}))` +
	` and on (node) (` + NodeReachable + ` == 1)` +
	` and on () (count(` + NodeReachable + `) > 1)` +
	` unless on (node) (` + unreadyProbes + `)` +
	` or 0 * ` + NodeReachable
