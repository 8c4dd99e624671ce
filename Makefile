PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
COMMA := ,

.PHONY: demo test lint test-browser test-slow bench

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

# DATA is a shop's log: make bench DATA=online_retail.xlsx
# ORGANIZERS is a checkout of Synerise/recsys2025, whose baseline is then timed too.
bench: $(READY)
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.encoder
	$(BIN)/python -m benchmarks.scale $(if $(ORGANIZERS),--organizers "$(ORGANIZERS)")
	$(if $(DATA),$(BIN)/python -m benchmarks.quality "$(DATA)" --seeds 1 --presets ambitious$(COMMA)uec)
	$(if $(DATA),$(BIN)/python -m benchmarks.uses "$(DATA)")
