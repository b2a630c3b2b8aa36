//! ChaCha's rounds (RFC 8439, section 2).

use super::{Layout, ascii_words};
use crate::Word;

pub const LAYOUT: Layout = Layout {
    key: [4, 5, 6, 7, 8, 9, 10, 11],
    position: [12, 13, 14, 15],
    constant: [0, 1, 2, 3],
    constant_words: ascii_words(b"expand 32-byte k"),
};

#[inline(always)]
fn quarter_round<W: Word>(v: &mut [W; 16], [a, b, c, d]: [usize; 4]) {
    v[a] = v[a].add(v[b]);
    v[d] = v[d].xor(v[a]).rotl(16);
    v[c] = v[c].add(v[d]);
    v[b] = v[b].xor(v[c]).rotl(12);
    v[a] = v[a].add(v[b]);
    v[d] = v[d].xor(v[a]).rotl(8);
    v[c] = v[c].add(v[d]);
    v[b] = v[b].xor(v[c]).rotl(7);
}

#[inline(always)]
pub fn columns<W: Word>(v: &mut [W; 16]) {
    quarter_round(v, [0, 4, 8, 12]);
    quarter_round(v, [1, 5, 9, 13]);
    quarter_round(v, [2, 6, 10, 14]);
    quarter_round(v, [3, 7, 11, 15]);
}

#[inline(always)]
pub fn diagonals<W: Word>(v: &mut [W; 16]) {
    quarter_round(v, [0, 5, 10, 15]);
    quarter_round(v, [1, 6, 11, 12]);
    quarter_round(v, [2, 7, 8, 13]);
    quarter_round(v, [3, 4, 9, 14]);
}
