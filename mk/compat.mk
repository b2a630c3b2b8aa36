# `make compat` checks our promises against the first release, which it builds from the git history:
# the crates' interfaces, the files that it stored, and its binary as a link's peer, a prover and a
# verifier. Once that is built, `make test` runs those tests too.

RELEASED_COMMIT := eb171e4
RELEASED := target/released
SEMVER_CHECKS := target/tools/bin/cargo-semver-checks
PROMISED_CRATES := compiler engine fleet io link net p4sim primitives report wire xdp
CHECK_INTERFACES := $(SEMVER_CHECKS) semver-checks --baseline-root $(RELEASED)/source --release-type minor
INLINED := target/inlined

.PHONY: compat compat-interfaces

compat: compat-interfaces $(RELEASED)/planecrypt
	@scripts/setup build test
	cargo test --locked --workspace --exclude planecrypt-peers --all-features \
		--test capture --test fleet --test link -- compatibility first_release released

compat-interfaces: $(SEMVER_CHECKS) $(RELEASED)/source.tar
	@scripts/setup build
	$(CHECK_INTERFACES) $(PROMISED_CRATES:%=-p planecrypt-%)
	scripts/inline-crates $(INLINED) switch cache in-band p4c program simulation
	$(CHECK_INTERFACES) --manifest-path $(INLINED)/Cargo.toml -p planecrypt-switch
	scripts/inline-crates $(INLINED) control protocol server
	$(CHECK_INTERFACES) --manifest-path $(INLINED)/Cargo.toml -p planecrypt-control

$(SEMVER_CHECKS):
	@scripts/setup core.build
	cargo install --locked --debug --root target/tools cargo-semver-checks@0.51.0

$(RELEASED)/source.tar: mk/compat.mk
	mkdir -p $(RELEASED)/source
	git archive --output $@ $(RELEASED_COMMIT)
	tar -xf $@ -C $(RELEASED)/source

$(RELEASED)/planecrypt: $(RELEASED)/source.tar
	@scripts/setup build
	cargo build --locked --manifest-path $(RELEASED)/source/Cargo.toml --target-dir $(RELEASED)/build \
		-p planecrypt --no-default-features --features fleet,link,xdp
	cp $(RELEASED)/build/debug/planecrypt $@
