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
}

/// A vector of 64-bit words.
pub trait Lanes64: Word + Enable {
    const LANES: usize;

    fn splat(word: u64) -> Self;
    /// Takes the first `LANES` words.
    fn load(words: &[u64; MAX_LANES_64]) -> Self;
    /// Sets the first `LANES` words.
    fn store(self) -> [u64; MAX_LANES_64];
    fn swap_bytes(self) -> Self;
    fn shl(self, bits: u32) -> Self;
    /// Multiplies the low 32 bits of each lane.
    fn mul32(self, other: Self) -> Self;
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

/// Two vectors run as one. A chain of dependent operations, like Forro's, then leaves the CPU
/// something to do while it waits for a result.
#[derive(Clone, Copy)]
pub struct Pair<V>(V, V);

impl<V: Enable> Enable for Pair<V> {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        V::enable(code)
    }
}

impl<V: Word> Word for Pair<V> {
    #[inline(always)]
    fn constant(self, value: u64) -> Self {
        Self(self.0.constant(value), self.1.constant(value))
    }
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.add(other.0), self.1.add(other.1))
    }
    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Self(self.0.xor(other.0), self.1.xor(other.1))
    }
    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self(self.0.and(other.0), self.1.and(other.1))
    }
    #[inline(always)]
    fn not(self) -> Self {
        Self(self.0.not(), self.1.not())
    }
    #[inline(always)]
    fn rotl(self, bits: u32) -> Self {
        Self(self.0.rotl(bits), self.1.rotl(bits))
    }
    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        Self(self.0.shr(bits), self.1.shr(bits))
    }
}

impl<V: Lanes32> Pair<V> {
    #[inline(always)]
    fn unzip<const N: usize>(pairs: &[Self; N]) -> ([V; N], [V; N]) {
        let (mut first, mut second) = ([V::splat(0); N], [V::splat(0); N]);
        for (index, pair) in pairs.iter().enumerate() {
            (first[index], second[index]) = (pair.0, pair.1);
        }
        (first, second)
    }
}

impl<V: Lanes32> Lanes32 for Pair<V> {
    const LANES: usize = 2 * V::LANES;

    #[inline(always)]
    fn splat(word: u32) -> Self {
        Self(V::splat(word), V::splat(word))
    }
    #[inline(always)]
    fn load(words: &[u32]) -> Self {
        Self(V::load(words), V::load(&words[V::LANES..]))
    }
    #[inline(always)]
    fn swap_bytes(self) -> Self {
        Self(self.0.swap_bytes(), self.1.swap_bytes())
    }
    #[inline(always)]
    fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 4] {
        let (a, b) = (
            V::from_rows(&row),
            V::from_rows(|lane| row(V::LANES + lane)),
        );
        [
            Self(a[0], b[0]),
            Self(a[1], b[1]),
            Self(a[2], b[2]),
            Self(a[3], b[3]),
        ]
    }
    #[inline(always)]
    fn to_rows(words: [Self; 4], mut row: impl FnMut(usize, u128)) {
        let (first, second) = Self::unzip(&words);
        V::to_rows(first, &mut row);
        V::to_rows(second, |lane, value| row(V::LANES + lane, value));
    }
    #[inline(always)]
    fn xor_blocks<'a>(words: &[Self; 16], rows: &mut impl Iterator<Item = &'a mut [u8]>) {
        let (first, second) = Self::unzip(words);
        V::xor_blocks(&first, rows);
        V::xor_blocks(&second, rows);
    }
}
