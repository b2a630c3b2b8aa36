# Builds the forwarder against an installed planecrypt (`make install-ffi`), DPDK and OpenSSL.

OUTPUT ?= forwarder
CFLAGS ?= -O3
DPDK_CFLAGS ?= $(shell pkg-config --cflags libdpdk)
DPDK_LIBS ?= $(shell pkg-config --libs libdpdk)
PLANECRYPT_CFLAGS ?= $(shell pkg-config --cflags planecrypt)
PLANECRYPT_LIBS ?= $(shell pkg-config --libs planecrypt)

SOURCES := forwarder.c planecrypt_hasher.c openssl_hasher.c

$(OUTPUT): $(SOURCES) hasher.h
	$(CC) -Wall -Wextra $(CFLAGS) $(DPDK_CFLAGS) $(PLANECRYPT_CFLAGS) -o $@ $(SOURCES) \
	    $(DPDK_LIBS) $(PLANECRYPT_LIBS) -lcrypto
