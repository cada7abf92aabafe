PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
ARCHES ?= amd64 arm64
COMPOSE ?= docker compose

.PHONY: install dist dist-check vm-test image compose-simulator compose-localstack compose-down

# Root seldom has Go on its PATH, so under sudo this installs what make build left.
install: $(if $(SUDO_USER),,build)
	PREFIX='$(PREFIX)' SYSCONFDIR='$(SYSCONFDIR)' DESTDIR='$(DESTDIR)' packaging/install.sh

dist: build
	$(call with-tools,nfpm) LDFLAGS='$(LDFLAGS)' packaging/dist.sh '$(VERSION)' $(ARCHES)

# Packs for this machine only, unpacks elsewhere, and runs the main job from there.
dist-check:
	$(MAKE) dist ARCHES=$$(go env GOARCH)
	$(call with-tools,servers) $(with-binary) go test -count=1 -run Package ./test/deploy -dist $(CURDIR)/dist

# Follows docs/deployment.md in virtual machines. VM_TESTS picks some, as go test -run does.
vm-test:
	$(MAKE) dist ARCHES=amd64
	system=$$(test/vm/root.sh) && released=$$(test/compat/release.sh $(RELEASED)) && \
		$(call with-tools,nfpm) test/vm/released-deb.sh "$$released" $(RELEASED) && \
		go test -count=1 -v -timeout 90m -parallel 2 -run '$(VM_TESTS)' ./test/vm -system "$$system" -release "$$released"

image:
	docker build --build-arg VERSION='$(VERSION)' --tag scalesync:dev .

compose-simulator:
	$(COMPOSE) --profile simulator up --build --wait

compose-localstack:
	@test -n "$$LOCALSTACK_AUTH_TOKEN" || { echo "set LOCALSTACK_AUTH_TOKEN, or use make compose-simulator"; exit 1; }
	$(COMPOSE) --profile localstack up --build --wait

compose-down:
	$(COMPOSE) --profile simulator --profile localstack down --volumes
