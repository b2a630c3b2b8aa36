//! Ascon's AEAD and hash modes: each lane takes one packet.

use super::lanes::{Lanes64, MAX_LANES_64};
use super::order::{Group, Order};
use super::{CHUNK, Direction, partial};
use crate::isa::Isa;
use crate::rounds::ascon::{Mode, ROUNDS, permute};
use crate::{AeadJob, HashJob};

const ONES_THEN_ZEROS: [u8; 32] = *[[0xff; 16], [0; 16]].as_flattened().first_chunk().unwrap();

/// A sponge in each lane. Bytes enter and leave as little-endian rows, in either mode.
struct Sponges<V, const RATE: usize> {
    mode: Mode,
    state: [V; 5],
}

impl<V: Lanes64, const RATE: usize> Sponges<V, RATE> {
    /// Turns little-endian words into the mode's, or back.
    #[inline(always)]
    fn ordered(&self, [a, b]: [V; 2]) -> [V; 2] {
        if self.mode.big_endian {
            [a.swap_bytes(), b.swap_bytes()]
        } else {
            [a, b]
        }
    }

    #[inline(always)]
    fn words(&self, row: impl Fn(usize) -> u128) -> [V; 2] {
        self.ordered(V::from_rows(row))
    }

    /// XORs two words in from word `at` on.
    #[inline(always)]
    fn xor(&mut self, at: usize, [a, b]: [V; 2]) {
        self.state[at] = self.state[at].xor(a);
        self.state[at + 1] = self.state[at + 1].xor(b);
    }

    /// The block of `input` at `offset`, padded if the input ends in it, and zero after that.
    #[inline(always)]
    fn padded(mode: Mode, input: &[u8], offset: usize) -> u128 {
        match input.get(offset..) {
            Some(rest) if rest.len() >= RATE => partial::load(&rest[..RATE], 0),
            Some(rest) => partial::load(rest, 0) | u128::from(mode.padding()) << (8 * rest.len()),
            None => 0,
        }
    }

    /// Permutes in the lanes where `mask` is set.
    #[inline(always)]
    fn permute_where(&mut self, mask: V) {
        let mut next = self.state;
        permute(&mut next, self.mode.block_rounds);
        for index in 0..5 {
            self.state[index] = mask.select(next[index], self.state[index]);
        }
    }

    /// Absorbs each lane's input with its padding. An empty input is skipped if `skip_empty`.
    #[inline(always)]
    fn absorb(&mut self, inputs: &[&[u8]; MAX_LANES_64], skip_empty: bool) {
        let mode = self.mode;
        let padded_len =
            |input: &[u8]| input.len() + usize::from(!(skip_empty && input.is_empty()));
        let longest = inputs[..V::LANES]
            .iter()
            .map(|input| padded_len(input))
            .max()
            .unwrap_or(0);
        let lengths = V::from_fn(|lane| padded_len(inputs[lane]) as u64);
        let mut offset = 0;
        while offset < longest {
            let live = lengths.exceeds(offset);
            let [a, b] = self.words(
                #[inline(always)]
                |lane| Self::padded(mode, inputs[lane], offset),
            );
            self.xor(0, [a.and(live), b]);
            self.permute_where(live);
            offset += RATE;
        }
    }

    /// Encrypts or decrypts each lane's data in place. There is no permutation after the padding.
    #[inline(always)]
    fn crypt(&mut self, direction: Direction, data: &mut [&mut [u8]; MAX_LANES_64], live: usize) {
        let mode = self.mode;
        let lengths = data[..live].iter().map(|data| data.len());
        let (shortest, longest) = (
            lengths.clone().min().unwrap_or(0),
            lengths.max().unwrap_or(0),
        );
        let lengths = V::from_fn(|lane| data[lane].len() as u64);
        let mut offset = 0;
        if live == V::LANES {
            offset = shortest / RATE * RATE;
            self.crypt_whole_blocks(direction, data, offset);
        }
        while offset <= longest {
            let input = self.words(
                #[inline(always)]
                |lane| Self::padded(mode, data[lane], offset),
            );
            let before = [self.state[0], self.state[1]];
            self.xor(0, input);
            V::to_rows(
                self.ordered([self.state[0], self.state[1]]),
                #[inline(always)]
                |lane, row| match data[lane].get_mut(offset..) {
                    Some(rest) if rest.len() >= RATE => partial::store(&mut rest[..RATE], row),
                    Some(rest) => partial::store(rest, row),
                    None => {}
                },
            );
            if direction == Direction::Open {
                // The ciphertext replaces the bytes of the state that it covers.
                let covered = |lane: usize| data[lane].len().saturating_sub(offset).min(RATE);
                let [a, b] = self.words(|lane| partial::load(&ONES_THEN_ZEROS, 16 - covered(lane)));
                self.xor(0, [before[0].and(a), before[1].and(b)]);
            }
            offset += RATE;
            if offset <= longest {
                self.permute_where(lengths.exceeds(offset - 1));
            }
        }
    }

    /// The part of `crypt` in which every lane has whole blocks: the first `len` bytes.
    #[inline(always)]
    fn crypt_whole_blocks(
        &mut self,
        direction: Direction,
        data: &mut [&mut [u8]; MAX_LANES_64],
        len: usize,
    ) {
        let mut blocks: [&mut [[u8; RATE]]; MAX_LANES_64] = Default::default();
        for (blocks, data) in blocks.iter_mut().zip(&mut data[..V::LANES]) {
            *blocks = &mut data.as_chunks_mut().0[..len / RATE];
        }
        for index in 0..len / RATE {
            let input = self.words(
                #[inline(always)]
                |lane| partial::load(&blocks[lane][index], 0),
            );
            self.xor(0, input);
            V::to_rows(
                self.ordered([self.state[0], self.state[1]]),
                #[inline(always)]
                |lane, row| partial::store(&mut blocks[lane][index], row),
            );
            if direction == Direction::Open {
                self.state[..RATE / 8].copy_from_slice(&input[..RATE / 8]);
            }
            permute(&mut self.state, self.mode.block_rounds);
        }
    }
}

pub fn aead<I: Isa>(version_1_2: bool, direction: Direction, jobs: &mut [AeadJob<'_>]) {
    for jobs in jobs.chunks_mut(CHUNK) {
        let order = Order::by_length(jobs.iter().map(|job| job.data.len()));
        let (many, few) = order.split(I::ManySponges::LANES);
        aead_groups::<I::ManySponges>(version_1_2, direction, many, jobs);
        aead_groups::<I::FewSponges>(version_1_2, direction, few, jobs);
    }
}

fn aead_groups<V: Lanes64>(
    version_1_2: bool,
    direction: Direction,
    all: Group<'_>,
    jobs: &mut [AeadJob<'_>],
) {
    const NIST: Mode = Mode::AEAD128;
    const V12: Mode = Mode::AEAD_V12;
    for group in all.split(V::LANES) {
        // A copy of the code for each mode makes the rate and the byte order constants.
        match version_1_2 {
            true => V::enable(
                #[inline(always)]
                || aead_group::<V, { V12.rate }>(V12, direction, group, jobs),
            ),
            false => V::enable(
                #[inline(always)]
                || aead_group::<V, { NIST.rate }>(NIST, direction, group, jobs),
            ),
        }
    }
}

#[inline(always)]
fn aead_group<V: Lanes64, const RATE: usize>(
    mode: Mode,
    direction: Direction,
    group: Group<'_>,
    jobs: &mut [AeadJob<'_>],
) {
    let mut sponges = Sponges::<V, RATE> {
        mode,
        state: [V::splat(0); 5],
    };
    let key = sponges.words(|lane| partial::load(jobs[group.job(lane)].key.expose(), 0));
    let nonce = sponges.words(|lane| partial::load(&jobs[group.job(lane)].nonce.0, 0));
    sponges.state = [V::splat(mode.iv), key[0], key[1], nonce[0], nonce[1]];
    permute(&mut sponges.state, ROUNDS);
    sponges.xor(3, key);

    let live = group.len().min(V::LANES);
    let (mut ad, mut data): ([&[u8]; MAX_LANES_64], [&mut [u8]; MAX_LANES_64]) = Default::default();
    for lane in 0..live {
        let job = &mut jobs[group.job(lane)];
        (ad[lane], data[lane]) = (job.ad, core::mem::take(&mut job.data));
    }
    sponges.absorb(&ad, true);
    sponges.state[4] = sponges.state[4].xor(V::splat(mode.domain_separator()));
    sponges.crypt(direction, &mut data, live);

    sponges.xor(RATE / 8, key);
    permute(&mut sponges.state, ROUNDS);
    sponges.xor(3, key);
    let mut tags = [0; MAX_LANES_64];
    V::to_rows(
        sponges.ordered([sponges.state[3], sponges.state[4]]),
        |lane, tag| tags[lane] = tag,
    );
    for lane in 0..live {
        let job = &mut jobs[group.job(lane)];
        job.data = core::mem::take(&mut data[lane]);
        match direction {
            Direction::Seal => job.tag = tags[lane].to_le_bytes(),
            Direction::Open => job.check(tags[lane]),
        }
        if direction == Direction::Open && !job.authentic {
            job.data.fill(0);
        }
    }
}

pub fn hash<I: Isa>(mode: Mode, jobs: &mut [HashJob<'_>]) {
    let mut initial = [mode.iv, 0, 0, 0, 0];
    permute(&mut initial, ROUNDS);
    for jobs in jobs.chunks_mut(CHUNK) {
        let order = Order::by_length(jobs.iter().map(|job| job.data.len()));
        let (many, few) = order.split(I::ManySponges::LANES);
        hash_groups::<I::ManySponges>(mode, initial, many, jobs);
        hash_groups::<I::FewSponges>(mode, initial, few, jobs);
    }
}

fn hash_groups<V: Lanes64>(
    mode: Mode,
    initial: [u64; 5],
    all: Group<'_>,
    jobs: &mut [HashJob<'_>],
) {
    for group in all.split(V::LANES) {
        V::enable(
            #[inline(always)]
            || hash_group::<V>(mode, initial, group, jobs),
        );
    }
}

#[inline(always)]
fn hash_group<V: Lanes64>(
    mode: Mode,
    initial: [u64; 5],
    group: Group<'_>,
    jobs: &mut [HashJob<'_>],
) {
    let mut sponges = Sponges::<V, { Mode::HASH256.rate }> {
        mode,
        state: [V::splat(0); 5],
    };
    for (word, initial) in sponges.state.iter_mut().zip(initial) {
        *word = V::splat(initial);
    }
    sponges.absorb(
        &core::array::from_fn(|lane| jobs[group.job(lane)].data),
        false,
    );
    for index in 0..4 {
        if index > 0 {
            permute(&mut sponges.state, ROUNDS);
        }
        let words = sponges.ordered([sponges.state[0]; 2])[0].store();
        for (lane, word) in words[..group.len()].iter().enumerate() {
            jobs[group.job(lane)].digest.as_chunks_mut().0[index] = word.to_le_bytes();
        }
    }
}
