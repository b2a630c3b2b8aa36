# `make wheel` builds the Python package in build/. `make bench-python` measures it.

PYTHON ?= python3
PYTHON_VENV := build/python

.PHONY: wheel bench-python

wheel:
	@scripts/setup core.build fit.wheel
	$(PYTHON) -m venv $(PYTHON_VENV)
	$(PYTHON_VENV)/bin/pip wheel --quiet --wheel-dir build ./python
	@ls build/planecrypt-*.whl

bench-python: wheel
	$(PYTHON_VENV)/bin/pip install --quiet --force-reinstall --no-index --find-links build planecrypt
	$(PYTHON_VENV)/bin/pip install --quiet cryptography
	$(PYTHON_VENV)/bin/python python/bench.py
