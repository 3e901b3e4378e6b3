PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
CPU_TORCH := $(shell grep '^torch==' constraints.txt)+cpu
# The tests start hundreds of processes, and each would compile the source again where Python writes no bytecode.
PYTEST := $(BIN)/python -m compileall -q crosscheck ownimpl && $(BIN)/pytest -q

.PHONY: report test test-slow test-upgrades lint bench reference fixtures

# Exit status 1 means a finding that is not yet known.
report: $(INSTALLED)
	$(BIN)/crosscheck run

test: $(INSTALLED)
	$(PYTEST) -n 2 --dist loadgroup

test-slow: $(INSTALLED)
	$(PYTEST) -n 2 --dist loadgroup -m slow

test-upgrades: $(INSTALLED)
	$(PYTEST) tests/releases

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/crosscheck bench --out reports/bench

reference: bench
	$(BIN)/crosscheck run --target all --full --out reports/full
	$(BIN)/crosscheck report reports/full/run.json reports/bench/run.json --out reports/reference
	$(BIN)/crosscheck history hmmlearn 0.2.4..0.3.3 --out reports/reference
	$(BIN)/python -m crosscheck.report.run.features reports/full/run.json > docs/features.md

fixtures: $(INSTALLED)
	$(BIN)/python -m crosscheck.fixtures.generators

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) $(CPU_TORCH) 2>/dev/null || echo "The index has no CPU-only torch, so its usual build is installed."
	$(PIP) --editable ".[pomegranate,dynamax,statsmodels,dev,examples]"
	touch $@
