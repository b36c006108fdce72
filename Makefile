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
