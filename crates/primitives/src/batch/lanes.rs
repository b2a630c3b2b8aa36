//! What an instruction set provides beyond [`Word`]: moving bytes in and out of lanes.

use crate::Word;

/// The most lanes of any [`Lanes32`].
pub const MAX_LANES_32: usize = 32;
/// The most lanes of any [`Lanes64`].
pub const MAX_LANES_64: usize = 8;

/// A type whose methods need certain instructions.
pub trait Enable {
    /// Runs `code`, which must be inlined, as a function that may use those instructions.
    fn enable<R>(code: impl FnOnce() -> R) -> R;
}

/// A vector of 32-bit words.
pub trait Lanes32: Word + Enable {
    const LANES: usize;

    fn splat(word: u32) -> Self;
    /// Takes the first `LANES` words.
    fn load(words: &[u32]) -> Self;
    fn swap_bytes(self) -> Self;
    /// Gives each lane the four words of `row(lane)`, the lowest first.
    fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 4];
    /// The inverse of `from_rows`.
    fn to_rows(words: [Self; 4], row: impl FnMut(usize, u128));
    /// XORs each lane's sixteen words into the next of `rows`, which are at most 64 bytes long.
    fn xor_blocks<'a>(words: &[Self; 16], rows: &mut impl Iterator<Item = &'a mut [u8]>);

    /// The state after ChaCha's rounds, if there is faster code for them than the generic one.
    #[inline(always)]
    fn tuned_chacha(_rounds: u32, _state: &[Self; 16]) -> Option<[Self; 16]> {
        None
    }
}

/// A vector of 64-bit words.
pub trait Lanes64: Word + Enable {
    const LANES: usize;

    fn splat(word: u64) -> Self;
    /// Takes the first `LANES` words.
    fn load(words: &[u64]) -> Self;
    /// Sets the first `LANES` words.
    fn store(self) -> [u64; MAX_LANES_64];
    fn swap_bytes(self) -> Self;
    fn shl(self, bits: u32) -> Self;
    /// Gives each lane the two words of `row(lane)`, the lower first.
    fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 2];
    /// The inverse of `from_rows`.
    fn to_rows(words: [Self; 2], row: impl FnMut(usize, u128));

    #[inline(always)]
    fn from_fn(word: impl Fn(usize) -> u64) -> Self {
        let mut words = [0; MAX_LANES_64];
        for (lane, slot) in words[..Self::LANES].iter_mut().enumerate() {
            *slot = word(lane);
        }
        Self::load(&words)
    }

    /// All ones in the lanes where `self` exceeds `bound`. Both are below 2^63.
    #[inline(always)]
    fn exceeds(self, bound: usize) -> Self {
        let one_if_not = self.add(Self::splat(!(bound as u64))).shr(63);
        one_if_not.add(Self::splat(u64::MAX))
    }

    /// Takes `chosen` where the mask `self` is set, and `other` elsewhere.
    #[inline(always)]
    fn select(self, chosen: Self, other: Self) -> Self {
        other.xor(self.and(chosen.xor(other)))
    }
}
