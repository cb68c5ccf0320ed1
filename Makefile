PYTHON ?= python3
BIN := .venv/bin
GATE_SCRIPTS := $(shell find audit -name '*.js')

.PHONY: demo test lint install docs

demo: install
	rm -rf demo && mkdir demo
	@printf '\nA pipeline is converted to ONNX with no error. Is it the same model?\n\n'
	cd demo && ../$(BIN)/python ../examples/convert_pipeline.py
	cd demo && ../$(BIN)/audit check pipeline.onnx --model pipeline.joblib --rows test.csv --html export.html; test $$? -eq 1
	@printf '\nA script scores well on pure noise. Where is its leak?\n\n'
	cd demo && ../$(BIN)/python ../examples/make_tables.py && cp ../examples/select_then_split.py .
	cd demo && ../$(BIN)/audit leakage select_then_split.py --html leakage.html; test $$? -eq 1
	@printf '\nThe gate caught both. Its reports are demo/export.html and demo/leakage.html.\n'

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
