//! The hash units' algorithms. A program chooses its own polynomial, so the CRC has no table.

use crate::ir::{Algorithm, Crc, ones};

pub fn hash(algorithm: Algorithm, bytes: &[u8]) -> u128 {
    match algorithm {
        Algorithm::Crc(parameters) => crc(&parameters, bytes),
        Algorithm::Checksum => {
            let mut sum: u128 = words(bytes, 2).sum();
            while sum > 0xffff {
                sum = (sum >> 16) + (sum & 0xffff);
            }
            !sum & 0xffff
        }
        Algorithm::Xor(size) => words(bytes, size).fold(0, |a, b| a ^ b),
    }
}

/// Big-endian words, the last being filled out with zeros.
fn words(bytes: &[u8], size: usize) -> impl Iterator<Item = u128> {
    let word = move |chunk: &[u8]| {
        chunk
            .iter()
            .fold(0, |high, &low| high << 8 | u128::from(low))
            << (8 * (size - chunk.len()))
    };
    bytes.chunks(size).map(word)
}

fn crc(crc: &Crc, bytes: &[u8]) -> u128 {
    let mut remainder = crc.initial;
    for &byte in bytes {
        remainder ^= u128::from(if crc.reflected {
            byte.reverse_bits()
        } else {
            byte
        }) << (crc.width - 8);
        for _ in 0..8 {
            let carry = remainder >> (crc.width - 1);
            remainder = (remainder << 1 & ones(crc.width)) ^ (carry * crc.polynomial);
        }
    }
    crc.final_xor
        ^ if crc.reflected {
            remainder.reverse_bits() >> (128 - crc.width)
        } else {
            remainder
        }
}
