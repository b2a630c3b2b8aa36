//! The packets that every contender works on.

use std::fmt;
use std::str::FromStr;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

/// The key of every benchmark. It protects nothing.
pub const KEY: [u8; 32] = *b"a key for benchmarks, not secret";
/// Each packet's associated data.
pub const AD: [u8; 24] = *b"twenty-four header bytes";

/// Three batches, and sixteen turns of the IMIX.
const COUNT: usize = 192;
const IMIX: [usize; 12] = [64, 64, 64, 64, 64, 64, 64, 576, 576, 576, 576, 1500];
const CACHE_LINE: usize = 64;

/// The lengths of the packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// All have this many bytes.
    Bytes(usize),
    /// 64, 576 and 1500 bytes, as 7 to 4 to 1, shuffled.
    Imix,
}

impl Size {
    /// The sizes of the full table.
    pub const USUAL: [Self; 5] = [
        Self::Bytes(64),
        Self::Bytes(256),
        Self::Bytes(576),
        Self::Bytes(1500),
        Self::Imix,
    ];
    /// The longest packet.
    pub const MAX_BYTES: usize = 1 << 20;

    /// The lengths, each as often as its share asks.
    pub fn lengths(self) -> Vec<usize> {
        match self {
            Self::Bytes(bytes) => vec![bytes],
            Self::Imix => IMIX.into(),
        }
    }

    /// The mean length.
    pub fn mean_bytes(self) -> f64 {
        match self {
            Self::Bytes(bytes) => bytes as f64,
            Self::Imix => IMIX.iter().sum::<usize>() as f64 / IMIX.len() as f64,
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(bytes) => f.pad(&format!("{bytes} B")),
            Self::Imix => f.pad("IMIX"),
        }
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(bytes @ 0..=Self::MAX_BYTES) => Ok(Self::Bytes(bytes)),
            _ if text.eq_ignore_ascii_case("imix") => Ok(Self::Imix),
            _ => Err(format!(
                "expected a number of bytes up to {}, or imix",
                Self::MAX_BYTES
            )),
        }
    }
}

/// One packet, to be changed in place.
pub struct Packet<'a> {
    /// Bytes of which an algorithm takes as many as it needs, from the start.
    pub nonce: [u8; 24],
    /// The plaintext or ciphertext.
    pub data: &'a mut [u8],
    /// Where a digest goes, or in the first half a tag.
    pub check: &'a mut [u8; 32],
}

/// Random packets, each starting on a cache line.
#[derive(Debug)]
pub struct Packets {
    arena: Vec<u8>,
    start: usize,
    lengths: Vec<usize>,
    checks: Vec<[u8; 32]>,
    first_nonce: u64,
}

impl Packets {
    /// The same packets every time.
    pub fn new(size: Size) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut lengths = match size {
            Size::Bytes(bytes) => vec![bytes; COUNT],
            Size::Imix => IMIX.repeat(COUNT / IMIX.len()),
        };
        lengths.shuffle(&mut rng);
        let total: usize = lengths
            .iter()
            .map(|len| len.next_multiple_of(CACHE_LINE))
            .sum();
        let mut arena = vec![0; total + CACHE_LINE];
        let start = arena.as_ptr().align_offset(CACHE_LINE);
        arena.truncate(start + total);
        rng.fill_bytes(&mut arena[start..]);
        Self {
            arena,
            start,
            lengths,
            checks: vec![[0; 32]; COUNT],
            first_nonce: 0,
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.lengths.len()
    }

    /// Each packet's length.
    pub fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    /// The packets in order.
    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = Packet<'_>> {
        let mut rest = &mut self.arena[self.start..];
        let numbered = (self.first_nonce..)
            .zip(&self.lengths)
            .zip(&mut self.checks);
        numbered.map(move |((number, &len), check)| {
            let slot;
            (slot, rest) = std::mem::take(&mut rest).split_at_mut(len.next_multiple_of(CACHE_LINE));
            let mut nonce = [0; 24];
            nonce[..8].copy_from_slice(&number.to_le_bytes());
            Packet {
                nonce,
                data: &mut slot[..len],
                check,
            }
        })
    }

    /// Gives every packet a nonce that none has had.
    pub(crate) fn next_nonces(&mut self) {
        self.first_nonce += self.count() as u64;
    }

    /// Makes these packets equal to others of the same size.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.arena[self.start..].copy_from_slice(&other.arena[other.start..]);
        self.checks.copy_from_slice(&other.checks);
        self.first_nonce = other.first_nonce;
    }
}

impl PartialEq for Packets {
    fn eq(&self, other: &Self) -> bool {
        self.arena[self.start..] == other.arena[other.start..] && self.checks == other.checks
    }
}
