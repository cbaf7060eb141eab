# Each language's usual linter and type checker. The SDKs are checked with their generated
# bindings, which a build leaves in each project's .mrwasm folder.

LINTERS := $(PYTHON_TOOLS)/mk/requirements-lint.txt
MYPY := $(PYTHON_TOOLS)/bin/mypy --strict --cache-dir target/mypy

.PHONY: lint lint-rust lint-python lint-c lint-go lint-js

lint: lint-rust lint-python lint-c lint-go lint-js

lint-rust: guest-target
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features $(addprefix --exclude ,$(TEST_GUESTS)) -- -D warnings
	cargo clippy --locked --target $(GUEST_TARGET) $(addprefix -p ,$(EXAMPLES) $(TEST_GUESTS) mrwasm-sdk) -- -D warnings

lint-python: $(LINTERS) $(BENCH_PEERS) $(PYTHON_TOOLS)/guest-sdk/python/requirements.txt
	$(PYTHON_TOOLS)/bin/ruff format --check examples guest-sdk tests
	$(PYTHON_TOOLS)/bin/ruff check examples guest-sdk tests
	rm -rf target/python-bindings
	$(PYTHON_TOOLS)/bin/componentize-py --wit-path wit --world job bindings target/python-bindings
	MYPYPATH=target/python-bindings $(MYPY) --python-version 3.14 --follow-imports silent \
		guest-sdk/python/mrwasm guest-sdk/python/mrwasm_interpreter
	for job in examples/*/python/job.py; do MYPYPATH=guest-sdk/python $(MYPY) $$job || exit; done
	$(MYPY) tests/bench tests/servers

C_SOURCES := $(wildcard guest-sdk/c/src/*.c $(addsuffix /*.c,$(call projects,c)) tests/guests/command/*.c)
C_HEADERS := $(wildcard guest-sdk/c/*/*.h guest-sdk/c/*/*/*.h $(CONFORMANCE)/c/*.h)
CPP_SOURCES := $(wildcard $(CONFORMANCE)/cpp/*.cpp)
C_FLAGS := --target=wasm32-wasi --sysroot=$(WASI_SDK_PATH)/usr -msimd128 -Iguest-sdk/c/include \
	-isystem $(CONFORMANCE)/c/.mrwasm/c/generated -Wall -Wextra -Wpedantic -Werror
CLANG_TIDY := $(PYTHON_TOOLS)/bin/clang-tidy --quiet --config-file=guest-sdk/c/.clang-tidy

lint-c: $(LINTERS) $(CONFORMANCE)/c
	$(PYTHON_TOOLS)/bin/clang-format --style=file:guest-sdk/c/.clang-format --dry-run --Werror \
		$(C_SOURCES) $(C_HEADERS) $(CPP_SOURCES)
	$(WASI_SDK_PATH)/bin/clang -fsyntax-only $(C_FLAGS) $(C_SOURCES)
	$(CLANG_TIDY) $(C_SOURCES) -- $(C_FLAGS)
	$(CLANG_TIDY) $(CPP_SOURCES) -- $(C_FLAGS) -std=c++20 -fno-exceptions \
		-isystem $(WASI_SDK_PATH)/usr/include/wasm32-wasi/c++/v1
	zig fmt --check $(CONFORMANCE)/zig/job.zig

lint-go: $(TOOLS)/bin/staticcheck $(call projects,go)
	! gofmt -l guest-sdk/go $(addsuffix /*.go,$(call projects,go)) | grep .
	export GOOS=wasip1 GOARCH=wasm; \
	for module in $(call projects,go) $(CONFORMANCE)/go/.mrwasm/go; do ( \
		cd $$module && own=$$(go list ./... | grep -v /internal/wit/) && \
		go vet $$own && staticcheck $$own \
	) || exit; done

lint-js: $(TOOLS)/js/package-lock.json $(call projects,js)
	$(TOOLS)/js/node_modules/.bin/tsc --project guest-sdk/js
	for project in $(call projects,js); do \
		$(TOOLS)/js/node_modules/.bin/tsc --project $$project --checkJs || exit; \
	done
	cd guest-sdk/js && $(TOOLS)/js/node_modules/.bin/biome check --error-on-warnings . \
		$(addprefix ../../,$(call projects,js))
