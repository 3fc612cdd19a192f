PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALLED = $(VENV)/.installed

.PHONY: demo install test test-slow lint docs peers bench crosscheck calibrate

demo: $(INSTALLED)  ## Compare the four papers' methods on bundled data
	$(BIN)/fuzzysel compare --datasets wdbc,wine --out results/demo

install: $(INSTALLED)  ## Make .venv with the pinned versions

$(INSTALLED): pyproject.toml requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --only-binary :all: -r requirements-dev.txt -e ".[cluster]"
	touch $@

PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

test: $(INSTALLED)  ## Run the tests, except those marked slow
	$(PYTEST) -m "not slow"

test-slow: $(INSTALLED)  ## Run the others: the papers, the docs' examples, simulations and real processes
	$(PYTEST) -m slow

lint: $(INSTALLED)  ## Check style, types and the order of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)  ## Build the manual into build/site; any warning fails it
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site --doctree-dir build/doctrees . build/site

# The peers: Python's in an environment of their own, R's from conda-forge, and Debian's Weka.
PEERS ?= .peers
export RSCRIPT ?= $(PEERS)/r/bin/Rscript
export WEKA_JAR ?= /usr/share/java/weka.jar
PEER_PYTHON = $(PEERS)/python/bin/python

peers: $(PEERS)/python/.installed $(RSCRIPT) $(WEKA_JAR) $(PEERS)/abess/bin/python

$(PEERS)/python/.installed: benchmarks/requirements.txt requirements-dev.txt
	$(PYTHON) -m venv $(PEERS)/python
	$(PEER_PYTHON) -m pip install --quiet -c requirements-dev.txt -r benchmarks/requirements.txt openpyxl -e .
	touch $@

$(RSCRIPT):
	micromamba create --yes --quiet --prefix $(abspath $(PEERS)/r) --channel conda-forge r-praznik r-stabm r-glmnet r-mlbench r-kernlab r-modeldata

$(PEERS)/abess/bin/python:
	micromamba create --yes --quiet --prefix $(abspath $(PEERS)/abess) --channel conda-forge python=3.9 abess 'scikit-learn<1.2'

$(WEKA_JAR):
	apt-get update && apt-get install --yes --no-install-recommends weka default-jdk-headless

bench: peers  ## Time everything beside its peers, and rewrite results/benchmarks
	set -e; for part in speed baselines regression_speed curves sparse experiments scale waits interfaces drawing large choosing choosing_regression choosing_fuzzy_loo relevance figures; do $(PEER_PYTHON) -m benchmarks.$$part; done

crosscheck: peers  ## Compare results with independent implementations
	$(PEER_PYTHON) -m benchmarks.crosscheck

calibrate: $(INSTALLED)  ## Simulate the tests' error rates
	$(BIN)/python -m benchmarks.calibration
	$(BIN)/python -m benchmarks.leader
	$(BIN)/python -m benchmarks.signal
	$(BIN)/python -m benchmarks.probabilities
	$(BIN)/python -m benchmarks.intervals
	$(BIN)/python -m benchmarks.figures

include configs/papers.mk
