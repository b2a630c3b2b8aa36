//! AES-NI and VAES: an AES block in each 128 bits of a vector.

use core::arch::x86_64::*;
use core::mem::transmute;

use super::x86::{from_row, intrinsics, to_row};
use crate::batch::blocks::{AesUnit, Blocks, RATE, each_round};
use crate::batch::lanes::Enable;

/// Declares the units, each with the instructions that it may use and its vectors.
macro_rules! units {
    ($($unit:ident: $features:literal, $lanes:literal in $wide:ty, $single:ty;)*) => {$(
        pub struct $unit;

        impl AesUnit<$lanes> for $unit {
            type Wide = $wide;
            type Single = $single;
        }

        impl Enable for $unit {
            #[inline(always)]
            fn enable<R>(code: impl FnOnce() -> R) -> R {
                #[target_feature(enable = $features)]
                #[inline(never)]
                fn enabled<R>(code: impl FnOnce() -> R) -> R {
                    code()
                }
                // SAFETY: the CPU has the instructions, as the `isa` module explains.
                unsafe { enabled(code) }
            }
        }
    )*};
}

units! {
    AesNi: "aes,sse4.1", 1 in X1<false>, X1<false>;
    AesAvx2: "aes,avx2,bmi1,bmi2", 1 in X1<false>, X1<false>;
    Vaes256: "aes,vaes,avx2,bmi1,bmi2", 2 in X2, X1<false>;
    Vaes512: "aes,vaes,avx512f,avx512bw,avx512vl,bmi1,bmi2", 4 in X4, X1<true>;
}

/// One block. If `MASKED`, it reads and writes parts of blocks with AVX-512's masks.
#[derive(Clone, Copy)]
pub struct X1<const MASKED: bool>(__m128i);

#[derive(Clone, Copy)]
pub struct X2(__m256i);

#[derive(Clone, Copy)]
pub struct X4(__m512i);

intrinsics! {
    fn load_32(bytes: &[u8; RATE]) -> __m256i { _mm256_loadu_si256(bytes.as_ptr().cast()) }

    // The masks keep the read and the write within `bytes`.
    fn load_masked(bytes: &[u8]) -> __m256i {
        _mm256_maskz_loadu_epi8(_bzhi_u32(u32::MAX, bytes.len() as u32), bytes.as_ptr().cast())
    }
    fn store_masked(bytes: &mut [u8], vector: __m256i) {
        _mm256_mask_storeu_epi8(bytes.as_mut_ptr().cast(), _bzhi_u32(u32::MAX, bytes.len() as u32), vector)
    }

    // Turns four lanes' pairs of blocks into their first blocks and their second ones.
    fn unzip([a, b, c, d]: [__m256i; 4]) -> [X4; 2] {
        let ab = _mm512_inserti64x4::<1>(_mm512_castsi256_si512(a), b);
        let cd = _mm512_inserti64x4::<1>(_mm512_castsi256_si512(c), d);
        [X4(_mm512_shuffle_i64x2::<0x88>(ab, cd)), X4(_mm512_shuffle_i64x2::<0xdd>(ab, cd))]
    }

    // The inverse of `unzip`.
    fn zip([first, second]: [X4; 2]) -> [__m256i; 4] {
        let ab = _mm512_permutex2var_epi64(first.0, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), second.0);
        let cd = _mm512_permutex2var_epi64(first.0, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), second.0);
        [
            _mm512_castsi512_si256(ab),
            _mm512_extracti64x4_epi64::<1>(ab),
            _mm512_castsi512_si256(cd),
            _mm512_extracti64x4_epi64::<1>(cd),
        ]
    }
}

/// The methods that are the same at either setting of `MASKED`.
macro_rules! one_block {
    () => {
        #[inline(always)]
        fn from_rows(row: impl Fn(usize) -> u128) -> Self {
            Self(from_row(row(0)))
        }
        #[inline(always)]
        fn to_rows(self) -> [u128; 1] {
            [to_row(self.0)]
        }
        intrinsics! {
            fn xor(self, other: Self) -> Self { Self(_mm_xor_si128(self.0, other.0)) }
            fn and(self, other: Self) -> Self { Self(_mm_and_si128(self.0, other.0)) }
            fn rounds(blocks: [Self; 8], keys: [Self; 8]) -> [Self; 8] {
                each_round(blocks, keys, #[inline(always)] |block, key| Self(_mm_aesenc_si128(block.0, key.0)))
            }
        }
    };
}

impl Blocks<1> for X1<false> {
    one_block!();
}

impl Blocks<1> for X1<true> {
    one_block!();

    intrinsics! {
        fn load_part([bytes]: [&[u8]; 1]) -> [Self; 2] {
            let both = load_masked(bytes);
            [Self(_mm256_castsi256_si128(both)), Self(_mm256_extracti128_si256::<1>(both))]
        }
        fn store_part([first, second]: [Self; 2], bytes: &mut [&mut [u8]; 1]) {
            store_masked(bytes[0], _mm256_set_m128i(second.0, first.0));
        }
    }
}

impl Blocks<2> for X2 {
    intrinsics! {
        fn from_rows(row: impl Fn(usize) -> u128) -> Self {
            Self(_mm256_set_m128i(from_row(row(1)), from_row(row(0))))
        }
        fn to_rows(self) -> [u128; 2] {
            [to_row(_mm256_castsi256_si128(self.0)), to_row(_mm256_extracti128_si256::<1>(self.0))]
        }
        fn xor(self, other: Self) -> Self { Self(_mm256_xor_si256(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm256_and_si256(self.0, other.0)) }
        fn rounds(blocks: [Self; 8], keys: [Self; 8]) -> [Self; 8] {
            each_round(blocks, keys, #[inline(always)] |block, key| Self(_mm256_aesenc_epi128(block.0, key.0)))
        }
    }
}

impl Blocks<4> for X4 {
    intrinsics! {
        fn from_rows(row: impl Fn(usize) -> u128) -> Self {
            let vector = _mm512_castsi128_si512(from_row(row(0)));
            let vector = _mm512_inserti32x4::<1>(vector, from_row(row(1)));
            let vector = _mm512_inserti32x4::<2>(vector, from_row(row(2)));
            Self(_mm512_inserti32x4::<3>(vector, from_row(row(3))))
        }
        fn to_rows(self) -> [u128; 4] { transmute::<__m512i, [u128; 4]>(self.0) }
        fn xor(self, other: Self) -> Self { Self(_mm512_xor_si512(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm512_and_si512(self.0, other.0)) }
        fn rounds(blocks: [Self; 8], keys: [Self; 8]) -> [Self; 8] {
            each_round(blocks, keys, #[inline(always)] |block, key| Self(_mm512_aesenc_epi128(block.0, key.0)))
        }
    }

    #[inline(always)]
    fn load<'a>(bytes: impl Fn(usize) -> &'a [u8; RATE]) -> [Self; 2] {
        unzip([
            load_32(bytes(0)),
            load_32(bytes(1)),
            load_32(bytes(2)),
            load_32(bytes(3)),
        ])
    }

    #[inline(always)]
    fn load_part([a, b, c, d]: [&[u8]; 4]) -> [Self; 2] {
        unzip([
            load_masked(a),
            load_masked(b),
            load_masked(c),
            load_masked(d),
        ])
    }

    #[inline(always)]
    fn store_part(blocks: [Self; 2], bytes: &mut [&mut [u8]; 4]) {
        let [a, b, c, d] = zip(blocks);
        store_masked(bytes[0], a);
        store_masked(bytes[1], b);
        store_masked(bytes[2], c);
        store_masked(bytes[3], d);
    }
}
