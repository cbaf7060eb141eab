# Tools other than Rust's. Whatever is installed goes under target/.

TOOLS := $(CURDIR)/target/tools
PYTHON_TOOLS := $(TOOLS)/python
export PATH := $(PATH):$(TOOLS)/bin:$(TOOLS)/conda/bin
export WASI_SDK_PATH ?= $(TOOLS)/wasi-sdk

# $(call ensure,PROGRAM,PACKAGES) takes a program that is not on the PATH from conda-forge.
define ensure
	@command -v $(1) >/dev/null || command -v micromamba >/dev/null || \
		{ echo "$(1) is needed. Install it, or micromamba to fetch it." >&2; exit 1; }
	@command -v $(1) >/dev/null || micromamba $$(test -d $(TOOLS)/conda && echo install || echo create) \
		--yes --quiet --prefix $(TOOLS)/conda --channel conda-forge --override-channels $(2)
endef

.PHONY: toolchains

toolchains: $(WASI_SDK_PATH)/bin/clang $(TOOLS)/bin/zig
	$(call ensure,go,go-nocgo)
	$(call ensure,node,nodejs)

$(TOOLS)/wasi-sdk/bin/clang: mk/install-clang mk/unpack-debs
	$< $(TOOLS)/wasi-sdk

$(TOOLS)/bin/zig: $(PYTHON_TOOLS)/mk/requirements-guests.txt
	@mkdir -p $(@D)
	ln -sf $(PYTHON_TOOLS)/bin/python-zig $@
	@touch $@

$(TOOLS)/bin/staticcheck: | toolchains
	GOBIN=$(@D) go install honnef.co/go/tools/cmd/staticcheck@v0.8.2

$(TOOLS)/js/package-lock.json: guest-sdk/js/package-lock.json | toolchains
	@mkdir -p $(@D)
	cp guest-sdk/js/package.json $< $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund

$(TOOLS)/hadoop/WordCount.class: $(addprefix tests/hadoop/,pom.xml core-site.xml WordCount.java Hdfs.java)
	$(call ensure,mvn,maven openjdk)
	mvn --quiet --file $< dependency:copy-dependencies -DoutputDirectory=$(@D)
	cp tests/hadoop/core-site.xml $(@D)
	javac -cp '$(@D)/*' -d $(@D) $(filter %.java,$^)

$(TOOLS)/debian/usr/sbin/mariadbd: mk/unpack-debs
	$< $(TOOLS)/debian postgresql-15 postgresql-client-15 libpq5 mariadb-server-core \
		mariadb-client-core bzip2 lz4 lzop xz-utils zstd
	@touch $@

$(TOOLS)/seaweedfs/bin/weed:
	@command -v micromamba >/dev/null || { echo "micromamba is needed to fetch SeaweedFS." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(TOOLS)/seaweedfs --channel conda-forge \
		--override-channels seaweedfs=4.18

$(PYTHON_TOOLS)/bin/pip:
	python3 -m venv $(PYTHON_TOOLS)

# Installs a requirements file, and leaves a mark under its name.
$(PYTHON_TOOLS)/%.txt: %.txt | $(PYTHON_TOOLS)/bin/pip
	$(PYTHON_TOOLS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@mkdir -p $(@D) && touch $@
