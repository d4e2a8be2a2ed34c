# `make quick` needs Go and git, and `make test` also micromamba. The other tests need more; docs/contributing/testing.md says what.

TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/croft-tools
LINT_VERSION := 2.12.2
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
SOPS_VERSION := 3.13.1
SOPS := $(TOOLS)/go-sops-$(SOPS_VERSION)/bin/sops
GORELEASER_VERSION := 2.11.2
GORELEASER := $(TOOLS)/goreleaser-$(GORELEASER_VERSION)/bin/goreleaser
VULNCHECK_VERSION := v1.10.0

# As croft is released. The tests and the crofts that they build then share their compiled packages.
export CGO_ENABLED := 0

.PHONY: build lint quick test test-race test-full test-release fuzz bench release vulncheck

build:
	go build -o bin/croft ./cmd/croft

lint: $(LINT)
	go mod tidy -diff
	go vet -tags full,release ./...
	GOOS=darwin GOARCH=arm64 go vet ./cmd/...
	$(LINT) run

# With -short, a test that asks for an upstream program is skipped. Any that still needs one fails, because there is no
# program cache, no module proxy and no micromamba. The packages in e2e are too slow for it.
QUICK := ./internal/...
NO_MICROMAMBA := $(TOOLS)/no-micromamba
quick: $(NO_MICROMAMBA)/micromamba
	go list -deps -test $(QUICK) >/dev/null # fetches croft's own dependencies, the first time
	PATH="$(NO_MICROMAMBA):$$PATH" CROFT_CACHE=/dev/null/no-programs GOPROXY=off \
		go test -short -shuffle=on $(QUICK)

# The first run obtains the platform's programs, which takes minutes. The longest tests mostly wait, so more of them
# run at once than a small machine has cores.
test:
	go test -timeout 30m -parallel 4 ./...

# $(call packages,PATTERN,WHERE) lists the packages that have tests, and a line of Go that matches.
matching = $(sort $(dir $(shell grep -rlE --include='*.go' --exclude-dir=testdata '$1' $2)))
packages = $(foreach folder,$(call matching,$1,$2),$(if $(wildcard $(folder)*_test.go),$(folder)))

# The race detector needs cgo, and so a C compiler. It runs on each package whose own code starts a goroutine.
# cli and ops start one only to abandon a call at an interrupt, and they would have all of SOPS compiled a second time.
STARTS_GOROUTINE := ^[[:space:]]*go [a-z]|\.Go[(]|time\.AfterFunc
CONCURRENT = $(filter-out ./internal/cli/ ./internal/ops/, \
	$(call packages,$(STARTS_GOROUTINE),--exclude='*_test.go' ./internal))
test-race:
	CGO_ENABLED=1 go test -timeout 30m -race -shuffle=on $(CONCURRENT)

# The lab mostly waits, so the other packages take turns beside it. More at once would starve it.
WITH_TOOLS := PATH="$(dir $(SOPS)):$(dir $(GORELEASER)):$$PATH"
FULL = $(call packages,^func TestFull,.)
test-full: test-race $(SOPS) $(GORELEASER)
	$(WITH_TOOLS) go test -p 2 -timeout 60m -tags full -run '^(Test|Fuzz)Full' $(FULL)

# These scenarios are too long for .ci/run. They may use the helpers of the full tests.
RELEASE = $(call packages,^func TestRelease,.)
test-release: $(SOPS) $(GORELEASER)
	$(WITH_TOOLS) go test -p 1 -timeout 120m -tags full,release -run '^TestRelease' $(RELEASE)

# The tests run only the targets' seeds, and what they have found.
FUZZTIME ?= 30s
fuzz:
	grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' internal | while IFS=' ' read -r file target; do \
		go test -tags full -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) "./$${file%/*}" || exit; \
	done

bench:
	go test -timeout 60m -p 1 -run '^$$' -bench . ./...

release: $(GORELEASER)
	$(GORELEASER) release --clean

# It asks Go's vulnerability database, so it is not among the checks.
vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@$(VULNCHECK_VERSION) ./...

# $(call install,PACKAGE,VERSION)
install = micromamba create --yes --quiet --prefix $(TOOLS)/$1-$2 --override-channels --channel conda-forge $1=$2

$(NO_MICROMAMBA)/micromamba:
	mkdir -p $(@D)
	printf '#!/bin/sh\necho "make quick runs without micromamba" >&2\nexit 1\n' >$@
	chmod 755 $@

$(LINT):
	$(call install,golangci-lint,$(LINT_VERSION))

$(SOPS):
	$(call install,go-sops,$(SOPS_VERSION))

$(GORELEASER):
	$(call install,goreleaser,$(GORELEASER_VERSION))
