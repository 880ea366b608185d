VERSION := $(shell cat .python-version)
IS_RIGHT := -c 'import sys; sys.exit(not sys.version.startswith("$(VERSION)."))' 2>/dev/null
# The first Python of that version among those on PATH, pyenv's and uv's. `make PYTHON=...` names another.
PYTHON ?= $(shell for python in python$(VERSION) python3 "$$(PYENV_VERSION=$(VERSION) pyenv which python 2>/dev/null)" \
	"$$(uv python find --system $(VERSION) 2>/dev/null)"; do "$$python" $(IS_RIGHT) \
	&& exec "$$python" -c 'import os, sys; print(os.path.realpath(sys.executable))'; done)
BIN := $(CURDIR)/.venv/bin
READY := .venv/.installed
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: run test test-system bench lock check-python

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

lock: check-python  ## Pin the newest versions that pyproject.toml allows
	"$(PYTHON)" -m venv --clear .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/pip freeze --exclude-editable | sed 's/+[a-z0-9]*$$//' > requirements.lock

check-python:
	@"$(PYTHON)" $(IS_RIGHT) || { echo "icdlab needs Python $(VERSION): get it with \`uv python install $(VERSION)\`," \
		"\`pyenv install $(VERSION)\` or from python.org, and run this again." >&2; exit 1; }

$(READY): requirements.lock pyproject.toml .python-version
	@$(MAKE) --silent --no-print-directory check-python
	@$(BIN)/python $(IS_RIGHT) && test -x $(BIN)/pip || "$(PYTHON)" -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@
