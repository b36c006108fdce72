CARGO ?= cargo
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)

# Tests run in their crate's directory, where a relative path would mean something else.
$(foreach path,SUC_BIN PLANWATCH_BIN PLANWATCH_CACHE KUBEBUILDER_ASSETS,\
  $(if $($(path)),$(eval override export $(path) := $(abspath $($(path))))))

.PHONY: build test test-drains test-html test-nodes lint manifests demo

build:
	$(CARGO) build --workspace --locked --bins --examples

# The control planes are short-lived, so they may spend memory to spare the processor.
test test-drains test-nodes: export GOGC ?= 400

# A scenario spends part of its time waiting, so one more runs than there are cores.
test: export RUST_TEST_THREADS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
test: build
	$(CARGO) test --workspace --locked

# Holds the rehearsal against real drains of many generated clusters, and prints the counts.
test-drains: build
	DRAINS=$(or $(DRAINS),200) $(CARGO) test --workspace --locked --test e2e drains:: -- --nocapture

# Opens the HTML reports in headless Chromium, which it installs with apt unless it is there or CHROMIUM names it.
test-html:
	command -v $(or $(CHROMIUM),chromium) || $(SUDO) sh -c 'apt-get update && apt-get install --yes chromium'
	$(CARGO) test --workspace --locked --test cli browser:: -- --ignored

# Real kubelets and containers, in namespaces of their own. It needs root.
test-nodes: build
	$(CARGO) test --workspace --locked --test nodes

# The catalogue declares the rules' files in a macro, where cargo fmt does not look.
lint:
	$(CARGO) fmt --all --check
	rustfmt --edition 2024 --check crates/engine/src/rules/*.rs
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	$(CARGO) clippy --workspace --test nodes --locked -- -D warnings

# KEEP=1 leaves the cluster up until Ctrl-C.
demo: build
	@$(CARGO) run --quiet --locked --example demo -- $(if $(filter-out 0,$(KEEP)),--keep)

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
IMAGE ?= planwatch:$(VERSION)
ENGINE ?= $(firstword $(foreach tool,docker podman buildah,$(if $(shell command -v $(tool)),$(tool))))
TARGET ?= $(shell uname -m)-unknown-linux-gnu
IMAGE_ARCH = $(subst x86_64,amd64,$(subst aarch64,arm64,$(firstword $(subst -, ,$(TARGET)))))

.PHONY: static stage image test-image dist dist-index test-dist deny

STATIC_DIR = target/static/$(TARGET)/release

# Without an explicit target the flag would also reach the procedural macros, which cannot be static.
static:
	RUSTFLAGS='-C target-feature=+crt-static' \
	  $(CARGO) build --locked --release -p planwatch --target $(TARGET) --target-dir target/static

RELEASE = $(CARGO) run --quiet --locked -p planwatch-release --example release --
# Where Debian and Ubuntu keep glibc's copyright and licence.
LIBC_NOTICES ?= /usr/share/doc/libc6/copyright /usr/share/common-licenses/LGPL-2.1
STAGE = target/image/$(IMAGE_ARCH)

# What the image and the archive both hold.
stage: static
	install -D -m 755 $(STATIC_DIR)/planwatch $(STAGE)/planwatch
	install -m 644 LICENSE $(STAGE)/
	$(RELEASE) notices $(STAGE) $(TARGET) $(LIBC_NOTICES)

image: stage
	$(if $(ENGINE),,$(error make image needs docker, podman or buildah))
	$(ENGINE) build --platform linux/$(IMAGE_ARCH) --build-arg TARGETARCH=$(IMAGE_ARCH) -f Dockerfile -t $(IMAGE) target/image

# The test runs the image with buildah, which needs no daemon.
test-image: override ENGINE = buildah
test-image: image
	PLANWATCH_IMAGE=$(IMAGE) $(CARGO) test --workspace --locked --test e2e image:: -- --ignored

# OWNER is a placeholder: the project has no public URL yet.
HOMEPAGE ?= https://github.com/OWNER/planwatch
DIST = target/dist/v$(VERSION)
ARCHIVE = $(DIST)/planwatch-linux-$(IMAGE_ARCH).tar.gz

# The plugin is a copy, since krew refuses an archive with a link in it.
dist: stage
	mkdir -p $(DIST)
	cp $(STAGE)/planwatch $(STAGE)/kubectl-planwatch
	tar --owner=0 --group=0 --numeric-owner --mode=a+rX,go-w -czf $(ARCHIVE) -C $(STAGE) \
	  planwatch kubectl-planwatch LICENSE THIRD-PARTY-NOTICES.txt THIRD-PARTY-NOTICES-rust.html
	$(MAKE) dist-index

# The krew manifest and the checksums of all that is in DIST, which may hold the archives of other machines too.
dist-index:
	$(RELEASE) index $(DIST) '$(HOMEPAGE)'

test-dist: dist
	PLANWATCH_ARCHIVE='$(abspath $(ARCHIVE))' $(CARGO) test --workspace --locked --test e2e dist:: -- --ignored

deny:
	$(CARGO) deny --locked check licenses bans sources

# The core scenarios on each Kubernetes version, with each real SUC in SUC_BINS or else with the stand-in.
K8S_VERSIONS ?= 1.21.2 1.25.3 1.29.4 1.34.3
.PHONY: test-versions
test-versions: build
	@set -e; for k8s in $(K8S_VERSIONS); do \
	  echo "Kubernetes $$k8s"; \
	  K8S_VERSION=$$k8s $(CARGO) test --quiet --workspace --locked --test e2e scheduler::; \
	  for suc in $(or $(abspath $(SUC_BINS)),''); do \
	    echo "Kubernetes $$k8s, SUC $${suc:-stand-in}"; \
	    K8S_VERSION=$$k8s SUC_BIN=$$suc $(CARGO) test --quiet --workspace --locked --test e2e versions::; \
	  done; \
	done

# Generates the CRD from its Rust type, then renders manifests/install*.yaml from config/. `make test` fails while
# either is stale.
manifests:
	UPDATE=1 $(CARGO) test --workspace --locked --lib record::crd::
	UPDATE=1 $(CARGO) test --workspace --locked --test e2e rendered::

# Measures the static binary that the image ships. PARTS chooses among growth, large, varied, scale, small and soak.
.PHONY: bench
bench: static
	$(CARGO) build --locked --profile harness -p planwatch-e2e --example bench
	PLANWATCH_BIN=$(STATIC_DIR)/planwatch target/harness/examples/bench $(PARTS)

# Regenerates the flags and feature gates that each minor version refuses. It needs micromamba and Go.
TRIED_VERSIONS = 1.29.4 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3
SOURCE_ONLY_VERSIONS = 1.35.0 1.36.0 1.37.0
KUBERNETES = target/kubernetes
KUBERNETES_DIRS = $(addprefix $(KUBERNETES)/,$(TRIED_VERSIONS) $(SOURCE_ONLY_VERSIONS))
.PHONY: release-data
release-data: $(KUBERNETES_DIRS:=/source)
	$(CARGO) run --quiet --locked --example release_data -- $(KUBERNETES_DIRS) > $(KUBERNETES)/refused.txt
	mv $(KUBERNETES)/refused.txt crates/releases/data/refused.txt

$(KUBERNETES)/%/source:
	$(if $(filter $*,$(TRIED_VERSIONS)),micromamba create --yes --quiet --override-channels --channel conda-forge \
	  --prefix '$(abspath $(@D))' kubernetes-server=$*,mkdir -p $(@D))
	go mod download k8s.io/kubernetes@v$*
	ln -s "$$(go env GOMODCACHE)/k8s.io/kubernetes@v$*" $@
