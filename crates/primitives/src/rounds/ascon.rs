//! Ascon's permutation of five 64-bit words, and the parameters of the modes built on it.

use crate::Word;

/// The rounds of the full permutation. A shorter one runs the last of them.
pub const ROUNDS: u32 = 12;

/// What tells one Ascon mode from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mode {
    /// The first word of the initial state.
    pub iv: u64,
    /// The bytes absorbed at a time: 8 or 16.
    pub rate: usize,
    /// The rounds between two blocks.
    pub block_rounds: u32,
    /// Version 1.2 reads bytes into words big-endian; NIST reads them little-endian.
    pub big_endian: bool,
}

impl Mode {
    /// Ascon-AEAD128 (NIST SP 800-232).
    pub const AEAD128: Self = Self::new(0x0000_1000_808c_0001, 16, 8, false);
    /// Ascon-Hash256 (NIST SP 800-232).
    pub const HASH256: Self = Self::new(0x0000_0801_00cc_0002, 8, 12, false);
    /// Ascon-128 of version 1.2.
    pub const AEAD_V12: Self = Self::new(0x8040_0c06_0000_0000, 8, 6, true);
    /// Ascon-Hash of version 1.2.
    pub const HASH_V12: Self = Self::new(0x0040_0c00_0000_0100, 8, 12, true);

    const fn new(iv: u64, rate: usize, block_rounds: u32, big_endian: bool) -> Self {
        Self {
            iv,
            rate,
            block_rounds,
            big_endian,
        }
    }

    /// The byte that follows the last byte of an input.
    pub const fn padding(self) -> u8 {
        if self.big_endian { 0x80 } else { 0x01 }
    }

    /// What is XORed into the last word between the associated data and the message.
    pub const fn domain_separator(self) -> u64 {
        if self.big_endian { 1 } else { 1 << 63 }
    }
}

/// The constant of each round of the full permutation.
pub const ROUND_CONSTANTS: [u64; ROUNDS as usize] = [
    0xf0, 0xe1, 0xd2, 0xc3, 0xb4, 0xa5, 0x96, 0x87, 0x78, 0x69, 0x5a, 0x4b,
];

/// The constant of round number `index`, counted from 0 in the full permutation.
pub const fn round_constant(index: u32) -> u64 {
    ROUND_CONSTANTS[index as usize]
}

/// Runs one round with the given constant.
#[inline(always)]
pub fn round<W: Word>(state: &mut [W; 5], constant: W) {
    let [x0, x1, x2, x3, x4] = *state;
    let (x0, x2, x4) = (x0.xor(x4), x2.xor(constant).xor(x1), x4.xor(x3));
    let t0 = x0.xor(x1.not().and(x2));
    let t1 = x1.xor(x2.not().and(x3));
    let t2 = x2.xor(x3.not().and(x4));
    let t3 = x3.xor(x4.not().and(x0));
    let t4 = x4.xor(x0.not().and(x1));
    *state = [
        diffuse(t0.xor(t4), 19, 28),
        diffuse(t1.xor(t0), 61, 39),
        diffuse(t2.not(), 1, 6),
        diffuse(t3.xor(t2), 10, 17),
        diffuse(t4, 7, 41),
    ];
}

/// XORs a word with two rotations of itself to the right.
#[inline(always)]
fn diffuse<W: Word>(x: W, first: u32, second: u32) -> W {
    x.xor(x.rotl(64 - first)).xor(x.rotl(64 - second))
}

/// Runs the last `rounds` rounds of the permutation.
#[inline(always)]
pub fn permute<W: Word>(state: &mut [W; 5], rounds: u32) {
    for &constant in &ROUND_CONSTANTS[ROUNDS.saturating_sub(rounds) as usize..] {
        round(state, state[2].constant(constant));
    }
}
