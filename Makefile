PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# Development and CI use one torch; the package itself accepts a wide range.
TORCH := torch==2.13.0

.PHONY: demo test lint pipeline

demo: $(VENV)/.base
	$(BIN)/headstart rank examples/app_feedback.csv --pool examples/pool
	$(BIN)/headstart search examples/app_feedback.csv --pool examples/pool \
		--test examples/app_feedback_test.csv --out runs/demo --overwrite
	$(BIN)/headstart predict runs/demo examples/app_feedback_test.csv

test: $(VENV)/.dev
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests of the linguistic representations skip without spaCy's English pipeline, except in CI.
pipeline: $(VENV)/.dev
	$(BIN)/pip show --quiet en_core_web_sm || .ci/install-pipeline $(BIN)/python

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
