PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lint test-browser test-slow

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/ubp demo

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Chromium on PATH.
test-browser: $(READY)
	$(BIN)/pytest -m browser

test-slow: $(READY)
	$(BIN)/pytest -m slow
