//! SHA-256 and HMAC: each lane takes one packet.

use super::lanes::{Enable, Lanes32};
use super::order::{Group, Order};
use super::{CHUNK, partial};
use crate::isa::Isa;
use crate::rounds::sha256::{INITIAL, compress};
use crate::{DIGEST_LEN, HashJob, HmacKey};

/// The most lanes of any [`Hashers`].
const MAX_LANES: usize = 16;

/// Several hash states that absorb a block each at the same time.
pub trait Hashers: Enable {
    const LANES: usize;

    fn new<'a>(state: impl Fn(usize) -> &'a [u32; 8]) -> Self;
    fn compress<'a>(&mut self, block: impl Fn(usize) -> &'a [u8; 64]);
    /// Hands over each lane's state as the two halves of a digest, in memory order.
    fn digests(&self, half: impl FnMut(usize, usize, u128));
}

/// Hash states in the lanes of ordinary vectors.
pub struct Transposed<V>([V; 8]);

impl<V: Enable> Enable for Transposed<V> {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        V::enable(code)
    }
}

impl<V: Lanes32> Hashers for Transposed<V> {
    const LANES: usize = V::LANES;

    #[inline(always)]
    fn new<'a>(state: impl Fn(usize) -> &'a [u32; 8]) -> Self {
        let row = |words: &[u32]| {
            words
                .iter()
                .rfold(0, |row, &word| row << 32 | u128::from(word))
        };
        let [a, b, c, d] = Lanes32::from_rows(|lane| row(&state(lane)[..4]));
        let [e, f, g, h] = Lanes32::from_rows(|lane| row(&state(lane)[4..]));
        Self([a, b, c, d, e, f, g, h])
    }

    #[inline(always)]
    fn compress<'a>(&mut self, block: impl Fn(usize) -> &'a [u8; 64]) {
        let mut window = [V::splat(0); 16];
        for (index, words) in window.as_chunks_mut().0.iter_mut().enumerate() {
            *words = swapped(Lanes32::from_rows(|lane| {
                partial::load(block(lane), 16 * index)
            }));
        }
        compress(&mut self.0, window);
    }

    #[inline(always)]
    fn digests(&self, mut half: impl FnMut(usize, usize, u128)) {
        for (index, words) in self.0.as_chunks().0.iter().enumerate() {
            Lanes32::to_rows(swapped(*words), |lane, row| half(lane, index, row));
        }
    }
}

#[inline(always)]
fn swapped<V: Lanes32>([a, b, c, d]: [V; 4]) -> [V; 4] {
    [
        a.swap_bytes(),
        b.swap_bytes(),
        c.swap_bytes(),
        d.swap_bytes(),
    ]
}

/// One lane's message: its whole blocks where they lie, and a padded copy of the rest.
#[derive(Clone, Copy)]
struct Message<'a> {
    whole: &'a [[u8; 64]],
    tail: [[u8; 64]; 2],
    blocks: usize,
}

impl<'a> Message<'a> {
    const EMPTY: Self = Self {
        whole: &[],
        tail: [[0; 64]; 2],
        blocks: 0,
    };

    /// Sets an `EMPTY` message to `data`, which follows `before` bytes that are hashed already.
    #[inline(always)]
    fn set(&mut self, data: &'a [u8], before: usize) {
        let rest;
        (self.whole, rest) = data.as_chunks();
        // Whole rows are written, because reading a row that was written in pieces stalls.
        let rows = self.tail.as_flattened_mut().as_chunks_mut().0;
        let (full, part) = rest.as_chunks();
        for (row, full) in rows.iter_mut().zip(full) {
            *row = *full;
        }
        rows[full.len()] = (partial::load(part, 0) | 0x80 << (8 * part.len())).to_le_bytes();
        let extra = usize::from(rest.len() >= 56);
        let last = &mut rows[4 * extra + 3];
        let bits = 8 * (before + data.len()) as u64;
        *last = (u128::from_le_bytes(*last) | u128::from(bits.swap_bytes()) << 64).to_le_bytes();
        self.blocks = self.whole.len() + 1 + extra;
    }

    /// Block number `index`; past the end, any block.
    #[inline(always)]
    fn block(&self, index: usize) -> &[u8; 64] {
        self.whole
            .get(index)
            .unwrap_or(&self.tail[index.wrapping_sub(self.whole.len()) % 2])
    }
}

/// What a job's hash is of.
struct Input<'a> {
    start: &'a [u32; 8],
    /// The bytes that `start` has absorbed.
    before: usize,
    data: &'a [u8],
}

pub fn hash<I: Isa>(jobs: &mut [HashJob<'_>]) {
    run::<I, _>(
        jobs,
        |job| Input {
            start: &INITIAL,
            before: 0,
            data: job.data,
        },
        |job| &mut job.digest,
    );
}

pub fn hmac<I: Isa>(jobs: &mut [(&HmacKey, HashJob<'_>)]) {
    for outer in [false, true] {
        run::<I, _>(
            jobs,
            |(key, job)| Input {
                start: &key.expose()[usize::from(outer)],
                before: 64,
                data: if outer { &job.digest } else { job.data },
            },
            |(_, job)| &mut job.digest,
        );
    }
}

fn run<I: Isa, J>(
    jobs: &mut [J],
    input: impl Fn(&J) -> Input<'_>,
    digest: impl Fn(&mut J) -> &mut [u8; DIGEST_LEN],
) {
    for jobs in jobs.chunks_mut(CHUNK) {
        let order = Order::by_length(jobs.iter().map(|job| input(job).data.len()));
        for group in order.groups(I::ManyHashers::LANES) {
            if 2 * group.len() > I::ManyHashers::LANES {
                run_group::<I::ManyHashers, J>(group, jobs, &input, &digest);
            } else {
                for group in group.split(I::FewHashers::LANES) {
                    run_group::<I::FewHashers, J>(group, jobs, &input, &digest);
                }
            }
        }
    }
}

fn run_group<H: Hashers, J>(
    group: Group<'_>,
    jobs: &mut [J],
    input: impl Fn(&J) -> Input<'_>,
    digest: impl Fn(&mut J) -> &mut [u8; DIGEST_LEN],
) {
    H::enable(
        #[inline(always)]
        move || {
            let mut messages = [Message::EMPTY; MAX_LANES];
            let mut longest = 0;
            for (lane, message) in messages[..H::LANES].iter_mut().enumerate() {
                let input = input(&jobs[group.job(lane)]);
                message.set(input.data, input.before);
                longest = longest.max(message.blocks);
            }
            let mut hashers = H::new(|lane| input(&jobs[group.job(lane)]).start);
            let mut digests = [[[0; 16]; 2]; MAX_LANES];
            for index in 0..longest {
                hashers.compress(|lane| messages[lane].block(index));
                let ends = |message: &Message<'_>| message.blocks == index + 1;
                if messages[..H::LANES].iter().any(ends) {
                    hashers.digests(|lane, half, row| {
                        if ends(&messages[lane]) {
                            digests[lane][half] = row.to_le_bytes();
                        }
                    });
                }
            }
            for (lane, halves) in digests[..H::LANES].iter().enumerate() {
                digest(&mut jobs[group.job(lane)]).copy_from_slice(halves.as_flattened());
            }
        },
    );
}
