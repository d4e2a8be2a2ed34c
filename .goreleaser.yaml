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
  - &build
    id: darwin
    main: ./cmd/croft
    targets: [darwin_amd64, darwin_arm64]
    # With -buildvcs, Go stamps the tag that croft version prints.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: linux
    targets: [linux_amd64, linux_arm64]
    hooks:
      post:
        - cmd: go run ./internal/programs/pack {{ .Arch }} "{{ dir .Path }}"
          output: true

archives:
  - id: plain
    formats: [tar.gz]
    wrap_in_directory: true
    files: [LICENSE, README.md, completions/*]
  - id: bundle
    ids: [linux]
    name_template: "{{ .ProjectName }}-bundle_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    wrap_in_directory: true
    # When root unpacks an archive, the files keep their owner.
    builds_info: &root {owner: root, group: root}
    files:
      - {src: LICENSE, info: *root}
      - {src: README.md, info: *root}
      - {src: completions/*, info: *root}
      - {src: "{{ dir .ArtifactPath }}/croft-programs", dst: croft-programs, info: *root}

changelog:
  disable: true

release:
  disable: true
