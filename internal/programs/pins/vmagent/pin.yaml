image: docker.io/victoriametrics/vmagent:v1.150.0
go:
  package: github.com/VictoriaMetrics/VictoriaMetrics/app/vmagent
  version: v1.151.0
  stamp: github.com/VictoriaMetrics/VictoriaMetrics/lib/buildinfo.Version=vmagent-v1.151.0
