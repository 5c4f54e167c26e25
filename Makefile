PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
BIOME := npx --yes @biomejs/biome@2.6.13

.PHONY: demo test lint lint-js ui

demo: .venv/base-installed
	$(BIN)/pool-assets demo

ui: .venv/base-installed
	$(BIN)/pool-assets ui

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: lint-js .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# Needs Node.js. `$(BIOME) check --write` mends what it can.
lint-js:
	$(BIOME) ci --error-on-warnings

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/base-installed
