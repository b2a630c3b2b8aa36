# The C API: `make install-ffi` installs its header, shared library and pkg-config file.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

FFI_BUILT := $(or $(CARGO_TARGET_DIR),target)/release/libplanecrypt.so
# Name another to install a library that is built already.
FFI_LIBRARY ?= $(FFI_BUILT)
FFI_SONAME := libplanecrypt.so.1
FFI_VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

.PHONY: ffi install-ffi uninstall-ffi

ffi:
	cargo build --release -p planecrypt-ffi

install-ffi: $(if $(filter $(FFI_BUILT),$(FFI_LIBRARY)),ffi)
	install -D -m 644 crates/ffi/include/planecrypt.h "$(DESTDIR)$(INCLUDEDIR)/planecrypt.h"
	install -D -m 644 "$(FFI_LIBRARY)" "$(DESTDIR)$(LIBDIR)/$(FFI_SONAME)"
	ln -sf $(FFI_SONAME) "$(DESTDIR)$(LIBDIR)/libplanecrypt.so"
	sed -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
	    -e 's|@VERSION@|$(FFI_VERSION)|' crates/ffi/planecrypt.pc.in \
	    | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/planecrypt.pc"

uninstall-ffi:
	rm -f "$(DESTDIR)$(INCLUDEDIR)/planecrypt.h" "$(DESTDIR)$(LIBDIR)/$(FFI_SONAME)" \
	    "$(DESTDIR)$(LIBDIR)/libplanecrypt.so" "$(DESTDIR)$(LIBDIR)/pkgconfig/planecrypt.pc"
