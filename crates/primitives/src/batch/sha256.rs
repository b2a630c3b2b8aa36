//! SHA-256 and HMAC: each lane takes one packet, and when that ends the next.

use super::lanes::{Enable, Lanes32};
use super::order::{Group, Order};
use super::{CHUNK, partial};
use crate::isa::Isa;
use crate::rounds::sha256::{INITIAL, ROUND_CONSTANTS, compress, extend, round, sixteen_steps};
use crate::{DIGEST_LEN, HashJob, HmacKey};

/// The most lanes of any [`Hashers`].
const MAX_LANES: usize = 16;

/// Several hash states that absorb a block each at the same time.
pub trait Hashers: Enable {
    const LANES: usize;

    fn new() -> Self;
    /// Sets the state of each lane whose bit is set in `lanes`.
    fn start<'a>(&mut self, lanes: u32, state: impl Fn(usize) -> &'a [u32; 8]);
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
pub struct Transposed<V> {
    state: [V; 8],
    /// The last block of padding, and what it adds in each round.
    padding: Option<([u8; 64], [u32; 64])>,
}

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
        Self {
            state: [V::splat(0); 8],
            padding: None,
        }
    }

    #[inline(always)]
    fn start<'a>(&mut self, lanes: u32, state: impl Fn(usize) -> &'a [u32; 8]) {
        let row = |words: &[u32]| {
            words
                .iter()
                .rfold(0, |row, &word| row << 32 | u128::from(word))
        };
        let [a, b, c, d] = Lanes32::from_rows(|lane| row(&state(lane)[..4]));
        let [e, f, g, h] = Lanes32::from_rows(|lane| row(&state(lane)[4..]));
        let masks: [u32; MAX_LANES] =
            core::array::from_fn(|lane| (lanes >> lane & 1).wrapping_neg());
        let mask = V::load(&masks);
        for (old, new) in self.state.iter_mut().zip([a, b, c, d, e, f, g, h]) {
            *old = old.xor(mask.and(old.xor(new)));
        }
    }

    #[inline(always)]
    fn compress<'a>(&mut self, block: impl Fn(usize) -> &'a [u8; 64]) {
        let mut blocks = [&[0; 64]; MAX_LANES];
        for lane in 0..V::LANES {
            blocks[lane] = block(lane);
        }
        let mut window = [V::splat(0); 16];
        for (index, words) in window.as_chunks_mut().0.iter_mut().enumerate() {
            *words = swapped(Lanes32::from_rows(
                #[inline(always)]
                |lane| partial::load(blocks[lane], 16 * index),
            ));
        }
        compress(&mut self.state, window);
    }

    #[inline(always)]
    fn compress_padding(&mut self, block: &[u8; 64]) {
        self.padding.take_if(|(last, _)| last != block);
        let (_, inputs) = self
            .padding
            .get_or_insert_with(|| (*block, round_inputs(block)));
        let mut working = self.state;
        for inputs in inputs.as_chunks::<16>().0 {
            sixteen_steps!(step => { round(&mut working, V::splat(inputs[step])) });
        }
        for index in 0..8 {
            self.state[index] = self.state[index].add(working[index]);
        }
    }

    #[inline(always)]
    fn digests(&self, mut half: impl FnMut(usize, usize, u128)) {
        for (index, words) in self.state.as_chunks().0.iter().enumerate() {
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

/// A block's schedule, with the round constants added.
#[inline(never)]
fn round_inputs(block: &[u8; 64]) -> [u32; 64] {
    let mut window = core::array::from_fn(|at| u32::from_be_bytes(block.as_chunks().0[at]));
    let mut inputs = ROUND_CONSTANTS;
    for (turn, inputs) in inputs.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        sixteen_steps!(step => {
            if turn > 0 {
                extend(&mut window, 16 + step);
            }
            inputs[step] = inputs[step].wrapping_add(window[step]);
        });
    }
    inputs
}

/// A padded copy of the bytes after a message's whole blocks.
type Tail = [[u8; 64]; 2];

/// One lane's message. The steps count the blocks that the vector has absorbed.
#[derive(Clone, Copy)]
struct Message<'a> {
    job: usize,
    whole: &'a [[u8; 64]],
    len: usize,
    first_step: usize,
    end_step: usize,
}

impl<'a> Message<'a> {
    /// What a lane without a job works on.
    const IDLE: Self = Self {
        job: CHUNK,
        whole: &[],
        len: 0,
        first_step: 0,
        end_step: usize::MAX,
    };

    #[inline(always)]
    fn new(job: usize, input: &Input<'a>, first_step: usize, tail: &mut Tail) -> Self {
        let (whole, rest) = input.data.as_chunks();
        *tail = [[0; 64]; 2];
        end(rest, &mut tail[0]);
        let extra = usize::from(rest.len() >= LENGTH_AT);
        let len = input.before + input.data.len();
        write_length(len, &mut tail[extra]);
        Self {
            job,
            whole,
            len,
            first_step,
            end_step: first_step + whole.len() + 1 + extra,
        }
    }

    /// The block to absorb at `step`; past the end, any block.
    #[inline(always)]
    fn block<'b>(&'b self, step: usize, tail: &'b Tail) -> &'b [u8; 64] {
        let index = step - self.first_step;
        self.whole
            .get(index)
            .unwrap_or(&tail[index.wrapping_sub(self.whole.len()) % 2])
    }

    /// Whether the last block holds no data, and so depends on the length alone.
    #[inline(always)]
    fn ends_in_padding(&self) -> bool {
        !(1..LENGTH_AT).contains(&(self.len % 64))
    }
}

/// Where a message's last block has its length. Only a shorter rest fits before that.
const LENGTH_AT: usize = 56;

/// Copies the bytes after a message's whole blocks to a zeroed block, and marks their end.
#[inline(always)]
fn end(rest: &[u8], block: &mut [u8; 64]) {
    let ((full, part), rows) = (rest.as_chunks(), block.as_chunks_mut().0);
    for index in 0..3 {
        if let Some(row) = full.get(index) {
            rows[index] = *row;
        }
    }
    let marker = partial::load(&END_MARKER, 15 - part.len());
    rows[full.len()] = (partial::load(part, 0) | marker).to_le_bytes();
}

#[inline(always)]
fn write_length(len: usize, block: &mut [u8; 64]) {
    block[LENGTH_AT..].copy_from_slice(&(8 * len as u64).to_be_bytes());
}

/// The byte that follows a message, with fifteen zeros on each side.
const END_MARKER: [u8; 31] = {
    let mut bytes = [0; 31];
    bytes[15] = 0x80;
    bytes
};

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
    for mut jobs in jobs.chunks_mut(CHUNK) {
        if jobs.iter().all(|job| input(job).data.len() < LENGTH_AT) {
            let full;
            (full, jobs) = jobs.split_at_mut(jobs.len() - jobs.len() % I::ManyHashers::LANES);
            run_short::<I::ManyHashers, J>(full, &input, &digest);
        }
        let order = Order::by_length(jobs.iter().map(|job| input(job).data.len()));
        let (many, few) = order.split(I::ManyHashers::LANES);
        run_groups::<I::ManyHashers, J>(many, jobs, &input, &digest);
        run_groups::<I::FewHashers, J>(few, jobs, &input, &digest);
    }
}

/// Hashes whole vectors of messages that are one block each, as short payloads and an HMAC's outer
/// hash are. Keeping track of lanes would take half as long again.
fn run_short<H: Hashers, J>(
    jobs: &mut [J],
    input: impl Fn(&J) -> Input<'_>,
    digest: impl Fn(&mut J) -> &mut [u8; DIGEST_LEN],
) {
    if jobs.is_empty() {
        return;
    }
    H::enable(
        #[inline(always)]
        move || {
            let mut blocks = [[0; 64]; CHUNK];
            for (job, block) in jobs.iter().zip(&mut blocks) {
                let Input { before, data, .. } = input(job);
                end(data, block);
                write_length(before + data.len(), block);
            }
            let mut hashers = H::new();
            for (jobs, blocks) in jobs
                .chunks_exact_mut(H::LANES)
                .zip(blocks.chunks_exact(H::LANES))
            {
                hashers.start(
                    u32::MAX,
                    #[inline(always)]
                    |lane| input(&jobs[lane]).start,
                );
                hashers.compress(
                    #[inline(always)]
                    |lane| &blocks[lane],
                );
                hashers.digests(
                    #[inline(always)]
                    |lane, half, row| {
                        digest(&mut jobs[lane]).as_chunks_mut().0[half] = row.to_le_bytes()
                    },
                );
            }
        },
    );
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
            // The last place takes what idle lanes make.
            let mut digests = [[[0; 16]; 2]; CHUNK + 1];
            absorb::<H>(
                all,
                #[inline(always)]
                |job| input(&jobs[job]),
                &mut digests,
            );
            for place in 0..all.len() {
                let job = all.job(place);
                digest(&mut jobs[job]).copy_from_slice(digests[job].as_flattened());
            }
        },
    );
}

/// Hashes the jobs, longest first. Each turn runs until some lane's message ends.
#[inline(always)]
fn absorb<'a, H: Hashers>(
    all: Group<'_>,
    input: impl Fn(usize) -> Input<'a>,
    digests: &mut [[[u8; 16]; 2]; CHUNK + 1],
) {
    let mut hashers = H::new();
    let mut messages = [Message::IDLE; MAX_LANES];
    let mut starts = [&INITIAL; MAX_LANES];
    let mut tails = [[[0; 64]; 2]; MAX_LANES];
    let (mut taken, mut step, mut free) = (0, 0, (1_u32 << H::LANES) - 1);
    loop {
        let mut unfilled = free;
        while unfilled != 0 {
            let lane = unfilled.trailing_zeros() as usize % MAX_LANES;
            unfilled &= unfilled - 1;
            if taken < all.len() {
                let job = all.job(taken);
                let input = input(job);
                messages[lane] = Message::new(job, &input, step, &mut tails[lane]);
                starts[lane] = input.start;
                taken += 1;
            } else {
                messages[lane] = Message::IDLE;
            }
        }
        let mut end = usize::MAX;
        for message in &messages[..H::LANES] {
            end = end.min(message.end_step);
        }
        if end == usize::MAX {
            return;
        }
        hashers.start(
            free,
            #[inline(always)]
            |lane| starts[lane],
        );

        let (first, mut is_alike) = (&messages[0], true);
        free = 0;
        for (lane, message) in messages[..H::LANES].iter().enumerate() {
            free |= u32::from(message.end_step == end) << lane;
            is_alike &= (message.end_step == end) & (message.len == first.len);
        }
        let shares_padding = is_alike && first.ends_in_padding();
        for step in step..end - usize::from(shares_padding) {
            hashers.compress(
                #[inline(always)]
                |lane| messages[lane].block(step, &tails[lane]),
            );
        }
        if shares_padding {
            hashers.compress_padding(first.block(end - 1, &tails[0]));
        }
        step = end;
        // What an unfinished lane stores here, it replaces when it ends.
        hashers.digests(
            #[inline(always)]
            |lane, half, row| {
                digests[messages[lane].job.min(CHUNK)][half] = row.to_le_bytes();
            },
        );
    }
}
