# Jobs in the languages other than Rust. `mrwasm build` makes each, as it would for a user.

# The tests' own, so that the Python interpreter is built only once.
MRWASM := MRWASM_HOME=$(CURDIR)/target/tmp/home target/release/mrwasm
CONFORMANCE := tests/guests/conformance
LANGUAGES := c go js python
EXAMPLE_PROJECTS := $(wildcard $(addprefix examples/*/,$(LANGUAGES)))
TEST_PROJECTS := $(addprefix $(CONFORMANCE)/,$(LANGUAGES) cpp zig)
STREAMING_IN_C := $(addprefix target/test-guests/guest-c-,words words.wasm system.wasm)

# $(call projects,LANGUAGE) is those of that language.
projects = $(filter %/$(1),$(EXAMPLE_PROJECTS) $(TEST_PROJECTS))
# $(call job-name,examples/wordcount/python) is wordcount-py.
job-name = $(notdir $(patsubst %/,%,$(dir $(1))))-$(subst python,py,$(notdir $(1)))

.PHONY: guests language-test-guests $(EXAMPLE_PROJECTS) $(TEST_PROJECTS)

guests: $(EXAMPLE_PROJECTS)

language-test-guests: $(TEST_PROJECTS) $(STREAMING_IN_C)
	cargo build --locked --release -p guest-command

$(EXAMPLE_PROJECTS): host toolchains
	@mkdir -p target/jobs
	$(MRWASM) build $@ --output target/jobs/$(call job-name,$@).wasm

$(TEST_PROJECTS): host toolchains
	@mkdir -p target/test-guests
	$(MRWASM) build $@ --output target/test-guests/guest-$(call job-name,$@).wasm

target/test-guests/guest-c-words: tests/guests/command/words.c
	@mkdir -p $(@D)
	$(CC) -O2 $< -o $@

target/test-guests/guest-c-%.wasm: tests/guests/command/%.c $(WASI_SDK_PATH)/bin/clang
	@mkdir -p $(@D)
	$(WASI_SDK_PATH)/bin/clang --target=wasm32-wasi -O2 $< -o $@
