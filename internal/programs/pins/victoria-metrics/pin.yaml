image: docker.io/victoriametrics/victoria-metrics:v1.150.0
go:
  package: github.com/VictoriaMetrics/VictoriaMetrics/app/victoria-metrics
  version: v1.151.0
  stamp: github.com/VictoriaMetrics/VictoriaMetrics/lib/buildinfo.Version=victoria-metrics-v1.151.0
