VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X main.release=$(VERSION)
export CGO_ENABLED := 0

# with-tools NAMES puts those programs on PATH for the rest of a recipe's line,
# and installs them under .tools/ if need be.
with-tools = tools=$$(scripts/tools.sh $(1)) && export PATH="$${tools:+$$tools:}$$PATH" &&
with-binary = TEST_SCALESYNC_BINARY=$(CURDIR)/bin/scalesync

.PHONY: build test simulate race clients compat interop conformance-live conformance-simulated lint demo lab bench kills soak clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/scalesync ./cmd/scalesync

# Most tests wait on servers, so more of them run at once than there are cores. GOGC spares
# the linker, the servers and the daemons most of their time in the collector.
test: build
	$(call with-tools,servers moto compose actionlint) $(with-binary) GOGC=300 go test -count=1 -timeout 30m -parallel 6 ./...

simulate:
	go test -count=1 -timeout 60m ./test/timeline -seeds 10000

# The race detector needs a C compiler. The end-to-end tests have it inside the daemon.
race: export CGO_ENABLED := 1
race:
	go build -race -o bin/scalesync-race ./cmd/scalesync
	$(call with-tools,servers moto) export TEST_SCALESYNC_BINARY=$(CURDIR)/bin/scalesync-race && \
		go test -race -count=1 ./audit ./syncer/... ./sources/git ./sources/memory ./internal/notify ./internal/testing/awssim ./internal/testing/gcpsim ./internal/testing/azuresim && \
		go test -race -count=1 ./test/timeline -seeds 60 && \
		go test -race -count=1 -timeout 30m -parallel 4 ./test/faults && \
		CGO_ENABLED=0 go test -count=1 -timeout 30m -parallel 4 ./test/e2e

# The clouds' generated clients are large, so they are in modules of their own.
CLIENTS := test/clients/gcp test/clients/azure

clients:
	for module in $(CLIENTS); do go -C $$module test -count=1 ./... || exit; done

# The last release, whose state and interfaces this build must keep.
RELEASED := be8add9f72073c33cb3aa9357bada392f34ec1a0

compat: build
	$(call with-tools,servers) released=$$(test/compat/release.sh $(RELEASED)) && \
		$(with-binary) go test -count=1 -parallel 6 ./test/compat -release "$$released"

# The manual's recipes, with the real Helm and Terraform.
interop: build
	$(call with-tools,servers moto interop) $(with-binary) go test -count=1 -timeout 30m -parallel 3 ./test/interop/... -interop

# The self-test of docs/self-test.md. Its variables count only on make's command line, so that
# none in the environment can choose an account. exec lets it get make's signals.
live-flag = $(if $(filter command line,$(origin $(1))),-$(2) "$$$(1)")

conformance-live: build
	go build -o bin/conformance-live ./test/live
	@exec bin/conformance-live $(call live-flag,SETTINGS,settings) $(call live-flag,ACCOUNT,account) $(call live-flag,TARGET,target) \
		$(call live-flag,LOCATION,location) $(call live-flag,ONLY,only) $(call live-flag,REMOVE,remove) \
		$(call live-flag,TIMEOUT,timeout) $(call live-flag,PATIENCE,patience)

# The whole self-test, against the simulators and a local API server.
conformance-simulated: build
	$(call with-tools,servers moto) $(with-binary) go test -count=1 -timeout 30m -parallel 4 ./test/live -whole

# golangci-lint caches findings by content, with their paths. A cache shared between
# checkouts reports another checkout's files, so each has its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint
lint:
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}/*.go' ./...)); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet ./...
	$(call with-tools,lint) golangci-lint run && \
		for module in $(CLIENTS); do (cd $$module && golangci-lint run) || exit; done

demo lab: build
	go build -o bin/demo ./test/demo
	@$(call with-tools,servers) bin/demo $(if $(filter lab,$@),-stay)

bench: build
	$(call with-tools,servers) $(with-binary) go test -run '^$$' -bench . -benchtime 1x -timeout 60m ./test/bench
	go test -run '^$$' -bench . ./audit

kills: build
	$(call with-tools,servers) $(with-binary) go test -count=1 -v -timeout 90m -run KilledAtRandom ./test/faults -kills 2000

soak: build
	$(call with-tools,servers) $(with-binary) go test -count=1 -v -timeout 40m -run Soak ./test/faults -soak 20m

clean:
	rm -rf bin dist .cache

include packaging/packaging.mk
