PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
INSTALL := $(UV) pip install --quiet --python $(BIN)/python
# The processes fill the cores, and BLAS threads on top of them would only spin.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --dist loadfile

# Many images set this. Every process that a test starts would then compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test test-all test-crashes benchmark lint lock

demo: install
	$(BIN)/eigenmart demo --home demo

install: .venv/installed

test: .venv/installed-dev
	$(PYTEST) -n 2 -m "not slow"

# A third process fills the time that the others spend waiting for servers.
test-all: test
	$(PYTEST) -n 3 --no-loadscope-reorder -m slow

test-crashes: .venv/installed-dev
	EIGENMART_KILLS=50 $(BIN)/pytest -q tests/flows/test_crashes.py

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed $(EIGENMART_REAL_DATA)
	$(BIN)/python -m benchmarks.risk $(EIGENMART_REAL_DATA)
	$(BIN)/python -m benchmarks.active_risk $(EIGENMART_REAL_DATA)
	$(BIN)/python -m benchmarks.risk_factor_peer $(EIGENMART_REAL_DATA)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --all-extras --group dev -o requirements-dev.lock
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --constraint requirements-dev.lock -o requirements.lock

$(UV):
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.0

.venv/installed: requirements.lock pyproject.toml | $(UV)
	$(INSTALL) --compile-bytecode -r requirements.lock -e .
	touch $@

.venv/installed-dev: requirements-dev.lock .venv/installed
	$(INSTALL) --compile-bytecode -r requirements-dev.lock
	touch $@
