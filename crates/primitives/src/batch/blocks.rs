//! What an instruction set provides for AEGIS: vectors of AES blocks, a packet to each.

use super::lanes::Enable;
use super::partial;

/// The bytes that AEGIS-128L absorbs at a time: two AES blocks.
pub const RATE: usize = 32;

/// The vectors with which one kind of CPU runs `N` packets at once, and one alone.
pub trait AesUnit<const N: usize>: Enable {
    type Wide: Blocks<N>;
    type Single: Blocks<1>;
}

/// An AES block in each of `N` lanes. As a number, a block is little-endian.
pub trait Blocks<const N: usize>: Copy {
    fn from_rows(row: impl Fn(usize) -> u128) -> Self;
    fn to_rows(self) -> [u128; N];
    fn xor(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    /// One AES round of each of eight blocks, with its own round key.
    fn rounds(blocks: [Self; 8], keys: [Self; 8]) -> [Self; 8];

    /// Each lane's bytes, as their first and their second block.
    #[inline(always)]
    fn load<'a>(bytes: impl Fn(usize) -> &'a [u8; RATE]) -> [Self; 2] {
        [
            Self::from_rows(
                #[inline(always)]
                |lane| partial::load(bytes(lane), 0),
            ),
            Self::from_rows(
                #[inline(always)]
                |lane| partial::load(bytes(lane), 16),
            ),
        ]
    }

    /// The inverse of `load`.
    #[inline(always)]
    fn store([first, second]: [Self; 2], mut bytes: impl FnMut(usize, [u128; 2])) {
        let (first, second) = (first.to_rows(), second.to_rows());
        for lane in 0..N {
            bytes(lane, [first[lane], second[lane]]);
        }
    }

    /// Like `load`, for at most [`RATE`] bytes in each lane, which are padded with zeros.
    #[inline(always)]
    fn load_part(bytes: [&[u8]; N]) -> [Self; 2] {
        [
            Self::from_rows(
                #[inline(always)]
                |lane| partial::load(bytes[lane], 0),
            ),
            Self::from_rows(
                #[inline(always)]
                |lane| partial::load(bytes[lane], 16),
            ),
        ]
    }

    /// The inverse of `load_part`.
    #[inline(always)]
    fn store_part(blocks: [Self; 2], bytes: &mut [&mut [u8]; N]) {
        Self::store(
            blocks,
            #[inline(always)]
            |lane, [first, second]| {
                partial::store(bytes[lane], first);
                partial::store(bytes[lane].get_mut(16..).unwrap_or_default(), second);
            },
        );
    }
}

/// Implements [`Blocks::rounds`] with an instruction that does one round.
#[inline(always)]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub fn each_round<V: Copy>(mut blocks: [V; 8], keys: [V; 8], round: impl Fn(V, V) -> V) -> [V; 8] {
    for index in (0..8).rev() {
        blocks[index] = round(blocks[index], keys[index]);
    }
    blocks
}
