PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
CPU_TORCH := $(shell grep '^torch==' constraints.txt)+cpu
# The tests start hundreds of processes, and each would compile the source again where Python writes no bytecode.
PYTEST := $(BIN)/python -m compileall -q crosscheck ownimpl && $(BIN)/pytest -q

.PHONY: report test test-slow test-upgrades test-scoreboard lint bench scoreboard reference fixtures
.DELETE_ON_ERROR:

# One run for the libraries that are installed here, and one for each that has an environment of its own.
LIBRARIES := numpyro pyro pymc stan distrax deeptime mlpack nltk librosa depmixs4 hiddenmarkov octave
RUNS := $(patsubst %,reports/scoreboard/%/run.json,all $(LIBRARIES))
targets_of = $(or $(shell sed -n 's/^\[targets\.\(.*\)\]/\1/p' crosscheck/adapters/$(1)/manifest.toml 2>/dev/null),$(1))

# Exit status 1 means a finding that is not yet known.
report: $(INSTALLED)
	$(BIN)/crosscheck run

test: $(INSTALLED)
	$(PYTEST) -n 2 --dist loadgroup

test-slow: $(INSTALLED)
	$(PYTEST) -n 2 --dist loadgroup -m slow

test-upgrades: $(INSTALLED)
	$(PYTEST) tests/releases

test-scoreboard: $(INSTALLED)
	$(PYTEST) -n 2 -m scoreboard $(if $(ONLY),-k '$(ONLY)')

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/crosscheck bench $(if $(FULL),--full) --out reports/bench

# A run that has finished is kept, so this resumes, and takes runs that were copied from other machines.
scoreboard: $(RUNS)
	$(BIN)/crosscheck report $^ $(wildcard reports/bench/run.json) --out reports/reference

reports/scoreboard/%/run.json: | $(INSTALLED)
	$(BIN)/crosscheck run $(addprefix --target ,$(call targets_of,$*)) --full --out $(@D)

reference: bench
	rm -rf reports/scoreboard
	$(MAKE) scoreboard
	$(BIN)/crosscheck history hmmlearn 0.2.4..0.3.3 --out reports/reference
	$(BIN)/python -m crosscheck.report.run.features reports/scoreboard/all/run.json > docs/features.md

fixtures: $(INSTALLED)
	$(BIN)/python -m crosscheck.fixtures.generators

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) $(CPU_TORCH) 2>/dev/null || echo "The index has no CPU-only torch, so its usual build is installed."
	$(PIP) --editable ".[pomegranate,dynamax,statsmodels,dev]"
	$(BIN)/python -m ownimpl
	touch $@
