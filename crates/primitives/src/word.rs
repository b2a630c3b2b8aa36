//! The operations that round functions are written in.

/// A 32-bit or 64-bit word: an integer, a vector of them, or a symbol that records what is done
/// to it. Counts of bits are constants of the algorithm, between 1 and the width less 1.
pub trait Word: Copy {
    /// A word of the same kind as `self` that holds the low bits of `value`.
    fn constant(self, value: u64) -> Self;
    /// Adds, dropping the carry.
    fn add(self, other: Self) -> Self;
    /// Bitwise exclusive or.
    fn xor(self, other: Self) -> Self;
    /// Bitwise and.
    fn and(self, other: Self) -> Self;
    /// Bitwise complement.
    fn not(self) -> Self;
    /// Rotates towards the most significant bit.
    fn rotl(self, bits: u32) -> Self;
    /// Shifts towards the least significant bit, filling with zeros.
    fn shr(self, bits: u32) -> Self;
}

macro_rules! integer_word {
    ($integer:ty) => {
        impl Word for $integer {
            #[inline(always)]
            fn constant(self, value: u64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn xor(self, other: Self) -> Self {
                self ^ other
            }
            #[inline(always)]
            fn and(self, other: Self) -> Self {
                self & other
            }
            #[inline(always)]
            fn not(self) -> Self {
                !self
            }
            #[inline(always)]
            fn rotl(self, bits: u32) -> Self {
                self.rotate_left(bits)
            }
            #[inline(always)]
            fn shr(self, bits: u32) -> Self {
                self >> bits
            }
        }
    };
}

integer_word!(u32);
integer_word!(u64);
