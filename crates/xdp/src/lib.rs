//! Packet functions in the kernel.
