EXAMPLES := $(notdir $(patsubst %/Cargo.toml,%,$(wildcard examples/*/Cargo.toml examples/*/*/Cargo.toml)))
TEST_GUESTS := $(addprefix guest-,$(notdir $(wildcard tests/guests/*)))
RUNTIME := mrwasm $(addprefix mrwasm-,$(filter-out cli,$(notdir $(wildcard runtime/*))))
GUEST_TARGET := wasm32-wasip2
GUEST_OUTPUT := target/$(GUEST_TARGET)/guest
PYTHON_TOOLS := target/python

# The recipes and the tests look for what is built under target/.
export CARGO_TARGET_DIR := $(CURDIR)/target

# $(call build-guests,PACKAGES,FOLDER) leaves FOLDER/PACKAGE.wasm for each package.
define build-guests
	cargo build --locked --profile guest --target $(GUEST_TARGET) $(addprefix -p ,$(1))
	@mkdir -p $(2)
	@$(foreach name,$(1),cp $(GUEST_OUTPUT)/$(subst -,_,$(name)).wasm $(2)/$(name).wasm &&) true
endef

.PHONY: build demo test lint bench host jobs test-guests guest-target

build: host jobs

demo: build
	target/release/mrwasm run target/jobs/wordcount.wasm --input examples/wordcount/input

# The runtime is tested in the release profile, so that wasmtime is built only once.
test: build test-guests
	cargo test --locked --release $(addprefix -p ,$(RUNTIME))
	cargo test --locked --all-features $(addprefix -p ,mrwasm-sdk $(EXAMPLES))

lint: guest-target $(PYTHON_TOOLS)/lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features $(addprefix --exclude ,$(TEST_GUESTS)) -- -D warnings
	cargo clippy --locked --target $(GUEST_TARGET) $(addprefix -p ,$(EXAMPLES) $(TEST_GUESTS) mrwasm-sdk) -- -D warnings
	$(PYTHON_TOOLS)/bin/ruff format --check tests/bench
	$(PYTHON_TOOLS)/bin/ruff check tests/bench
	$(PYTHON_TOOLS)/bin/mypy --strict --cache-dir target/mypy tests/bench

# BENCH takes options and the names of rows, as in: make bench BENCH='--runs 5 wordcount-zipf'
bench: build $(PYTHON_TOOLS)/bench
	$(PYTHON_TOOLS)/bin/python tests/bench/main.py $(BENCH)

host:
	cargo build --locked --release

jobs: guest-target
	$(call build-guests,$(EXAMPLES),target/jobs)

test-guests: guest-target
	$(call build-guests,$(TEST_GUESTS),target/test-guests)

guest-target:
	@test -d "$$(rustc --print target-libdir --target $(GUEST_TARGET))" || rustup target add $(GUEST_TARGET)

$(PYTHON_TOOLS)/bench: tests/bench/requirements.txt
	python3 -m venv $(PYTHON_TOOLS)
	$(PYTHON_TOOLS)/bin/pip install --quiet -r $<
	@touch $@

$(PYTHON_TOOLS)/lint: tests/bench/requirements-lint.txt $(PYTHON_TOOLS)/bench
	$(PYTHON_TOOLS)/bin/pip install --quiet -r $<
	@touch $@
