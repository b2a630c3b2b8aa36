//! Arithmetic modulo 2^130 - 5, one number in each lane.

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
    fn zero() -> Self::Wide;
    /// `sum + self * by`.
    fn times(self, by: &Self::Multiplier, sum: Self::Wide) -> Self::Wide;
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

/// Lanes with a multiplier of 32 by 32 bits.
pub trait Multiply32: Lanes64 {
    /// Adds `self * by[i]` to `sums[i]`, reading only the low 32 bits of each factor.
    fn mul32_add(self, by: &[Self; 5], sums: [Self; 5]) -> [Self; 5];
}

/// Five limbs of 26 bits, for a multiplier of 32 by 32 bits.
#[derive(Clone, Copy)]
pub struct Radix26<V>([V; 5]);

impl<V: Enable> Enable for Radix26<V> {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        V::enable(code)
    }
}

impl<V: Multiply32> Field for Radix26<V> {
    type Words = V;
    /// Five times limbs 1 to 4, then limbs 0 to 4.
    type Multiplier = [V; 9];
    type Wide = [V; 5];

    #[inline(always)]
    fn new([lo, hi]: [V; 2], top: V) -> Self {
        Self([
            low(lo, 26),
            low(lo.shr(26), 26),
            low(lo.shr(52).xor(hi.shl(12)), 26),
            low(hi.shr(14), 26),
            hi.shr(40).xor(top.shl(24)),
        ])
    }

    #[inline(always)]
    fn multiplier(self) -> [V; 9] {
        let [r0, r1, r2, r3, r4] = self.0;
        [
            times_five(r1),
            times_five(r2),
            times_five(r3),
            times_five(r4),
            r0,
            r1,
            r2,
            r3,
            r4,
        ]
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(sum(self.0, other.0))
    }

    #[inline(always)]
    fn or_else(self, mask: V, other: Self) -> Self {
        Self(select(mask, self.0, other.0))
    }

    #[inline(always)]
    fn zero() -> [V; 5] {
        [V::splat(0); 5]
    }

    #[inline(always)]
    fn times(self, by: &[V; 9], mut sum: [V; 5]) -> [V; 5] {
        let window = |first: usize| by[first..].first_chunk().expect("five of the nine");
        sum = self.0[0].mul32_add(window(4), sum);
        sum = self.0[1].mul32_add(window(3), sum);
        sum = self.0[2].mul32_add(window(2), sum);
        sum = self.0[3].mul32_add(window(1), sum);
        sum = self.0[4].mul32_add(window(0), sum);
        sum
    }

    #[inline(always)]
    fn reduce(mut limbs: [V; 5]) -> Self {
        // Two chains of carries run side by side. Limbs 1 and 4 may keep a 27th bit.
        for from in [0, 3, 1, 4, 2, 0, 3] {
            carry(&mut limbs, from, 26);
        }
        Self(limbs)
    }

    #[inline(always)]
    fn words(mut self) -> [V; 3] {
        for from in 1..4 {
            carry(&mut self.0, from, 26);
        }
        let [h0, h1, h2, h3, h4] = self.0;
        [
            h0.xor(h1.shl(26)).xor(h2.shl(52)),
            h2.shr(12).xor(h3.shl(14)).xor(h4.shl(40)),
            h4.shr(24),
        ]
    }
}

/// Lanes with a multiplier of 52 by 52 bits.
pub trait Multiply52: Lanes64 {
    /// Like [`Enable::enable`], with the multiplier too.
    fn enable_multiplier<R>(code: impl FnOnce() -> R) -> R;
    /// Adds the low and the high 52 bits of `self * other` to the two sums.
    fn multiply_add(self, other: Self, sums: [Self; 2]) -> [Self; 2];
}

/// Limbs of 44, 44 and 42 bits, for a multiplier of 52 by 52 bits.
#[derive(Clone, Copy)]
pub struct Radix44<V>([V; 3]);

impl<V: Multiply52> Enable for Radix44<V> {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        V::enable_multiplier(code)
    }
}

impl<V: Multiply52> Field for Radix44<V> {
    type Words = V;
    /// Twenty times limbs 1 and 2 (2^132 is 20), then limbs 0 to 2.
    type Multiplier = [V; 5];
    type Wide = [[V; 2]; 3];

    #[inline(always)]
    fn new([lo, hi]: [V; 2], top: V) -> Self {
        Self([
            low(lo, 44),
            low(lo.shr(44).xor(hi.shl(20)), 44),
            hi.shr(24).xor(top.shl(40)),
        ])
    }

    #[inline(always)]
    fn multiplier(self) -> [V; 5] {
        let [r0, r1, r2] = self.0;
        [times_five(r1).shl(2), times_five(r2).shl(2), r0, r1, r2]
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(sum(self.0, other.0))
    }

    #[inline(always)]
    fn or_else(self, mask: V, other: Self) -> Self {
        Self(select(mask, self.0, other.0))
    }

    #[inline(always)]
    fn zero() -> [[V; 2]; 3] {
        [[V::splat(0); 2]; 3]
    }

    #[inline(always)]
    fn times(self, by: &[V; 5], mut sum: [[V; 2]; 3]) -> [[V; 2]; 3] {
        for from in 0..3 {
            for to in 0..3 {
                sum[to] = self.0[from].multiply_add(by[2 + to - from], sum[to]);
            }
        }
        sum
    }

    #[inline(always)]
    fn reduce([[lo0, hi0], [lo1, hi1], [lo2, hi2]]: [[V; 2]; 3]) -> Self {
        // A high half stands 52 bits above its limb: 8 bits into the next, or 10 past 2^130.
        let mut limbs = [
            lo0.add(times_five(hi2.shl(10))),
            lo1.add(hi0.shl(8)),
            lo2.add(hi1.shl(8)),
        ];
        carry(&mut limbs, 2, 42);
        carry(&mut limbs, 1, 44);
        carry(&mut limbs, 0, 44);
        Self(limbs)
    }

    #[inline(always)]
    fn words(mut self) -> [V; 3] {
        carry(&mut self.0, 1, 44);
        let [h0, h1, h2] = self.0;
        [h0.xor(h1.shl(44)), h1.shr(20).xor(h2.shl(24)), h2.shr(40)]
    }
}
