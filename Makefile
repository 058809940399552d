# `make` sets everything up and rebuilds the report; `make test` sets up and runs every check.

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
REQUIRED_VERSION := $(shell cat .python-version)
PRINT_VERSION := -c 'import sys; print("%d.%d" % sys.version_info[:2])'
VENV_VERSION := $(shell $(BIN)/python $(PRINT_VERSION) 2>/dev/null)
# Fail on a missing wheel instead of compiling. These two publish none and build in seconds.
WHEELS_ONLY := --only-binary :all: --no-binary connection-pool --no-binary immutables

.PHONY: all quick verify test lint wheel-test bench lock setup latex venv
.NOTPARALLEL:

all: setup
	@$(BIN)/snakemake

quick: setup
	@$(BIN)/snakemake --configfile config/quick.yaml

verify: setup
	@$(BIN)/snakemake verify

test: setup lint
	$(BIN)/pytest --numprocesses auto --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel-test: setup
	bash .ci/wheel-test

bench: $(INSTALLED)
	$(BIN)/python benchmarks/run.py

lock: venv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version $(REQUIRED_VERSION) \
	    $(WHEELS_ONLY) --fork-strategy fewest --extra paper --extra dev --no-header \
	    --no-annotate pyproject.toml --output-file requirements.lock

setup: latex $(INSTALLED)

latex:
	@sh workflow/scripts/ensure_latex.sh

# An environment with the required Python and uv, and none of the other locked packages.
venv:
ifneq ($(VENV_VERSION),$(REQUIRED_VERSION))
	@found=$$($(PYTHON) $(PRINT_VERSION)); test "$$found" = $(REQUIRED_VERSION) || { \
	    echo "peakzoom needs Python $(REQUIRED_VERSION), but $(PYTHON) is $${found:-missing}." \
	        "Run: make PYTHON=python$(REQUIRED_VERSION)" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
endif
	@test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet --only-binary :all: \
	    --constraint requirements.lock uv

$(INSTALLED): requirements.lock pyproject.toml | venv
	$(BIN)/uv pip install --quiet --python $(BIN)/python $(WHEELS_ONLY) --compile-bytecode \
	    --requirement requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation --editable .
	touch $@

# A recreated environment is empty, however recent its stamp was.
ifneq ($(VENV_VERSION),$(REQUIRED_VERSION))
$(INSTALLED): venv
endif
