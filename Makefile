CARGO ?= cargo

# Tests run in their crate's directory, where a relative path would mean something else.
$(foreach path,SUC_BIN PLANWATCH_BIN PLANWATCH_CACHE KUBEBUILDER_ASSETS,\
  $(if $($(path)),$(eval override export $(path) := $(abspath $($(path))))))

.PHONY: build test lint demo

build:
	$(CARGO) build --workspace --locked --bins --examples

test: build
	$(CARGO) test --workspace --locked

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings

# KEEP=1 leaves the cluster up until Ctrl-C.
demo: build
	@$(CARGO) run --quiet --locked --example demo -- $(if $(filter-out 0,$(KEEP)),--keep)

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
IMAGE ?= planwatch:$(VERSION)
ENGINE ?= $(firstword $(foreach tool,docker podman buildah,$(if $(shell command -v $(tool)),$(tool))))
TARGET ?= $(shell uname -m)-unknown-linux-gnu
IMAGE_ARCH = $(subst x86_64,amd64,$(subst aarch64,arm64,$(firstword $(subst -, ,$(TARGET)))))

.PHONY: static image test-image deny

# Without an explicit target the flag would also reach the procedural macros, which cannot be static.
static:
	RUSTFLAGS='-C target-feature=+crt-static' \
	  $(CARGO) build --locked --release -p planwatch --target $(TARGET) --target-dir target/static

image: static
	$(if $(ENGINE),,$(error make image needs docker, podman or buildah))
	install -D -m 755 target/static/$(TARGET)/release/planwatch target/image/$(IMAGE_ARCH)/planwatch
	install -m 644 LICENSE target/image/
	$(ENGINE) build --platform linux/$(IMAGE_ARCH) --build-arg TARGETARCH=$(IMAGE_ARCH) -f Dockerfile -t $(IMAGE) target/image

# The test runs the image with buildah, which needs no daemon.
test-image: override ENGINE = buildah
test-image: image
	PLANWATCH_IMAGE=$(IMAGE) $(CARGO) test --workspace --locked --test e2e image:: -- --ignored

deny:
	$(CARGO) deny --locked check licenses bans sources
