# golang.org/x/net is raised from Gatus's v0.54.0 to v0.55.0: under Go 1.27 the older one lacks
# http2.TrailerPrefix, which gRPC needs.
image: docker.io/twinproduction/gatus:v5.36.0
go:
  package: github.com/TwiN/gatus/v5
  version: v5.36.0
