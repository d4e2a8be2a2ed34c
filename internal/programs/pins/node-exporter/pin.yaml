image: quay.io/prometheus/node-exporter:v1.12.1
go:
  package: github.com/prometheus/node_exporter
  version: v1.12.1
  stamp: github.com/prometheus/common/version.Version=1.12.1
