//! What the x86 instruction sets share.

use core::arch::x86_64::__m128i;

/// Implements `Multiply32` in assembly. Left to itself the optimiser widens the multiplications to
/// 64 bits, and regroups Poly1305's sums until they no longer fit the registers.
macro_rules! multiply_32 {
    ($feature:literal, $words:ident($vector:ty), $register:ident) => {
        #[target_feature(enable = $feature)]
        #[inline]
        fn multiply(factor: $words, by: &[$words; 5]) -> [$words; 5] {
            let mut products = [factor; 5];
            // SAFETY: the block reads the five vectors of `by`, and writes only its registers.
            unsafe {
                core::arch::asm!(
                    "vpmuludq {0}, {factor}, [{by}]",
                    "vpmuludq {1}, {factor}, [{by} + {size}]",
                    "vpmuludq {2}, {factor}, [{by} + 2 * {size}]",
                    "vpmuludq {3}, {factor}, [{by} + 3 * {size}]",
                    "vpmuludq {4}, {factor}, [{by} + 4 * {size}]",
                    out($register) products[0].0,
                    out($register) products[1].0,
                    out($register) products[2].0,
                    out($register) products[3].0,
                    out($register) products[4].0,
                    factor = in($register) factor.0,
                    by = in(reg) by,
                    size = const size_of::<$words>(),
                    options(readonly, nostack, preserves_flags),
                );
            }
            products
        }

        #[target_feature(enable = $feature)]
        #[inline]
        fn multiply_add(factor: $words, by: &[$words; 5], mut sums: [$words; 5]) -> [$words; 5] {
            // Without a type, LLVM can pick a register of the wrong class for this output.
            let _product: $vector;
            // SAFETY: the block reads the five vectors of `by`, and writes only its registers.
            unsafe {
                core::arch::asm!(
                    "vpmuludq {product}, {factor}, [{by}]",
                    "vpaddq {0}, {0}, {product}",
                    "vpmuludq {product}, {factor}, [{by} + {size}]",
                    "vpaddq {1}, {1}, {product}",
                    "vpmuludq {product}, {factor}, [{by} + 2 * {size}]",
                    "vpaddq {2}, {2}, {product}",
                    "vpmuludq {product}, {factor}, [{by} + 3 * {size}]",
                    "vpaddq {3}, {3}, {product}",
                    "vpmuludq {product}, {factor}, [{by} + 4 * {size}]",
                    "vpaddq {4}, {4}, {product}",
                    inout($register) sums[0].0,
                    inout($register) sums[1].0,
                    inout($register) sums[2].0,
                    inout($register) sums[3].0,
                    inout($register) sums[4].0,
                    product = out($register) _product,
                    factor = in($register) factor.0,
                    by = in(reg) by,
                    size = const size_of::<$words>(),
                    options(readonly, nostack, preserves_flags),
                );
            }
            sums
        }

        impl crate::batch::field::Multiply32 for $words {
            intrinsics! {
                fn mul32(self, by: &[Self; 5]) -> [Self; 5] { multiply(self, by) }
                fn mul32_add(self, by: &[Self; 5], sums: [Self; 5]) -> [Self; 5] {
                    multiply_add(self, by, sums)
                }
            }
        }
    };
}

pub(super) use super::intrinsics::intrinsics;
pub(super) use multiply_32;

#[inline(always)]
pub fn from_row(row: u128) -> __m128i {
    // SAFETY: both types are 16 bytes, of which any value is valid.
    unsafe { core::mem::transmute(row) }
}

#[inline(always)]
pub fn to_row(vector: __m128i) -> u128 {
    // SAFETY: both types are 16 bytes, of which any value is valid.
    unsafe { core::mem::transmute(vector) }
}

/// Byte shuffles of one 16-byte row.
pub const ROTATE_8: u128 = 0x0e0d0c0f_0a09080b_06050407_02010003;
pub const ROTATE_16: u128 = 0x0d0c0f0e_09080b0a_05040706_01000302;
pub const SWAP_BYTES_32: u128 = 0x0c0d0e0f_08090a0b_04050607_00010203;
pub const SWAP_BYTES_64: u128 = 0x08090a0b_0c0d0e0f_00010203_04050607;

/// Makes the caller align its stack frame. The compiler would otherwise spill vectors across
/// cache lines.
#[inline(always)]
pub fn align_stack() {
    #[repr(align(64))]
    struct Line(#[allow(dead_code)] u8);
    core::hint::black_box(&mut Line(0));
}
