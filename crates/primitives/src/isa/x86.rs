//! What the x86 instruction sets share.

use core::arch::x86_64::__m128i;

/// Defines methods whose bodies are intrinsics of the instruction set that the file is named for.
macro_rules! intrinsics {
    ($(fn $name:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) $(-> $result)? {
            // SAFETY: the CPU has the instructions, as the `isa` module explains. A pointer here
            // comes from an array of the size that is read or written, and need not be aligned.
            unsafe { $body }
        }
    )*};
}

pub(super) use intrinsics;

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
pub const SWAP_BYTES_32: u128 = 0x0c0d0e0f_08090a0b_04050607_00010203;
pub const SWAP_BYTES_64: u128 = 0x08090a0b_0c0d0e0f_00010203_04050607;
