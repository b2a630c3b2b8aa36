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

    fn new() -> Self;
    fn start<'a>(&mut self, state: impl Fn(usize) -> &'a [u32; 8]);
    fn compress<'a>(&mut self, block: impl Fn(usize) -> &'a [u8; 64]);
    /// Absorbs the same block in every lane. It is public, and often the same as the last time.
    #[inline(always)]
    fn compress_padding(&mut self, block: &[u8; 64]) {
        self.compress(|_| block);
    }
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
    fn new() -> Self {
        Self([V::splat(0); 8])
    }

    #[inline(always)]
    fn start<'a>(&mut self, state: impl Fn(usize) -> &'a [u32; 8]) {
        let row = |words: &[u32]| {
            words
                .iter()
                .rfold(0, |row, &word| row << 32 | u128::from(word))
        };
        let [a, b, c, d] = Lanes32::from_rows(|lane| row(&state(lane)[..4]));
        let [e, f, g, h] = Lanes32::from_rows(|lane| row(&state(lane)[4..]));
        self.0 = [a, b, c, d, e, f, g, h];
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
    tail: &'a [[u8; 64]; 2],
    len: usize,
    blocks: usize,
}

impl<'a> Message<'a> {
    const EMPTY: Self = Self {
        whole: &[],
        tail: &[[0; 64]; 2],
        len: 0,
        blocks: 0,
    };

    #[inline(always)]
    fn new(input: &Input<'a>, tail: &'a mut [[u8; 64]; 2]) -> Self {
        let (whole, rest) = input.data.as_chunks();
        let (full, part) = rest.as_chunks();
        *tail = [[0; 64]; 2];
        let rows = tail.as_flattened_mut().as_chunks_mut().0;
        for (row, full) in rows.iter_mut().zip(full) {
            *row = *full;
        }
        rows[full.len()] = (partial::load(part, 0) | 0x80 << (8 * part.len())).to_le_bytes();
        let extra = usize::from(rest.len() >= 56);
        let len = input.before + input.data.len();
        tail[extra][56..].copy_from_slice(&(8 * len as u64).to_be_bytes());
        Self {
            whole,
            tail,
            len,
            blocks: whole.len() + 1 + extra,
        }
    }

    /// Block number `index`; past the end, any block.
    #[inline(always)]
    fn block(&self, index: usize) -> &[u8; 64] {
        self.whole
            .get(index)
            .unwrap_or(&self.tail[index.wrapping_sub(self.whole.len()) % 2])
    }

    /// Whether the last block holds no data, and so depends on the length alone.
    #[inline(always)]
    fn ends_in_padding(&self) -> bool {
        !(1..56).contains(&(self.len % 64))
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
        let (many, few) = order.split(I::ManyHashers::LANES);
        run_groups::<I::ManyHashers, J>(many, jobs, &input, &digest);
        run_groups::<I::FewHashers, J>(few, jobs, &input, &digest);
    }
}

fn run_groups<H: Hashers, J>(
    all: Group<'_>,
    jobs: &mut [J],
    input: impl Fn(&J) -> Input<'_>,
    digest: impl Fn(&mut J) -> &mut [u8; DIGEST_LEN],
) {
    if all.len() == 0 {
        return;
    }
    H::enable(
        #[inline(always)]
        move || {
            let mut hashers = H::new();
            let mut tails = [[[0; 64]; 2]; MAX_LANES];
            let mut digests = [[[0; 16]; 2]; MAX_LANES];
            for group in all.split(H::LANES) {
                let mut messages = [Message::EMPTY; MAX_LANES];
                let mut starts = [&INITIAL; MAX_LANES];
                for (lane, tail) in tails[..H::LANES].iter_mut().enumerate() {
                    let input = input(&jobs[group.job(lane)]);
                    (starts[lane], messages[lane]) = (input.start, Message::new(&input, tail));
                }
                hashers.start(|lane| starts[lane]);
                absorb(&mut hashers, &messages[..H::LANES], &mut digests);
                for (lane, halves) in digests[..H::LANES].iter().enumerate() {
                    digest(&mut jobs[group.job(lane)]).copy_from_slice(halves.as_flattened());
                }
            }
        },
    );
}

#[inline(always)]
fn absorb<H: Hashers>(
    hashers: &mut H,
    messages: &[Message<'_>],
    digests: &mut [[[u8; 16]; 2]; MAX_LANES],
) {
    let (mut shortest, mut longest, mut same_padding) =
        (usize::MAX, 0, messages[0].ends_in_padding());
    for message in messages {
        (shortest, longest) = (shortest.min(message.blocks), longest.max(message.blocks));
        same_padding &= message.len == messages[0].len;
    }
    for index in 0..longest {
        if same_padding && index + 1 == longest {
            hashers.compress_padding(messages[0].block(index));
        } else {
            hashers.compress(
                #[inline(always)]
                |lane| messages[lane].block(index),
            );
        }
        if index + 1 >= shortest {
            hashers.digests(
                #[inline(always)]
                |lane, half, row| {
                    if messages[lane].blocks == index + 1 {
                        digests[lane][half] = row.to_le_bytes();
                    }
                },
            );
        }
    }
}
