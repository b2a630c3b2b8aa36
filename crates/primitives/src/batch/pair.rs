//! Two vectors run as one. A chain of dependent operations, like Forro's or Ascon's, then leaves
//! the CPU something to do while it waits for a result.

use super::lanes::{Enable, Lanes32, Lanes64, MAX_LANES_64};
use crate::Word;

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

impl<V: Lanes64> Lanes64 for Pair<V> {
    const LANES: usize = 2 * V::LANES;

    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self(V::splat(word), V::splat(word))
    }
    #[inline(always)]
    fn load(words: &[u64]) -> Self {
        Self(V::load(words), V::load(&words[V::LANES..]))
    }
    #[inline(always)]
    fn store(self) -> [u64; MAX_LANES_64] {
        let mut words = self.0.store();
        words[V::LANES..Self::LANES].copy_from_slice(&self.1.store()[..V::LANES]);
        words
    }
    #[inline(always)]
    fn swap_bytes(self) -> Self {
        Self(self.0.swap_bytes(), self.1.swap_bytes())
    }
    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        Self(self.0.shl(bits), self.1.shl(bits))
    }
    #[inline(always)]
    fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 2] {
        let a = V::from_rows(
            #[inline(always)]
            |lane| row(lane),
        );
        let b = V::from_rows(
            #[inline(always)]
            |lane| row(V::LANES + lane),
        );
        [Self(a[0], b[0]), Self(a[1], b[1])]
    }
    #[inline(always)]
    fn to_rows([low, high]: [Self; 2], mut row: impl FnMut(usize, u128)) {
        V::to_rows(
            [low.0, high.0],
            #[inline(always)]
            |lane, value| row(lane, value),
        );
        V::to_rows(
            [low.1, high.1],
            #[inline(always)]
            |lane, value| row(V::LANES + lane, value),
        );
    }
}
