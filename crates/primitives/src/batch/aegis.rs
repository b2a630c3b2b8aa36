//! AEGIS-128L with 128-bit tags, as the CFRG specifies it.

use super::{Direction, partial};
use crate::AeadJob;

/// The Fibonacci numbers modulo 256.
const C0: u128 = 0x6279e990_59372215_0d080503_02010100;
const C1: u128 = 0xdd28b573_42311120_f12fc26d_55183ddb;

/// An AES round of eight blocks, each with its round key.
pub trait Rounds {
    fn rounds(blocks: [u128; 8], keys: [u128; 8]) -> [u128; 8];
}

fn update<R: Rounds>(state: &mut [u128; 8], [m0, m1]: [u128; 2]) {
    let [a, b, c, d, e, f, g, h] = *state;
    *state = R::rounds([h, a, b, c, d, e, f, g], [a ^ m0, b, c, d, e ^ m1, f, g, h]);
}

fn load(block: &[u8]) -> [u128; 2] {
    [partial::load(block, 0), partial::load(block, 16)]
}

pub fn run<R: Rounds>(direction: Direction, jobs: &mut [AeadJob<'_>]) {
    for job in jobs {
        let (key, nonce) = (
            partial::load(job.key.expose(), 0),
            partial::load(&job.nonce.0, 0),
        );
        let mut s = [
            key ^ nonce,
            C1,
            C0,
            C1,
            key ^ nonce,
            key ^ C0,
            key ^ C1,
            key ^ C0,
        ];
        (0..10).for_each(|_| update::<R>(&mut s, [nonce, key]));
        job.ad
            .chunks(32)
            .for_each(|block| update::<R>(&mut s, load(block)));
        for block in job.data.chunks_mut(32) {
            let input = load(block);
            let stream = [s[6] ^ s[1] ^ s[2] & s[3], s[2] ^ s[5] ^ s[6] & s[7]];
            for (half, bytes) in block.chunks_mut(16).enumerate() {
                partial::store(bytes, input[half] ^ stream[half]);
            }
            let plain = if direction == Direction::Seal {
                input
            } else {
                load(block)
            };
            update::<R>(&mut s, plain);
        }
        let last = s[2] ^ ((8 * job.ad.len() as u128) | (8 * job.data.len() as u128) << 64);
        (0..7).for_each(|_| update::<R>(&mut s, [last; 2]));
        let tag = s[..7].iter().fold(0, |tag, block| tag ^ block);
        match direction {
            Direction::Seal => job.tag = tag.to_le_bytes(),
            Direction::Open => job.check(tag),
        }
        if direction == Direction::Open && !job.authentic {
            job.data.fill(0);
        }
    }
}
