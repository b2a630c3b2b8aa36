//! NEON: four lanes of 32 bits, or two of 64. Every 64-bit Arm CPU that runs Linux has it.

use core::arch::aarch64::*;
use core::mem::transmute;

use super::Isa;
use super::intrinsics::intrinsics;
use super::neon_crypto::NeonHashers;
use crate::Word;
use crate::batch::field::{Multiply32, Radix26};
use crate::batch::lanes::{Enable, Lanes32, Lanes64, MAX_LANES_64};
use crate::batch::pair::Pair;
use crate::batch::sha256::Transposed;
use crate::batch::xor_partial;

pub struct Neon;
pub struct NeonSha;

impl Isa for Neon {
    type Words32 = U32x4;
    type ManySponges = Pair<U64x2>;
    type FewSponges = u64;
    type Field = Radix26<U64x2>;
    type ManyHashers = Transposed<U32x4>;
    type FewHashers = Transposed<u32>;
}

impl Isa for NeonSha {
    type Words32 = U32x4;
    type ManySponges = Pair<U64x2>;
    type FewSponges = u64;
    type Field = Radix26<U64x2>;
    type ManyHashers = NeonHashers<2>;
    type FewHashers = NeonHashers<1>;
}

#[derive(Clone, Copy)]
pub struct U32x4(uint32x4_t);

#[derive(Clone, Copy)]
pub struct U64x2(uint64x2_t);

impl Enable for U32x4 {
    #[inline(never)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        code()
    }
}

impl Enable for U64x2 {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        U32x4::enable(code)
    }
}

intrinsics! {
    // Transposes 4 by 4 words.
    fn transpose([a, b, c, d]: [U32x4; 4]) -> [U32x4; 4] {
        let (ac_low, ac_high) = (vzip1q_u32(a.0, c.0), vzip2q_u32(a.0, c.0));
        let (bd_low, bd_high) = (vzip1q_u32(b.0, d.0), vzip2q_u32(b.0, d.0));
        [
            U32x4(vzip1q_u32(ac_low, bd_low)),
            U32x4(vzip2q_u32(ac_low, bd_low)),
            U32x4(vzip1q_u32(ac_high, bd_high)),
            U32x4(vzip2q_u32(ac_high, bd_high)),
        ]
    }

    fn from_row(row: u128) -> U32x4 { U32x4(transmute::<u128, uint32x4_t>(row)) }
    fn to_row(words: U32x4) -> u128 { transmute::<uint32x4_t, u128>(words.0) }
}

// A shift by a vector goes right where the count is negative.
impl Word for U32x4 {
    #[inline(always)]
    fn constant(self, value: u64) -> Self {
        Self::splat(value as u32)
    }

    intrinsics! {
        fn add(self, other: Self) -> Self { Self(vaddq_u32(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(veorq_u32(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(vandq_u32(self.0, other.0)) }
        fn not(self) -> Self { Self(vmvnq_u32(self.0)) }
        fn shr(self, bits: u32) -> Self { Self(vshlq_u32(self.0, vdupq_n_s32(-(bits as i32)))) }
        fn rotl(self, bits: u32) -> Self {
            Self(match bits {
                16 => vreinterpretq_u32_u16(vrev32q_u16(vreinterpretq_u16_u32(self.0))),
                _ => vorrq_u32(vshlq_u32(self.0, vdupq_n_s32(bits as i32)), self.shr(32 - bits).0),
            })
        }
    }
}

impl Lanes32 for U32x4 {
    const LANES: usize = 4;

    intrinsics! {
        fn splat(word: u32) -> Self { Self(vdupq_n_u32(word)) }
        fn load(words: &[u32]) -> Self { Self(vld1q_u32(words[..4].as_ptr())) }
        fn swap_bytes(self) -> Self { Self(vreinterpretq_u32_u8(vrev32q_u8(vreinterpretq_u8_u32(self.0)))) }
    }

    #[inline(always)]
    fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 4] {
        transpose([
            from_row(row(0)),
            from_row(row(1)),
            from_row(row(2)),
            from_row(row(3)),
        ])
    }

    #[inline(always)]
    fn to_rows(words: [Self; 4], mut row: impl FnMut(usize, u128)) {
        for (lane, words) in transpose(words).into_iter().enumerate() {
            row(lane, to_row(words));
        }
    }

    #[inline(always)]
    fn xor_blocks<'a>(words: &[Self; 16], rows: &mut impl Iterator<Item = &'a mut [u8]>) {
        let quarters: [_; 4] = core::array::from_fn(|index| transpose(words.as_chunks().0[index]));
        for lane in 0..4 {
            let (bytes, block) = (rows.next().unwrap_or_default(), quarters.map(|it| it[lane]));
            match bytes.as_chunks_mut() {
                (whole @ [_, _, _, _], _) => {
                    for (row, stream) in whole.iter_mut().zip(block) {
                        *row =
                            to_row(from_row(u128::from_le_bytes(*row)).xor(stream)).to_le_bytes();
                    }
                }
                _ => {
                    let stream = block.map(|row| to_row(row).to_le_bytes());
                    xor_partial(bytes, &stream.as_flattened().as_chunks().0[0]);
                }
            }
        }
    }
}

impl Word for U64x2 {
    #[inline(always)]
    fn constant(self, value: u64) -> Self {
        Self::splat(value)
    }

    intrinsics! {
        fn add(self, other: Self) -> Self { Self(vaddq_u64(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(veorq_u64(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(vandq_u64(self.0, other.0)) }
        fn not(self) -> Self { Self(veorq_u64(self.0, vdupq_n_u64(u64::MAX))) }
        fn shr(self, bits: u32) -> Self { Self(vshlq_u64(self.0, vdupq_n_s64(-i64::from(bits)))) }
        fn rotl(self, bits: u32) -> Self { Self(vorrq_u64(self.shl(bits).0, self.shr(64 - bits).0)) }
    }
}

impl Lanes64 for U64x2 {
    const LANES: usize = 2;

    intrinsics! {
        fn splat(word: u64) -> Self { Self(vdupq_n_u64(word)) }
        fn load(words: &[u64]) -> Self { Self(vld1q_u64(words[..2].as_ptr())) }
        fn store(self) -> [u64; MAX_LANES_64] { transmute([self.0; 4]) }
        fn swap_bytes(self) -> Self { Self(vreinterpretq_u64_u8(vrev64q_u8(vreinterpretq_u8_u64(self.0)))) }
        fn shl(self, bits: u32) -> Self { Self(vshlq_u64(self.0, vdupq_n_s64(bits.into()))) }

        fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 2] {
            let [a, b] = transmute::<[u128; 2], [uint64x2_t; 2]>([row(0), row(1)]);
            [Self(vzip1q_u64(a, b)), Self(vzip2q_u64(a, b))]
        }

        fn to_rows([low, high]: [Self; 2], mut row: impl FnMut(usize, u128)) {
            row(0, transmute::<uint64x2_t, u128>(vzip1q_u64(low.0, high.0)));
            row(1, transmute::<uint64x2_t, u128>(vzip2q_u64(low.0, high.0)));
        }
    }
}

impl Multiply32 for U64x2 {
    #[inline(always)]
    fn mul32(self, by: &[Self; 5]) -> [Self; 5] {
        self.mul32_add(by, [Self::splat(0); 5])
    }

    intrinsics! {
        fn mul32_add(self, by: &[Self; 5], sums: [Self; 5]) -> [Self; 5] {
            core::array::from_fn(|at| Self(vmlal_u32(sums[at].0, vmovn_u64(self.0), vmovn_u64(by[at].0))))
        }
    }
}
