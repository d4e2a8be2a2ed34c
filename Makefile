# `make test` needs Go and micromamba. `make test-full` also needs PyPI and Chromium.

TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/croft-tools
LINT_VERSION := 2.12.2
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/bin/golangci-lint

.PHONY: build lint test test-full bench

build:
	CGO_ENABLED=0 go build -o bin/croft ./cmd/croft

lint: $(LINT)
	go mod tidy -diff
	go vet -tags full ./...
	GOOS=darwin go vet ./cmd/...
	$(LINT) run

# The first run obtains the platform's programs, which takes minutes.
test:
	go test -timeout 30m ./...

test-full:
	go test -timeout 60m -tags full -run '^TestFull' ./...

bench:
	go test -timeout 60m -run '^$$' -bench . ./...

$(LINT):
	micromamba create --yes --quiet --prefix $(TOOLS)/golangci-lint-$(LINT_VERSION) \
		--override-channels --channel conda-forge golangci-lint=$(LINT_VERSION)
