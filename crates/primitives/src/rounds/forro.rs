//! Forro's rounds. Each quarter round takes the last one's result as `e`, so they form one chain.

use super::{Layout, ascii_words};
use crate::Word;

pub const LAYOUT: Layout = Layout {
    key: [0, 1, 2, 3, 8, 9, 10, 11],
    position: [4, 5, 12, 13],
    constant: [6, 7, 14, 15],
    constant_words: ascii_words(b"voltadaasabranca"),
};

#[inline(always)]
fn quarter_round<W: Word>(v: &mut [W; 16], [a, b, c, d, e]: [usize; 5]) {
    v[d] = v[d].add(v[e]);
    v[c] = v[c].xor(v[d]);
    v[b] = v[b].add(v[c]).rotl(10);
    v[a] = v[a].add(v[b]);
    v[e] = v[e].xor(v[a]);
    v[d] = v[d].add(v[e]).rotl(27);
    v[c] = v[c].add(v[d]);
    v[b] = v[b].xor(v[c]);
    v[a] = v[a].add(v[b]).rotl(8);
}

#[inline(always)]
pub fn columns<W: Word>(v: &mut [W; 16]) {
    quarter_round(v, [0, 4, 8, 12, 3]);
    quarter_round(v, [1, 5, 9, 13, 0]);
    quarter_round(v, [2, 6, 10, 14, 1]);
    quarter_round(v, [3, 7, 11, 15, 2]);
}

#[inline(always)]
pub fn diagonals<W: Word>(v: &mut [W; 16]) {
    quarter_round(v, [0, 5, 10, 15, 3]);
    quarter_round(v, [1, 6, 11, 12, 0]);
    quarter_round(v, [2, 7, 8, 13, 1]);
    quarter_round(v, [3, 4, 9, 14, 2]);
}
