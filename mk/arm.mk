# `make test-arm` runs the kernels' and the engine's tests for 64-bit Arm, under QEMU.
#
# It needs Rust's library for that target: `rustup target add aarch64-unknown-linux-gnu`, or
# conda-forge's `rust` and `rust-std-aarch64-unknown-linux-gnu` on the PATH.

ARM := aarch64-unknown-linux-gnu
# More options for cargo.
ARM_OPTIONS ?=
ARM_CARGO ?= cargo

.PHONY: test-arm

test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER = aarch64-linux-gnu-gcc
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER = qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu
test-arm:
	@scripts/setup core.build core.arm
	$(ARM_CARGO) test --locked --target $(ARM) --tests -p planecrypt-primitives -p planecrypt-engine $(ARM_OPTIONS)
