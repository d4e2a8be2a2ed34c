# Fails when the generated files are out of step with croft.yaml, or Flux would fail on any file. It needs no key.
#
# croft is built from a clone, which two repository variables name:
#   CROFT_REPOSITORY  a URL that the runner can fetch
#   CROFT_REF         the tag or full commit hash of the croft that you render with
name: croft

on: [push, pull_request]

permissions:
  contents: read

jobs:
  render:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          path: platform
          persist-credentials: false

      - name: Fetch croft
        env:
          CROFT_REPOSITORY: ${{ vars.CROFT_REPOSITORY }}
          CROFT_REF: ${{ vars.CROFT_REF }}
        run: |
          if [ -z "$CROFT_REPOSITORY" ] || [ -z "$CROFT_REF" ]; then
            echo "::error::Set the variables CROFT_REPOSITORY and CROFT_REF under Settings > Secrets and variables > Actions."
            exit 1
          fi
          git init --quiet croft
          git -C croft fetch --quiet --depth 1 -- "$CROFT_REPOSITORY" "$CROFT_REF"
          git -C croft checkout --quiet --detach FETCH_HEAD

      - uses: actions/setup-go@v6
        with:
          go-version-file: croft/go.mod
          cache-dependency-path: croft/go.sum

      - name: Build croft
        working-directory: croft
        run: CGO_ENABLED=0 go install ./cmd/croft

      - name: Check the generated files
        working-directory: platform
        run: croft render --check

      # croft installs its pinned helm with this.
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-version: 2.9.0-0
          init-shell: none

      - name: Keep helm and the charts
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/croft/helm-*
            ~/.cache/croft/charts
          key: croft-${{ vars.CROFT_REF }}-${{ hashFiles('platform/**/helmrelease*.yaml') }}
          restore-keys: croft-${{ vars.CROFT_REF }}-

      - name: Check what Flux would apply
        working-directory: platform
        run: croft check --charts --format github
