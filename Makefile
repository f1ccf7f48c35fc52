PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PEERS := $(VENV)/peers
SETFIT := $(VENV)/setfit
# spaCy's English pipeline lies apart, so that `make test` cannot come to depend on it unnoticed.
PIPELINE := $(VENV)/pipeline
WITH_PIPELINE := PYTHONPATH="$(CURDIR)/$(PIPELINE)"
# Development and CI use one torch; the package itself accepts a wide range.
TORCH := torch==2.13.0

.PHONY: demo test test-slow test-needs benchmarks lint reference library

demo: $(VENV)/.base
	$(BIN)/headstart search examples/app_feedback.csv --test examples/app_feedback_test.csv \
		--out runs/demo --overwrite

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --dist worksteal -m "not slow"

test-slow: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --dist worksteal -m slow

# The few tests that need Chromium or the pipeline. Here they fail, not skip, without those.
test-needs: $(PIPELINE)/.installed
	$(WITH_PIPELINE) $(BIN)/pytest -m needs

# Every script in benchmarks/, at a toy size.
benchmarks: $(PIPELINE)/.installed $(PEERS)/.installed $(SETFIT)/.installed
	$(WITH_PIPELINE) PEER_PYTHON=$(PEERS)/bin/python SETFIT_PYTHON=$(SETFIT)/bin/python \
		$(BIN)/pytest --numprocesses auto --dist loadfile benchmarks/toy_runs

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/.base
	$(BIN)/python docs/reference.py

BUILT_IN := src/headstart/pools/built_in
MULTILINGUAL := paraphrase-multilingual-MiniLM-L12-v2
INDEX := $(BIN)/headstart index --pool library/pool.toml
ONLY_STARTS := --no-adapters --shared-start --sample 384 --source-rows 384 --max-length 64
# Needs the public data at library/data. Sources that the library already holds are skipped.
library: $(VENV)/.base
	$(INDEX) --pool library/other_kinds.toml --source-rows 0 --no-shared-start \
		--out $(BUILT_IN)/all-MiniLM-L6-v2
	$(INDEX) --pool library/more.toml --model e5-small-v2 $(ONLY_STARTS) \
		--out $(BUILT_IN)/e5-small-v2
	$(INDEX) --pool library/more.toml --pool library/languages.toml --model $(MULTILINGUAL) \
		$(ONLY_STARTS) --out $(BUILT_IN)/$(MULTILINGUAL)

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

$(PIPELINE)/.installed: $(VENV)/.dev
	rm -rf $(@D) && mkdir $(@D)
	.ci/install-pipeline $(BIN)/python $(@D)
	touch $@

# These borrow torch and the like from the main environment, and shadow what they need otherwise.
PACKAGES := -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
$(PEERS)/.installed: benchmarks/peers/requirements.txt
$(SETFIT)/.installed: benchmarks/peers/setfit.txt
$(PEERS)/.installed $(SETFIT)/.installed: $(VENV)/.dev
	$(PYTHON) -m venv $(@D)
	$(BIN)/python $(PACKAGES) > "$$($(@D)/bin/python $(PACKAGES))/main.pth"
	$(@D)/bin/pip install --quiet --no-compile --no-warn-conflicts --requirement $(filter %.txt,$^)
	touch $@
