# `make test` drives the simulator with finsy, a P4Runtime client that we did not write.

FINSY := target/finsy

test: export PLANECRYPT_FINSY_PYTHON ?= $(CURDIR)/$(FINSY)/bin/python3
test: $(if $(shell command -v p4c-bm2-ss),$(FINSY)/installed)

# Without it, the test says that it is skipped.
$(FINSY)/installed:
	@scripts/setup control.test
	-python3 -m venv $(FINSY) && $(FINSY)/bin/pip install --quiet finsy==0.30.0 && touch $@
