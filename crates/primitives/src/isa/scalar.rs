//! Plain integers as vectors of one lane.

use super::Isa;
use crate::batch::blocks::{AesUnit, Blocks};
use crate::batch::field::{Multiply52, Radix44};
use crate::batch::lanes::{Enable, Lanes32, Lanes64, MAX_LANES_64};
use crate::batch::sha256::Transposed;
use crate::batch::xor_partial;

pub struct Scalar;

impl Isa for Scalar {
    type Words32 = u32;
    type ManySponges = u64;
    type FewSponges = u64;
    type Field = Radix44<u64>;
    type ManyHashers = Transposed<u32>;
    type FewHashers = Transposed<u32>;
}

impl Enable for u32 {
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        code()
    }
}

impl Enable for u64 {
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        code()
    }
}

impl Lanes32 for u32 {
    const LANES: usize = 1;

    fn splat(word: u32) -> Self {
        word
    }
    fn load(words: &[u32]) -> Self {
        words[0]
    }
    fn swap_bytes(self) -> Self {
        self.swap_bytes()
    }
    fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 4] {
        let row = row(0);
        [0, 32, 64, 96].map(|shift| (row >> shift) as u32)
    }
    fn to_rows(words: [Self; 4], mut row: impl FnMut(usize, u128)) {
        row(
            0,
            words
                .iter()
                .rfold(0, |row, &word| row << 32 | u128::from(word)),
        );
    }
    fn xor_blocks<'a>(words: &[Self; 16], rows: &mut impl Iterator<Item = &'a mut [u8]>) {
        let mut block = [0; 64];
        block.copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
        xor_partial(rows.next().unwrap_or_default(), &block);
    }
}

impl Lanes64 for u64 {
    const LANES: usize = 1;

    fn splat(word: u64) -> Self {
        word
    }
    fn load(words: &[u64]) -> Self {
        words[0]
    }
    fn store(self) -> [u64; MAX_LANES_64] {
        [self; MAX_LANES_64]
    }
    fn swap_bytes(self) -> Self {
        self.swap_bytes()
    }
    fn shl(self, bits: u32) -> Self {
        self << bits
    }
    #[inline(always)]
    fn from_rows(row: impl Fn(usize) -> u128) -> [Self; 2] {
        let row = row(0);
        [row as u64, (row >> 64) as u64]
    }
    #[inline(always)]
    fn to_rows([low, high]: [Self; 2], mut row: impl FnMut(usize, u128)) {
        row(0, u128::from(low) | u128::from(high) << 64);
    }
}

impl Multiply52 for u64 {
    fn enable_multiplier<R>(code: impl FnOnce() -> R) -> R {
        code()
    }
    fn multiply_add(self, other: Self, [low, high]: [Self; 2]) -> [Self; 2] {
        let product = u128::from(self) * u128::from(other);
        [
            low + (product as u64 & ((1 << 52) - 1)),
            high + (product >> 52) as u64,
        ]
    }
}

/// AES rounds from the `aes` crate, which is bitsliced where the CPU has no instruction for them.
pub struct PortableAes;

impl Enable for PortableAes {
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        code()
    }
}

impl AesUnit<1> for PortableAes {
    type Wide = u128;
    type Single = u128;
}

impl Blocks<1> for u128 {
    fn from_rows(row: impl Fn(usize) -> u128) -> Self {
        row(0)
    }
    fn to_rows(self) -> [u128; 1] {
        [self]
    }
    fn xor(self, other: Self) -> Self {
        self ^ other
    }
    fn and(self, other: Self) -> Self {
        self & other
    }
    fn rounds(blocks: [Self; 8], keys: [Self; 8]) -> [Self; 8] {
        let convert = |rows: [u128; 8]| rows.map(|row| aes::Block::from(row.to_le_bytes())).into();
        let mut blocks = convert(blocks);
        aes::hazmat::cipher_round_par(&mut blocks, &convert(keys));
        blocks.0.map(|block| u128::from_le_bytes(block.0))
    }
}
