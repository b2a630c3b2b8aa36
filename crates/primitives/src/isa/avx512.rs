//! AVX-512: sixteen lanes of 32 bits, or eight of 64. The compiler fuses the bitwise operations.

use core::arch::x86_64::*;

use super::Isa;
use super::avx2::U32x8;
use super::sha_ni::ShaNi;
use super::x86::{SWAP_BYTES_32, SWAP_BYTES_64, align_stack, from_row, intrinsics, multiply_32};
use crate::Word;
use crate::batch::field::{Multiply52, Radix26, Radix44};
use crate::batch::lanes::{Enable, Lanes32, Lanes64, MAX_LANES_64};
use crate::batch::sha256::Transposed;

pub struct Avx512;
pub struct Avx512IfmaSha;

impl Isa for Avx512 {
    type Words32 = U32x16;
    type ManySponges = U64x8;
    type FewSponges = U64x8;
    type Field = Radix26<U64x8>;
    type ManyHashers = Transposed<U32x16>;
    type FewHashers = Transposed<U32x8>;
}

impl Isa for Avx512IfmaSha {
    type Words32 = U32x16;
    type ManySponges = U64x8;
    type FewSponges = U64x8;
    type Field = Radix44<U64x8>;
    type ManyHashers = Transposed<U32x16>;
    type FewHashers = ShaNi;
}

#[derive(Clone, Copy)]
pub struct U32x16(__m512i);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct U64x8(__m512i);

#[target_feature(enable = "avx512f,avx512bw,avx512vl,bmi1,bmi2")]
#[inline(never)]
fn with_avx512<R>(code: impl FnOnce() -> R) -> R {
    align_stack();
    code()
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512ifma,bmi1,bmi2")]
#[inline(never)]
fn with_ifma<R>(code: impl FnOnce() -> R) -> R {
    align_stack();
    code()
}

impl Enable for U32x16 {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        // SAFETY: the CPU has the instructions, as the `isa` module explains.
        unsafe { with_avx512(code) }
    }
}

impl Enable for U64x8 {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        U32x16::enable(code)
    }
}

multiply_32!("avx512f", U64x8(__m512i), zmm_reg);

intrinsics! {
    fn shuffle(vector: __m512i, row: u128) -> __m512i {
        _mm512_shuffle_epi8(vector, _mm512_broadcast_i32x4(from_row(row)))
    }

    // The rows `first`, `first + step` and so on, one in each quarter.
    fn join(row: &impl Fn(usize) -> u128, first: usize, step: usize) -> __m512i {
        let vector = _mm512_castsi128_si512(from_row(row(first)));
        let vector = _mm512_inserti32x4::<1>(vector, from_row(row(first + step)));
        let vector = _mm512_inserti32x4::<2>(vector, from_row(row(first + 2 * step)));
        _mm512_inserti32x4::<3>(vector, from_row(row(first + 3 * step)))
    }

    // The inverse of `join`.
    fn split(vector: __m512i, row: &mut impl FnMut(usize, u128), first: usize, step: usize) {
        let [a, b, c, d] = core::mem::transmute::<__m512i, [u128; 4]>(vector);
        row(first, a);
        row(first + step, b);
        row(first + 2 * step, c);
        row(first + 3 * step, d);
    }

    // Transposes the 4 by 4 words of each quarter.
    fn transpose([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
        let (ab_low, ab_high) = (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
        [
            _mm512_unpacklo_epi64(ab_low, cd_low),
            _mm512_unpackhi_epi64(ab_low, cd_low),
            _mm512_unpacklo_epi64(ab_high, cd_high),
            _mm512_unpackhi_epi64(ab_high, cd_high),
        ]
    }

    // Transposes the 4 by 4 quarters.
    fn transpose_quarters([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
        let (ab_low, ab_high) = (_mm512_shuffle_i32x4::<0x44>(a, b), _mm512_shuffle_i32x4::<0xee>(a, b));
        let (cd_low, cd_high) = (_mm512_shuffle_i32x4::<0x44>(c, d), _mm512_shuffle_i32x4::<0xee>(c, d));
        [
            _mm512_shuffle_i32x4::<0x88>(ab_low, cd_low),
            _mm512_shuffle_i32x4::<0xdd>(ab_low, cd_low),
            _mm512_shuffle_i32x4::<0x88>(ab_high, cd_high),
            _mm512_shuffle_i32x4::<0xdd>(ab_high, cd_high),
        ]
    }

    // The mask keeps the read and the write within `bytes`.
    fn xor_block(bytes: Option<&mut [u8]>, block: __m512i) {
        let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) else { return };
        let mask = _bzhi_u64(u64::MAX, bytes.len().min(64) as u32);
        let sum = _mm512_xor_si512(_mm512_maskz_loadu_epi8(mask, bytes.as_ptr().cast()), block);
        _mm512_mask_storeu_epi8(bytes.as_mut_ptr().cast(), mask, sum);
    }
}

impl Word for U32x16 {
    #[inline(always)]
    fn constant(self, value: u64) -> Self {
        Self::splat(value as u32)
    }

    intrinsics! {
        fn add(self, other: Self) -> Self { Self(_mm512_add_epi32(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(_mm512_xor_si512(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm512_and_si512(self.0, other.0)) }
        fn not(self) -> Self { Self(_mm512_xor_si512(self.0, _mm512_set1_epi32(-1))) }
        fn shr(self, bits: u32) -> Self { Self(_mm512_srlv_epi32(self.0, Self::splat(bits).0)) }
        fn rotl(self, bits: u32) -> Self { Self(_mm512_rolv_epi32(self.0, Self::splat(bits).0)) }
    }
}

impl Lanes32 for U32x16 {
    const LANES: usize = 16;

    intrinsics! {
        fn splat(word: u32) -> Self { Self(_mm512_set1_epi32(word as i32)) }
        fn load(words: &[u32]) -> Self { Self(_mm512_loadu_si512(words[..16].as_ptr().cast())) }
    }

    #[inline(always)]
    fn swap_bytes(self) -> Self {
        Self(shuffle(self.0, SWAP_BYTES_32))
    }

    #[inline(always)]
    fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 4] {
        let [a, b, c, d] = transpose([
            join(&row, 0, 4),
            join(&row, 1, 4),
            join(&row, 2, 4),
            join(&row, 3, 4),
        ]);
        [Self(a), Self(b), Self(c), Self(d)]
    }

    #[inline(always)]
    fn to_rows([a, b, c, d]: [Self; 4], mut row: impl FnMut(usize, u128)) {
        for (lane, rows) in transpose([a.0, b.0, c.0, d.0]).into_iter().enumerate() {
            split(rows, &mut row, lane, 4);
        }
    }

    #[inline(always)]
    fn xor_blocks<'a>(w: &[Self; 16], rows: &mut impl Iterator<Item = &'a mut [u8]>) {
        let a = transpose([w[0].0, w[1].0, w[2].0, w[3].0]);
        let b = transpose([w[4].0, w[5].0, w[6].0, w[7].0]);
        let c = transpose([w[8].0, w[9].0, w[10].0, w[11].0]);
        let d = transpose([w[12].0, w[13].0, w[14].0, w[15].0]);
        let blocks = [
            transpose_quarters([a[0], b[0], c[0], d[0]]),
            transpose_quarters([a[1], b[1], c[1], d[1]]),
            transpose_quarters([a[2], b[2], c[2], d[2]]),
            transpose_quarters([a[3], b[3], c[3], d[3]]),
        ];
        for lane in 0..16 {
            xor_block(rows.next(), blocks[lane % 4][lane / 4]);
        }
    }
}

impl Word for U64x8 {
    #[inline(always)]
    fn constant(self, value: u64) -> Self {
        Self::splat(value)
    }

    intrinsics! {
        fn add(self, other: Self) -> Self { Self(_mm512_add_epi64(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(_mm512_xor_si512(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm512_and_si512(self.0, other.0)) }
        fn not(self) -> Self { Self(_mm512_xor_si512(self.0, _mm512_set1_epi32(-1))) }
        fn shr(self, bits: u32) -> Self { Self(_mm512_srlv_epi64(self.0, Self::splat(bits.into()).0)) }
        fn rotl(self, bits: u32) -> Self { Self(_mm512_rolv_epi64(self.0, Self::splat(bits.into()).0)) }
    }
}

impl Lanes64 for U64x8 {
    const LANES: usize = 8;

    #[inline(always)]
    fn swap_bytes(self) -> Self {
        Self(shuffle(self.0, SWAP_BYTES_64))
    }

    intrinsics! {
        fn splat(word: u64) -> Self { Self(_mm512_set1_epi64(word as i64)) }
        fn load(words: &[u64]) -> Self { Self(_mm512_loadu_si512(words[..8].as_ptr().cast())) }
        fn store(self) -> [u64; MAX_LANES_64] { core::mem::transmute(self.0) }
        fn shl(self, bits: u32) -> Self { Self(_mm512_sllv_epi64(self.0, Self::splat(bits.into()).0)) }

        fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 2] {
            let (even, odd) = (join(&row, 0, 2), join(&row, 1, 2));
            [Self(_mm512_unpacklo_epi64(even, odd)), Self(_mm512_unpackhi_epi64(even, odd))]
        }

        fn to_rows([low, high]: [Self; 2], mut row: impl FnMut(usize, u128)) {
            split(_mm512_unpacklo_epi64(low.0, high.0), &mut row, 0, 2);
            split(_mm512_unpackhi_epi64(low.0, high.0), &mut row, 1, 2);
        }
    }
}

impl Multiply52 for U64x8 {
    #[inline(always)]
    fn enable_multiplier<R>(code: impl FnOnce() -> R) -> R {
        // SAFETY: only `Avx512IfmaSha` multiplies this way, and its CPUs have the instructions.
        unsafe { with_ifma(code) }
    }

    intrinsics! {
        fn multiply_add(self, other: Self, [low, high]: [Self; 2]) -> [Self; 2] {
            [Self(_mm512_madd52lo_epu64(low.0, self.0, other.0)), Self(_mm512_madd52hi_epu64(high.0, self.0, other.0))]
        }
    }
}
