# `make deb` builds a Debian package in build/, and checks it with lintian.

DEB_RELEASE := $(or $(CARGO_TARGET_DIR),target)/release
# Name both to package a command and a library that are built already.
DEB_BINARY ?= $(DEB_RELEASE)/planecrypt
DEB_LIBRARY ?= $(DEB_RELEASE)/libplanecrypt.so

.PHONY: deb

deb:
	@scripts/setup build fit.deb
ifeq ($(DEB_BINARY),$(DEB_RELEASE)/planecrypt)
	cargo build --locked --release -p planecrypt -p planecrypt-ffi --features planecrypt/tpm
endif
	package=$$(packaging/build-deb "$(DEB_BINARY)" "$(DEB_LIBRARY)" build) \
	    && lintian --fail-on error,warning "$$package" && echo "$$package"
