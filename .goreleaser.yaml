# `make release` builds the archives. CONTRIBUTING.md says how.
version: 2
project_name: croft

env:
  - CGO_ENABLED=0

before:
  hooks:
    - mkdir -p completions
    - sh -c 'go run ./cmd/croft completion bash > completions/croft.bash'
    - sh -c 'go run ./cmd/croft completion zsh > completions/_croft'
    - sh -c 'go run ./cmd/croft completion fish > completions/croft.fish'

builds:
  - main: ./cmd/croft
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    # With -buildvcs, Go stamps the tag that croft version prints.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: [LICENSE, README.md, completions/*]

changelog:
  disable: true

release:
  disable: true
