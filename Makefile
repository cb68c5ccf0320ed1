PYTHON ?= python3
BIN := .venv/bin
GATE_SCRIPTS := $(shell find audit -name '*.js')

.PHONY: demo test lint install docs

demo: install
	rm -rf demo && mkdir demo
	$(BIN)/colorpoly simulate demo/sessions.json --count 1000
	$(BIN)/colorpoly train demo/sessions.json --out demo/models-js --trees 40
	$(BIN)/audit check demo/models-js --html demo/report.html
	@printf '\nNow with a leak: each row is scored by a grid that holds its own label. This must fail.\n\n'
	$(BIN)/colorpoly train demo/sessions.json --out demo/leaky --trees 5 --encoding in-fold > /dev/null
	$(BIN)/audit check demo/leaky --select leakage; test $$? -eq 1
	@printf '\nThe gate caught the leak. The sound release has its report in demo/report.html.\n'

test: install
	$(BIN)/pytest -n 2 --dist worksteal $(if $(SWEEPS),,-m "not sweep") $(PYTEST_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports
	$(BIN)/deno fmt --quiet --check --line-width 110 $(GATE_SCRIPTS)

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

docs: install
	$(BIN)/python -m docs.make_examples
