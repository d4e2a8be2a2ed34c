# Dex's v2 tags are not Go module versions, so the local build names a commit. Its api/v2 module has to be
# required at the same commit.
image: ghcr.io/dexidp/dex:v2.46.1
# The image's own entry point would run the configuration through a template engine.
entrypoint: [/usr/local/bin/dex]
go:
  package: github.com/dexidp/dex/cmd/dex
  version: v0.0.0-20261021142137-75eb19238e10
  stamp: main.version=v0.0.0-20261021142137-75eb19238e10
