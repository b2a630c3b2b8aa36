//! Arithmetic modulo 2^130 - 5, one number in each lane.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod radix26;
mod radix44;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub use self::radix26::{Multiply32, Radix26};
pub use self::radix44::{Multiply52, Radix44};
use super::lanes::{Enable, Lanes64};
use crate::Word;

/// Numbers modulo 2^130 - 5, not fully reduced.
///
/// A factor may be the sum of two results of `new` or `reduce`, and a multiplier one such result.
/// A [`Field::Wide`] holds the sum of two products.
pub trait Field: Copy + Enable {
    type Words: Lanes64;
    /// A number, and the multiples of its limbs that fold a product's high half into its low one.
    type Multiplier: Copy;
    type Wide;

    /// `low + 2^64 high + 2^128 top`, where `top` is 0 or 1.
    fn new(words: [Self::Words; 2], top: Self::Words) -> Self;
    fn multiplier(self) -> Self::Multiplier;
    fn plus(self, other: Self) -> Self;
    /// Takes `self` where `mask` is set, and `other` elsewhere.
    fn or_else(self, mask: Self::Words, other: Self) -> Self;
    /// `self * by`, plus `sum` if there is one.
    fn times(self, by: &Self::Multiplier, sum: Option<Self::Wide>) -> Self::Wide;
    fn reduce(wide: Self::Wide) -> Self;
    /// The 64-bit words of a result of `reduce`, lowest first. It is less than twice the modulus.
    fn words(self) -> [Self::Words; 3];
}

/// The bits of `x` below number `bits`.
#[inline(always)]
fn low<V: Lanes64>(x: V, bits: u32) -> V {
    x.and(V::splat((1 << bits) - 1))
}

#[inline(always)]
fn times_five<V: Lanes64>(x: V) -> V {
    x.add(x.shl(2))
}

/// Moves what limb `from` holds above `bits` bits into the next limb; 2^130 is 5.
#[inline(always)]
fn carry<V: Lanes64, const N: usize>(limbs: &mut [V; N], from: usize, bits: u32) {
    let (excess, to) = (limbs[from].shr(bits), (from + 1) % N);
    limbs[from] = low(limbs[from], bits);
    limbs[to] = limbs[to].add(if to == 0 { times_five(excess) } else { excess });
}

#[inline(always)]
fn sum<V: Word, const N: usize>(mut a: [V; N], b: [V; N]) -> [V; N] {
    for limb in 0..N {
        a[limb] = a[limb].add(b[limb]);
    }
    a
}

#[inline(always)]
fn select<V: Lanes64, const N: usize>(mask: V, mut chosen: [V; N], other: [V; N]) -> [V; N] {
    for limb in 0..N {
        chosen[limb] = mask.select(chosen[limb], other[limb]);
    }
    chosen
}
