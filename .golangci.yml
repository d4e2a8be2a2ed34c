version: "2"

run:
  build-tags: [full]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point down this order and never up, and packages on one line do not import each other:
      #   cli
      #   local, tree, cluster, backup, platform, check
      #   spec, secrets, programs, fluxbuild
      #   plan
      #   health, suggest, textfile
      # The longest matching prefix decides, so each rule denies all of internal/ and allows what lies below it.
      rules:
        local:
          list-mode: lax
          files: ["**/internal/local/**"]
          allow:
            - github.com/croft/croft/internal/health
            - github.com/croft/croft/internal/local
            - github.com/croft/croft/internal/spec
            - github.com/croft/croft/internal/secrets
            - github.com/croft/croft/internal/programs
            - github.com/croft/croft/internal/plan
            - github.com/croft/croft/internal/suggest
          deny: &upwards
            - {pkg: github.com/croft/croft/internal/, desc: imports point down the layers in .golangci.yml}
        tree:
          list-mode: lax
          files: ["**/internal/tree/**"]
          allow:
            - github.com/croft/croft/internal/tree
            - github.com/croft/croft/internal/spec
            - github.com/croft/croft/internal/secrets
            - github.com/croft/croft/internal/programs
            - github.com/croft/croft/internal/plan
            - github.com/croft/croft/internal/suggest
            - github.com/croft/croft/internal/textfile
          deny: *upwards
        cluster:
          list-mode: lax
          files: ["**/internal/cluster/**"]
          allow:
            - github.com/croft/croft/internal/health
            - github.com/croft/croft/internal/cluster
            - github.com/croft/croft/internal/spec
            - github.com/croft/croft/internal/secrets
            - github.com/croft/croft/internal/programs
            - github.com/croft/croft/internal/plan
            - github.com/croft/croft/internal/suggest
          deny: *upwards
        backup:
          list-mode: lax
          files: ["**/internal/backup/**"]
          allow:
            - github.com/croft/croft/internal/backup
            - github.com/croft/croft/internal/spec
            - github.com/croft/croft/internal/secrets
            - github.com/croft/croft/internal/programs
            - github.com/croft/croft/internal/plan
            - github.com/croft/croft/internal/suggest
          deny: *upwards
        platform:
          list-mode: lax
          files: ["**/internal/platform/**"]
          allow:
            - github.com/croft/croft/internal/platform
            - github.com/croft/croft/internal/spec
            - github.com/croft/croft/internal/secrets
            - github.com/croft/croft/internal/programs
            - github.com/croft/croft/internal/plan
            - github.com/croft/croft/internal/suggest
            - github.com/croft/croft/internal/textfile
          deny: *upwards
        check:
          list-mode: lax
          files: ["**/internal/check/**"]
          allow:
            - github.com/croft/croft/internal/check
            - github.com/croft/croft/internal/fluxbuild
            - github.com/croft/croft/internal/suggest
          deny: *upwards
        spec:
          list-mode: lax
          files: ["**/internal/spec/**"]
          allow:
            - github.com/croft/croft/internal/spec
            - github.com/croft/croft/internal/plan
            - github.com/croft/croft/internal/suggest
            - github.com/croft/croft/internal/textfile
          deny: *upwards
        secrets:
          list-mode: lax
          files: ["**/internal/secrets/**"]
          allow:
            - github.com/croft/croft/internal/secrets
            - github.com/croft/croft/internal/plan
            - github.com/croft/croft/internal/suggest
            - github.com/croft/croft/internal/textfile
          deny: *upwards
        programs:
          list-mode: lax
          files: ["**/internal/programs/**"]
          allow:
            - github.com/croft/croft/internal/programs
            - github.com/croft/croft/internal/plan
            - github.com/croft/croft/internal/suggest
            - github.com/croft/croft/internal/textfile
          deny: *upwards
        fluxbuild:
          list-mode: lax
          files: ["**/internal/fluxbuild/**"]
          allow:
            - github.com/croft/croft/internal/fluxbuild
            - github.com/croft/croft/internal/suggest
          deny: *upwards
        plan:
          list-mode: lax
          files: ["**/internal/plan/**"]
          allow:
            - github.com/croft/croft/internal/plan
            - github.com/croft/croft/internal/suggest
          deny: *upwards
        suggest:
          list-mode: lax
          files: ["**/internal/suggest/**"]
          allow:
            - github.com/croft/croft/internal/suggest
          deny: *upwards
        health:
          list-mode: lax
          files: ["**/internal/health/**"]
          deny: *upwards
        textfile:
          list-mode: lax
          files: ["**/internal/textfile/**"]
          deny: *upwards

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/croft/croft]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
