go:
  package: github.com/letsencrypt/pebble/v2/cmd/pebble
  version: v2.10.3
