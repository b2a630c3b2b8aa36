//! Limbs for AVX-512 IFMA, which multiplies 52 bits by 52, and for plain integers.

use super::{Field, carry, low, select, sum, times_five};
use crate::batch::lanes::{Enable, Lanes64};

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
    fn times(self, by: &[V; 5], sum: Option<[[V; 2]; 3]>) -> [[V; 2]; 3] {
        let mut sum = sum.unwrap_or([[V::splat(0); 2]; 3]);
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
