PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.installed
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: run test test-system bench lock

run: $(READY)  ## The demo pipeline, on invented notes
	$(BIN)/dvc repro
	@echo; echo "To try those commands, first: source .venv/bin/activate"

test: $(READY)  ## Lint, types and tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadgroup -m "not system"

test-system: $(READY)  ## Tests that start pipelines, servers and Chromium
	$(BIN)/pytest -m system

bench: $(READY)  ## All benchmarks, or CASE=name
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[bench]"
	$(BIN)/python -m benchmarks $(CASE)

lock:  ## Pin the newest versions that pyproject.toml allows, keeping torch's
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet $$(grep '^torch==' requirements.lock) --editable ".[dev]"
	$(BIN)/pip freeze --exclude-editable | sed 's/+[a-z0-9]*$$//' > requirements.lock

$(READY): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@
