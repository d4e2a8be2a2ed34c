# `make test` needs Go and micromamba. `make test-full` needs more; docs/testing.md says what.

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

.PHONY: build lint test test-full fuzz bench release vulncheck

build:
	go build -o bin/croft ./cmd/croft

lint: $(LINT)
	go mod tidy -diff
	go vet -tags full ./...
	GOOS=darwin GOARCH=arm64 go vet ./cmd/...
	$(LINT) run

# The first run obtains the platform's programs, which takes minutes. The longest tests mostly wait, so more of them
# run at once than a small machine has cores.
test:
	go test -timeout 30m -parallel 4 ./...

# The lab mostly waits, so the other packages take turns beside it. More at once would starve it.
FULL = $(sort $(dir $(shell grep -rl --include='*_test.go' '^func TestFull' .)))
test-full: $(SOPS) $(GORELEASER)
	PATH="$(dir $(SOPS)):$(dir $(GORELEASER)):$$PATH" go test -p 2 -timeout 60m -tags full -run '^(Test|Fuzz)Full' $(FULL)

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

$(LINT):
	$(call install,golangci-lint,$(LINT_VERSION))

$(SOPS):
	$(call install,go-sops,$(SOPS_VERSION))

$(GORELEASER):
	$(call install,goreleaser,$(GORELEASER_VERSION))
