//! Spreads batches of packets over vector lanes, for any instruction set.
//!
//! The blocks of a stream cipher are independent, so any lane takes any block. The blocks of
//! Poly1305, Ascon, AEGIS and SHA-256 depend on each other, so there a lane takes a whole packet:
//! the packets are sorted by length and run in lockstep, a vector at a time. That keeps set-up and
//! finishing in vector form too. SHA-256 has little of either, so a lane that ends is refilled.
//!
//! Code that touches vectors runs inside [`enable`](lanes::Enable::enable) and must be
//! inlined into it. Hence `#[inline(always)]`, and loops where iterator adaptors would read better.

// Plain index loops and closures of our own are what reliably unrolls and inlines.
#![allow(clippy::needless_range_loop, clippy::redundant_closure)]

pub mod aead;
pub mod aegis;
pub mod ascon;
pub mod blocks;
pub mod field;
pub mod lanes;
mod order;
pub mod pair;
mod partial;
pub mod poly1305;
pub mod sha256;
pub mod stream;
mod subkeys;

pub use partial::xor as xor_partial;

/// The jobs that are sorted and scheduled together.
pub const CHUNK: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Seal,
    Open,
}
