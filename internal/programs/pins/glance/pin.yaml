image: docker.io/glanceapp/glance:v0.8.5
go:
  package: github.com/glanceapp/glance
  version: v0.8.5
  stamp: github.com/glanceapp/glance/internal/glance.buildVersion=v0.8.5
