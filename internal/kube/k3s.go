package kube

// K3sCertificateMetric is the number of seconds that each of k3s's certificates has left. k3s serves it with its
// kubelet's metrics, and looks again every half hour.
const K3sCertificateMetric = "k3s_certificate_expiration_seconds"

// K3sAuthorityMark is in the subject of each authority that k3s makes, as in CN=k3s-server-ca@1767225600.
const K3sAuthorityMark = "-ca@"
