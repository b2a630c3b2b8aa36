//! AVX2: eight lanes of 32 bits, or four of 64.

use core::arch::asm;
use core::arch::x86_64::*;

use super::sha_ni::ShaNi;
use super::x86::{
    ROTATE_8, ROTATE_16, SWAP_BYTES_32, SWAP_BYTES_64, align_stack, from_row, intrinsics,
    multiply_32, to_row,
};
use super::{Isa, avx2_chacha};
use crate::Word;
use crate::batch::field::Radix26;
use crate::batch::lanes::{Enable, Lanes32, Lanes64, MAX_LANES_64};
use crate::batch::pair::Pair;
use crate::batch::sha256::Transposed;
use crate::batch::xor_partial;

pub struct Avx2;
pub struct Avx2Sha;

impl Isa for Avx2 {
    type Words32 = U32x8;
    type ManySponges = Pair<U64x4>;
    type FewSponges = U64x4;
    type Field = Radix26<U64x4>;
    type ManyHashers = Transposed<U32x8>;
    type FewHashers = Transposed<U32x8>;
}

impl Isa for Avx2Sha {
    type Words32 = U32x8;
    type ManySponges = Pair<U64x4>;
    type FewSponges = U64x4;
    type Field = Radix26<U64x4>;
    type ManyHashers = ShaNi;
    type FewHashers = ShaNi;
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct U32x8(__m256i);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct U64x4(__m256i);

#[target_feature(enable = "avx2,bmi1,bmi2")]
#[inline(never)]
fn with_avx2<R>(code: impl FnOnce() -> R) -> R {
    align_stack();
    code()
}

impl Enable for U32x8 {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        // SAFETY: the CPU has the instructions, as the `isa` module explains.
        unsafe { with_avx2(code) }
    }
}

impl Enable for U64x4 {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        U32x8::enable(code)
    }
}

/// Hides a constant from the optimiser, which would turn one byte shuffle into two word shuffles.
#[target_feature(enable = "avx2")]
#[inline]
fn opaque(mut vector: __m256i) -> __m256i {
    // SAFETY: the block is empty.
    unsafe {
        asm!("/* {0} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags))
    };
    vector
}

multiply_32!("avx2", U64x4(__m256i), ymm_reg);

intrinsics! {
    fn shuffle(vector: __m256i, row: u128) -> __m256i {
        _mm256_shuffle_epi8(vector, opaque(_mm256_broadcastsi128_si256(from_row(row))))
    }

    fn join(low: u128, high: u128) -> __m256i {
        _mm256_set_m128i(from_row(high), from_row(low))
    }

    fn split(vector: __m256i) -> [u128; 2] {
        [to_row(_mm256_castsi256_si128(vector)), to_row(_mm256_extracti128_si256::<1>(vector))]
    }

    // Transposes the 4 by 4 words of each half.
    fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
        let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
        [
            _mm256_unpacklo_epi64(ab_low, cd_low),
            _mm256_unpackhi_epi64(ab_low, cd_low),
            _mm256_unpacklo_epi64(ab_high, cd_high),
            _mm256_unpackhi_epi64(ab_high, cd_high),
        ]
    }

    fn xor_half(bytes: &mut [u8; 32], stream: __m256i) {
        let bytes = bytes.as_mut_ptr().cast();
        _mm256_storeu_si256(bytes, _mm256_xor_si256(_mm256_loadu_si256(bytes), stream));
    }

    // XORs in the block that is the low or the high halves of `quarters`.
    fn xor_block(bytes: Option<&mut [u8]>, high: bool, [a, b, c, d]: [__m256i; 4]) {
        let block = match high {
            false => [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x20>(c, d)],
            true => [_mm256_permute2x128_si256::<0x31>(a, b), _mm256_permute2x128_si256::<0x31>(c, d)],
        };
        let bytes = bytes.unwrap_or_default();
        match bytes.as_chunks_mut() {
            ([first, second], _) => {
                xor_half(first, block[0]);
                xor_half(second, block[1]);
            }
            ([first], []) => xor_half(first, block[0]),
            _ => xor_partial(bytes, &core::mem::transmute::<[__m256i; 2], [u8; 64]>(block)),
        }
    }
}

impl Word for U32x8 {
    #[inline(always)]
    fn constant(self, value: u64) -> Self {
        Self::splat(value as u32)
    }

    intrinsics! {
        fn add(self, other: Self) -> Self { Self(_mm256_add_epi32(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(_mm256_xor_si256(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm256_and_si256(self.0, other.0)) }
        fn not(self) -> Self { Self(_mm256_xor_si256(self.0, _mm256_set1_epi32(-1))) }
        fn shr(self, bits: u32) -> Self { Self(_mm256_srlv_epi32(self.0, Self::splat(bits).0)) }
        fn rotl(self, bits: u32) -> Self {
            Self(match bits {
                8 => shuffle(self.0, ROTATE_8),
                16 => shuffle(self.0, ROTATE_16),
                _ => _mm256_or_si256(_mm256_sllv_epi32(self.0, Self::splat(bits).0), self.shr(32 - bits).0),
            })
        }
    }
}

impl Lanes32 for U32x8 {
    const LANES: usize = 8;

    intrinsics! {
        fn tuned_chacha(rounds: u32, state: &[Self; 16]) -> Option<[Self; 16]> {
            let state = core::mem::transmute::<[Self; 16], [__m256i; 16]>(*state);
            Some(core::mem::transmute::<[__m256i; 16], [Self; 16]>(avx2_chacha::permute(rounds / 2, state)))
        }
        fn splat(word: u32) -> Self { Self(_mm256_set1_epi32(word as i32)) }
        fn load(words: &[u32]) -> Self { Self(_mm256_loadu_si256(words[..8].as_ptr().cast())) }
    }

    #[inline(always)]
    fn swap_bytes(self) -> Self {
        Self(shuffle(self.0, SWAP_BYTES_32))
    }

    #[inline(always)]
    fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 4] {
        let [a, b, c, d] = transpose([
            join(row(0), row(4)),
            join(row(1), row(5)),
            join(row(2), row(6)),
            join(row(3), row(7)),
        ]);
        [Self(a), Self(b), Self(c), Self(d)]
    }

    #[inline(always)]
    fn to_rows([a, b, c, d]: [Self; 4], mut row: impl FnMut(usize, u128)) {
        for (lane, rows) in transpose([a.0, b.0, c.0, d.0]).into_iter().enumerate() {
            let [low, high] = split(rows);
            row(lane, low);
            row(lane + 4, high);
        }
    }

    #[inline(always)]
    fn xor_blocks<'a>(w: &[Self; 16], rows: &mut impl Iterator<Item = &'a mut [u8]>) {
        let a = transpose([w[0].0, w[1].0, w[2].0, w[3].0]);
        let b = transpose([w[4].0, w[5].0, w[6].0, w[7].0]);
        let c = transpose([w[8].0, w[9].0, w[10].0, w[11].0]);
        let d = transpose([w[12].0, w[13].0, w[14].0, w[15].0]);
        xor_block(rows.next(), false, [a[0], b[0], c[0], d[0]]);
        xor_block(rows.next(), false, [a[1], b[1], c[1], d[1]]);
        xor_block(rows.next(), false, [a[2], b[2], c[2], d[2]]);
        xor_block(rows.next(), false, [a[3], b[3], c[3], d[3]]);
        xor_block(rows.next(), true, [a[0], b[0], c[0], d[0]]);
        xor_block(rows.next(), true, [a[1], b[1], c[1], d[1]]);
        xor_block(rows.next(), true, [a[2], b[2], c[2], d[2]]);
        xor_block(rows.next(), true, [a[3], b[3], c[3], d[3]]);
    }
}

impl Word for U64x4 {
    #[inline(always)]
    fn constant(self, value: u64) -> Self {
        Self::splat(value)
    }

    intrinsics! {
        fn add(self, other: Self) -> Self { Self(_mm256_add_epi64(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(_mm256_xor_si256(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm256_and_si256(self.0, other.0)) }
        fn not(self) -> Self { Self(_mm256_xor_si256(self.0, _mm256_set1_epi32(-1))) }
        fn shr(self, bits: u32) -> Self { Self(_mm256_srlv_epi64(self.0, Self::splat(bits.into()).0)) }
        fn rotl(self, bits: u32) -> Self { Self(_mm256_or_si256(self.shl(bits).0, self.shr(64 - bits).0)) }
    }
}

impl Lanes64 for U64x4 {
    const LANES: usize = 4;

    #[inline(always)]
    fn swap_bytes(self) -> Self {
        Self(shuffle(self.0, SWAP_BYTES_64))
    }

    intrinsics! {
        fn splat(word: u64) -> Self { Self(_mm256_set1_epi64x(word as i64)) }
        fn load(words: &[u64]) -> Self { Self(_mm256_loadu_si256(words[..4].as_ptr().cast())) }
        fn store(self) -> [u64; MAX_LANES_64] { core::mem::transmute([self.0; 2]) }
        fn shl(self, bits: u32) -> Self { Self(_mm256_sllv_epi64(self.0, Self::splat(bits.into()).0)) }

        fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 2] {
            let (even, odd) = (join(row(0), row(2)), join(row(1), row(3)));
            [Self(_mm256_unpacklo_epi64(even, odd)), Self(_mm256_unpackhi_epi64(even, odd))]
        }

        fn to_rows([low, high]: [Self; 2], mut row: impl FnMut(usize, u128)) {
            let even = split(_mm256_unpacklo_epi64(low.0, high.0));
            let odd = split(_mm256_unpackhi_epi64(low.0, high.0));
            row(0, even[0]);
            row(1, odd[0]);
            row(2, even[1]);
            row(3, odd[1]);
        }
    }
}
