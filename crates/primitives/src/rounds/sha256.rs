//! SHA-256's compression function (FIPS 180-4, section 6.2).

use crate::Word;

/// The state before the first block.
pub const INITIAL: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

/// The constant of each round.
pub const ROUND_CONSTANTS: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

/// Repeats `$body` with `$step` from 0 to 15, as straight-line code.
macro_rules! sixteen_steps {
    ($step:ident => $body:block) => { sixteen_steps!($step => $body 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) };
    ($step:ident => $body:block $($number:literal)+) => { $({ let $step: usize = $number; $body })+ };
}

pub(crate) use sixteen_steps;

/// Absorbs one block, given as big-endian words.
#[inline(always)]
pub fn compress<W: Word>(state: &mut [W; 8], mut window: [W; 16]) {
    let mut working = *state;
    // With sixteen rounds to a turn, each word of the window keeps its register.
    let (first, later) = ROUND_CONSTANTS.split_at(16);
    sixteen_steps!(step => {
        let word = window[step];
        round(&mut working, word.add(word.constant(first[step].into())));
    });
    for constants in later.as_chunks::<16>().0 {
        sixteen_steps!(step => {
            extend(&mut window, 16 + step);
            let word = window[step];
            round(&mut working, word.add(word.constant(constants[step].into())));
        });
    }
    for index in 0..8 {
        state[index] = state[index].add(working[index]);
    }
}

/// Computes word `index` (16 or more) of the message schedule, in the place of word `index - 16`.
#[inline(always)]
pub fn extend<W: Word>(window: &mut [W; 16], index: usize) {
    let (early, late) = (window[(index + 1) % 16], window[(index + 14) % 16]);
    let sigma0 = rotr(early, 7).xor(rotr(early, 18)).xor(early.shr(3));
    let sigma1 = rotr(late, 17).xor(rotr(late, 19)).xor(late.shr(10));
    window[index % 16] = window[index % 16]
        .add(sigma0)
        .add(window[(index + 9) % 16])
        .add(sigma1);
}

/// Runs one round. `input` is the round's word of the schedule plus its constant.
#[inline(always)]
pub fn round<W: Word>(working: &mut [W; 8], input: W) {
    let [a, b, c, d, e, f, g, h] = *working;
    let choice = g.xor(e.and(f.xor(g)));
    let majority = b.xor(a.xor(b).and(b.xor(c)));
    let t1 = h
        .add(input)
        .add(choice)
        .add(rotr(e, 6).xor(rotr(e, 11)).xor(rotr(e, 25)));
    let t2 = majority.add(rotr(a, 2).xor(rotr(a, 13)).xor(rotr(a, 22)));
    *working = [t1.add(t2), a, b, c, d.add(t1), e, f, g];
}

#[inline(always)]
fn rotr<W: Word>(word: W, bits: u32) -> W {
    word.rotl(32 - bits)
}
