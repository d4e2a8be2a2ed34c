# Only a cluster runs it. The Go source is what the lab makes its image from.
image: registry.k8s.io/kube-state-metrics/kube-state-metrics:v2.20.0
go:
  package: k8s.io/kube-state-metrics/v2
  version: v2.20.0
  stamp: github.com/prometheus/common/version.Version=v2.20.0
