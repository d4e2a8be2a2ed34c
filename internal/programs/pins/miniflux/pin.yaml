# The starter's app. An app whose `local` names this package and version gets this build.
image: docker.io/miniflux/miniflux:2.3.5
go:
  package: miniflux.app/v2
  version: v2.3.5
  stamp: miniflux.app/v2/internal/version.Version=2.3.5
