# It evaluates the alerts on this machine. In a cluster Grafana does, so there is no image.
go:
  package: github.com/VictoriaMetrics/VictoriaMetrics/app/vmalert
  version: v1.151.0
  stamp: github.com/VictoriaMetrics/VictoriaMetrics/lib/buildinfo.Version=vmalert-v1.151.0
