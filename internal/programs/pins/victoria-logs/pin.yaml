image: docker.io/victoriametrics/victoria-logs:v1.52.0
go:
  package: github.com/VictoriaMetrics/VictoriaLogs/app/victoria-logs
  version: v1.52.2
  stamp: github.com/VictoriaMetrics/VictoriaMetrics/lib/buildinfo.Version=victoria-logs-v1.52.2
