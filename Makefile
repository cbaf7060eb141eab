EXAMPLES := $(notdir $(patsubst %/Cargo.toml,%,$(wildcard examples/*/Cargo.toml examples/*/*/Cargo.toml)))
TEST_GUESTS := $(addprefix guest-,$(notdir $(wildcard tests/guests/*)))
RUNTIME := mrwasm $(addprefix mrwasm-,$(filter-out cli,$(notdir $(wildcard runtime/*))))
GUEST_TARGET := wasm32-wasip2
GUEST_OUTPUT := target/$(GUEST_TARGET)/guest

# The recipes and the tests look for what is built under target/.
export CARGO_TARGET_DIR := $(CURDIR)/target

# $(call build-guests,PACKAGES,FOLDER) leaves FOLDER/PACKAGE.wasm for each package.
define build-guests
	cargo build --locked --profile guest --target $(GUEST_TARGET) $(addprefix -p ,$(1))
	@mkdir -p $(2)
	@$(foreach name,$(1),cp $(GUEST_OUTPUT)/$(subst -,_,$(name)).wasm $(2)/$(name).wasm &&) true
endef

.PHONY: build demo test test-all bench dist host jobs test-guests guest-target

build: host jobs

include mk/toolchains.mk mk/guests.mk
BENCH_PEERS := $(PYTHON_TOOLS)/tests/bench/requirements.txt
HADOOP := $(TOOLS)/hadoop/WordCount.class
SERVERS := $(TOOLS)/debian/usr/sbin/mariadbd $(TOOLS)/seaweedfs/bin/weed $(HADOOP)
include mk/lint.mk

demo: build
	target/release/mrwasm run target/jobs/wordcount.wasm --input examples/wordcount/input

# The runtime is tested in the release profile, so that wasmtime is built only once.
test: build test-guests
	cargo test --locked --release $(addprefix -p ,$(RUNTIME))
	cargo test --locked --all-features $(addprefix -p ,mrwasm-sdk $(EXAMPLES))

# Adds the other languages, real servers, and Hadoop, DuckDB and the codecs' tools to compare with.
test-all: test dist guests language-test-guests $(SERVERS) $(PYTHON_TOOLS)/tests/servers/requirements.txt
	python3 tests/servers/launch.py cargo test --locked --release -p mrwasm --test servers
	cargo test --locked --release -p mrwasm --test languages
	cd $(CONFORMANCE)/go/.mrwasm/go && go test .
	cd examples/wordcount/go && go test .

# BENCH takes options and the names of rows, as in: make bench BENCH='--runs 5 wordcount-zipf'
bench: build test-guests guests $(STREAMING_IN_C) $(BENCH_PEERS) $(SERVERS)
	PYTHONPATH=$(CURDIR)/tests/servers $(PYTHON_TOOLS)/bin/python tests/bench/main.py $(BENCH)

# The binary finds the Python interpreter at ../lib/mrwasm.
dist: RELEASE = mrwasm-$(shell cargo pkgid -p mrwasm | sed 's/.*@//')-$(shell uname -m)-linux
dist: build
	rm -rf target/dist
	mkdir -p $(addprefix target/dist/$(RELEASE)/,bin lib/mrwasm jobs)
	MRWASM_HOME=target/dist/home target/release/mrwasm build examples/wordcount/python \
		--output target/dist/$(RELEASE)/jobs/wordcount-py.wasm
	mv target/dist/home/tools/python-*.wasm target/dist/$(RELEASE)/lib/mrwasm
	cp target/release/mrwasm target/dist/$(RELEASE)/bin
	cp $(patsubst %,target/jobs/%.wasm,$(EXAMPLES)) target/dist/$(RELEASE)/jobs
	tar -c --exclude-vcs-ignores --exclude .mrwasm --exclude node_modules --exclude __pycache__ \
		README.md LICENSE-* docs wit examples guest-sdk tests/guests | tar -xC target/dist/$(RELEASE)
	tar -C target/dist -czf target/dist/$(RELEASE).tar.gz $(RELEASE)
	rm -r target/dist/home target/dist/$(RELEASE)

host:
	cargo build --locked --release

jobs: guest-target
	$(call build-guests,$(EXAMPLES),target/jobs)

test-guests: guest-target
	$(call build-guests,$(TEST_GUESTS),target/test-guests)

guest-target:
	@test -d "$$(rustc --print target-libdir --target $(GUEST_TARGET))" || rustup target add $(GUEST_TARGET)
