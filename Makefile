PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-gpu lint

demo: .venv/has-package
	$(BIN)/python -m gaitjax.main --config=origins_demo $(FLAGS)

test: .venv/has-tools
	$(BIN)/python -m pytest --numprocesses=2 --dist=worksteal -m 'not slow' $(FLAGS)

test-slow: .venv/has-tools
	$(BIN)/python -m pytest --numprocesses=2 --dist=worksteal -m slow $(FLAGS)

# Needs the cuda extra: .venv/bin/pip install --editable '.[cuda]'
test-gpu: .venv/has-tools
	GAITJAX_TEST_GPU=1 $(BIN)/python -m pytest tests/test_gpu.py $(FLAGS)

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/has-package
