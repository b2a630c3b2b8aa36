//! Limbs for vectors that multiply 32 bits by 32.

use super::{Field, carry, low, select, sum, times_five};
use crate::batch::lanes::{Enable, Lanes64};

/// Lanes with a multiplier of 32 by 32 bits.
pub trait Multiply32: Lanes64 {
    /// Each `self * by[i]`, reading only the low 32 bits of the factors.
    fn mul32(self, by: &[Self; 5]) -> [Self; 5];
    /// Adds those products to `sums`.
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
    fn times(self, by: &[V; 9], sum: Option<[V; 5]>) -> [V; 5] {
        let window = |first: usize| by[first..].first_chunk().expect("five of the nine");
        let mut sum = match sum {
            Some(sum) => self.0[0].mul32_add(window(4), sum),
            None => self.0[0].mul32(window(4)),
        };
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
