PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PEERS_READY := .venv-bench/.installed
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Without cached bytecode, each worker would compile every test and library anew.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses auto --dist loadgroup
COMPILE := .venv-lock/bin/uv pip compile --quiet --universal \
	--python-version 3.11 --no-annotate --custom-compile-command "make lock"

.PHONY: help install demo quick test soak bench spark lint lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-9s %s\n", $$1, $$2}' Makefile

install: $(READY) ## Set up .venv with the pinned versions

demo: $(READY) ## Do the Livy job on a throwaway control plane
	@$(BIN)/python scripts/demo.py

quick: $(READY) ## Run the tests that need no control plane; ARGS goes to pytest
	$(PYTEST) -m "not live" $(ARGS)

test: $(READY) ## Run all the tests, in parallel; ARGS goes to pytest
	$(PYTEST) $(ARGS)

soak: $(READY) ## Churn pods and post requests under faults for ten minutes; ARGS=--help for more
	@$(BIN)/python -m tests.soak.soak $(ARGS)

bench: $(READY) $(PEERS_READY) ## Race eventrules against its peers; ARGS=--help lists the options
	@$(BIN)/python -m tests.bench $(ARGS)

spark: $(READY) ## Run a real Spark job on a throwaway control plane; ARGS=--help for more
	@$(BIN)/python -m tests.spark $(ARGS)

lint: $(READY) ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: ## Pin what pyproject.toml asks for; ARGS=--upgrade also moves the pins
	$(PYTHON) -m venv .venv-lock
	.venv-lock/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(COMPILE) pyproject.toml --all-extras --group dev --output-file requirements-dev.txt $(ARGS)
	$(COMPILE) pyproject.toml --constraint requirements-dev.txt --output-file requirements.txt
	$(COMPILE) tests/bench/requirements.in --constraint requirements-dev.txt \
		--output-file tests/bench/requirements.txt $(ARGS)

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("eventrules needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	@echo "Installing the pinned packages into .venv"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(PIP_INSTALL) --requirement requirements-dev.txt
	@$(PIP_INSTALL) --no-build-isolation --no-index --editable '.[sandbox]'
	@touch $@

$(PEERS_READY): tests/bench/requirements.txt
	@echo "Installing the benchmark's peers into .venv-bench"
	@test -x .venv-bench/bin/pip || $(PYTHON) -m venv .venv-bench
	@.venv-bench/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
