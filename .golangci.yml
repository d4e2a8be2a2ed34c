version: "2"

run:
  build-tags: [full, release]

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
    - lll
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
    rules:
      # Neither a struct tag nor a URL can be broken across lines.
      - linters: [lll]
        source: '`\w+:".*"`|\bhttps?://'
      # Traefik interprets the plugin with Yaegi, which knows only Go 1.21.
      - linters: [modernize, intrange]
        path: internal/platform/traefik/plugin/
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    misspell:
      ignore-rules: [mosquitto]
    depguard:
      # Imports point down this order and never up, and packages on one line do not import each other:
      #   cli
      #   ops
      #   platform, local, tree, cluster, backup, check, compose
      #   spec, secrets, programs, fluxbuild, notify, catalogue
      #   kube
      #   backuplayout, holdings
      #   plan
      #   health
      # Each rule is named for a package, and denies it to all of internal/ but the folders after the "!". A package
      # with no rule is open to all: ansi, imagename, newfile, prose, suggest and textfile.
      rules:
        cli:
          files: [&all "**/internal/**", "!**/internal/cli/**"]
          deny: [{pkg: github.com/croft/croft/internal/cli}]
        ops:
          files: [*all, "!**/internal/{ops,cli}/**"]
          deny: [{pkg: github.com/croft/croft/internal/ops}]
        platform:
          files: [*all, "!**/internal/{platform,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/platform}]
        local:
          files: [*all, "!**/internal/{local,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/local}]
        tree:
          files: [*all, "!**/internal/{tree,ops,cli}/**"]
          deny: [{pkg: github.com/croft/croft/internal/tree}]
        cluster:
          files: [*all, "!**/internal/{cluster,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/cluster}]
        backup:
          files: [*all, "!**/internal/{backup,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/backup$}]
        check:
          files: [*all, "!**/internal/{check,ops,cli}/**"]
          deny: [{pkg: github.com/croft/croft/internal/check}]
        compose:
          files: [*all, "!**/internal/{compose,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/compose}]
        # A target knows only the plan. The scaffold's tests read the croft.yaml that its files are for.
        spec:
          files: [*all, "!**/internal/{spec,platform,compose,ops,cli}/**", "!**/internal/tree/scaffold/*_test.go"]
          deny: [{pkg: github.com/croft/croft/internal/spec}]
        secrets:
          files: [*all, "!**/internal/{secrets,platform,local,tree,cluster,backup,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/secrets}]
        # The tree is given a vault, and does not link SOPS.
        tree-without-sops:
          files: ["**/internal/tree/**"]
          deny:
            - {pkg: github.com/croft/croft/internal/secrets/sopsfile}
            - {pkg: github.com/getsops}
        programs:
          files:
            - *all
            - "!**/internal/{programs,platform,local,tree,cluster,backup,ops,cli}/**"
            - "!**/internal/{notify,check}/**_test.go"
          deny: [{pkg: github.com/croft/croft/internal/programs}]
        fluxbuild:
          files: [*all, "!**/internal/{fluxbuild,check,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/fluxbuild}]
        notify:
          files: [*all, "!**/internal/{notify,local,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/notify}]
        catalogue:
          files: [*all, "!**/internal/{catalogue,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/catalogue}]
        kube:
          files: [*all, "!**/internal/{kube,platform,local,tree,cluster,backup,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/kube}]
        backuplayout:
          files: [*all, "!**/internal/{backuplayout,kube,platform,local,tree,cluster,backup,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/backuplayout}]
        holdings:
          files: [*all, "!**/internal/{holdings,local,tree,cluster,backup,ops}/**"]
          deny: [{pkg: github.com/croft/croft/internal/holdings}]
        plan:
          files:
            - *all
            - "!**/internal/{plan,kube,backuplayout,holdings,spec,secrets,programs,notify,compose,platform,local,tree,cluster,backup,ops}/**"
            - "!**/internal/check/**_test.go"
          deny: [{pkg: github.com/croft/croft/internal/plan}]
        health:
          files: [*all, "!**/internal/{health,local,cluster,ops,cli}/**"]
          deny: [{pkg: github.com/croft/croft/internal/health}]
        # cli reaches the rest through ops. It imports only what it prints, or prints with.
        cli-only-prints:
          list-mode: lax
          files: ["**/internal/cli/**"]
          deny: [{pkg: github.com/croft/croft/internal/, desc: logic belongs in ops}]
          allow:
            - github.com/croft/croft/internal/ansi
            - github.com/croft/croft/internal/check$
            - github.com/croft/croft/internal/check/report
            - github.com/croft/croft/internal/check/rules$
            - github.com/croft/croft/internal/cli
            - github.com/croft/croft/internal/health
            - github.com/croft/croft/internal/imagename
            - github.com/croft/croft/internal/ops
            - github.com/croft/croft/internal/programs$
            - github.com/croft/croft/internal/prose
            - github.com/croft/croft/internal/schedule
            - github.com/croft/croft/internal/spec
            - github.com/croft/croft/internal/suggest
            - github.com/croft/croft/internal/textfile
            - github.com/croft/croft/internal/tree/changes
            - github.com/croft/croft/internal/tree/checkout
        # Flags and printing belong in cli.
        ops-prints-nothing:
          files: ["**/internal/ops/**"]
          deny:
            - {pkg: github.com/croft/croft/internal/ansi}
            - {pkg: github.com/croft/croft/internal/check/report}
            - {pkg: github.com/croft/croft/internal/tree/changes}
            - {pkg: github.com/spf13}
            - {pkg: golang.org/x/term}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/croft/croft]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
