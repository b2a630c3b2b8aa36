//! ChaCha and Forro: each lane takes one 64-byte block of any packet.

use super::CHUNK;
use super::lanes::{Lanes32, MAX_LANES_32};
use super::pair::Pair;
use super::subkeys::Subkeys;
use crate::isa::Isa;
use crate::rounds::Core;
use crate::{Stream, StreamJob};

pub fn xor<I: Isa>(cipher: Stream, jobs: &mut [StreamJob<'_>]) {
    let kernels = Kernels::new::<I>(cipher);
    for jobs in jobs.chunks_mut(CHUNK) {
        let mut subkeys = Subkeys::default();
        subkeys.derive(kernels, jobs.iter().map(|job| (job.key, job.prefix)));
        let mut queue = Queue::new(kernels);
        for (index, job) in jobs.iter_mut().enumerate() {
            queue.push(subkeys.get(index, job.key), job.position, job.data);
        }
        queue.flush();
    }
}

/// The entry points of one cipher in one instruction set.
#[derive(Clone, Copy)]
pub struct Kernels {
    pub cipher: Stream,
    lanes: usize,
    mixed: fn(&mut Queue<'_>),
    consecutive: fn(u32, &[u8; 32], u128, &mut [u8]),
    permute: fn(u32, &mut [[u8; 64]], bool),
}

impl Kernels {
    pub fn new<I: Isa>(cipher: Stream) -> Self {
        match cipher.core() {
            Core::ChaCha => Self::of::<I::Words32, ChaCha>(cipher),
            Core::Forro => Self::of::<Pair<I::Words32>, Forro>(cipher),
        }
    }

    fn of<V: Lanes32, C: Fixed>(cipher: Stream) -> Self {
        Self {
            cipher,
            lanes: V::LANES,
            mixed: mixed::<V, C>,
            consecutive: consecutive::<V, C>,
            permute: permute::<V, C>,
        }
    }

    /// Runs the rounds on whole states, and adds the initial state to the result if `add`.
    pub fn permute(self, states: &mut [[u8; 64]], add: bool) {
        (self.permute)(self.cipher.rounds(), states, add);
    }
}

/// A core that is known at compile time, so that the state stays in registers.
trait Fixed {
    const CORE: Core;
}

struct ChaCha;
struct Forro;

impl Fixed for ChaCha {
    const CORE: Core = Core::ChaCha;
}

impl Fixed for Forro {
    const CORE: Core = Core::Forro;
}

/// Collects blocks until they fill a vector.
pub struct Queue<'a> {
    kernels: Kernels,
    len: usize,
    keys: [&'a [u8; 32]; MAX_LANES_32],
    positions: [u128; MAX_LANES_32],
    blocks: [&'a mut [u8]; MAX_LANES_32],
}

impl<'a> Queue<'a> {
    #[inline]
    pub fn new(kernels: Kernels) -> Self {
        Self {
            kernels,
            len: 0,
            keys: [&[0; 32]; MAX_LANES_32],
            positions: [0; MAX_LANES_32],
            blocks: Default::default(),
        }
    }

    /// XORs `data` with the key stream from `position` on, now or by the next `flush`.
    #[inline(always)]
    pub fn push(&mut self, key: &'a [u8; 32], mut position: u128, mut data: &'a mut [u8]) {
        // Blocks that fill whole vectors by themselves need no transposed key, unless the
        // counter's low word carries among them.
        let whole = data.len() & !(64 * self.kernels.lanes - 1);
        if whole > 0 && u64::from(position as u32) + whole as u64 / 64 <= 1 << 32 {
            let head;
            (head, data) = data.split_at_mut(whole);
            (self.kernels.consecutive)(self.kernels.cipher.rounds(), key, position, head);
            position = position.wrapping_add(whole as u128 / 64);
        }
        for block in data.chunks_mut(64) {
            self.push_block(key, position, block);
            position = position.wrapping_add(1);
        }
    }

    /// Like `push`, for at most 64 bytes.
    #[inline(always)]
    pub fn push_block(&mut self, key: &'a [u8; 32], position: u128, block: &'a mut [u8]) {
        let lane = self.len % MAX_LANES_32;
        (self.keys[lane], self.positions[lane], self.blocks[lane]) = (key, position, block);
        self.len += 1;
        if self.len == self.kernels.lanes {
            self.flush();
        }
    }

    #[inline]
    pub fn flush(&mut self) {
        if self.len > 0 {
            (self.kernels.mixed)(self);
            self.len = 0;
        }
    }
}

/// The 16 bytes that are number `index` of `bytes`.
#[inline(always)]
fn row(bytes: &[u8], index: usize) -> u128 {
    u128::from_le_bytes(bytes.as_chunks().0[index])
}

#[inline(always)]
fn initial<V: Lanes32>(core: Core, key: [[V; 4]; 2], position: [V; 4]) -> [V; 16] {
    let layout = core.layout();
    let mut state = [V::splat(0); 16];
    for index in 0..4 {
        state[layout.constant[index]] = V::splat(layout.constant_words[index]);
        state[layout.key[index]] = key[0][index];
        state[layout.key[index + 4]] = key[1][index];
        state[layout.position[index]] = position[index];
    }
    state
}

#[inline(always)]
fn run_rounds<V: Lanes32>(core: Core, rounds: u32, mut state: [V; 16]) -> [V; 16] {
    if core == Core::ChaCha
        && let Some(result) = V::tuned_chacha(rounds, &state)
    {
        return result;
    }
    for _ in 0..rounds / 2 {
        core.round(&mut state, 0);
        core.round(&mut state, 1);
    }
    state
}

#[inline(always)]
fn add<V: Lanes32>(mut state: [V; 16], other: &[V; 16]) -> [V; 16] {
    for index in 0..16 {
        state[index] = state[index].add(other[index]);
    }
    state
}

#[inline(always)]
fn splat_row<V: Lanes32>(row: u128) -> [V; 4] {
    let word = |index: u32| (row >> (32 * index)) as u32;
    [
        V::splat(word(0)),
        V::splat(word(1)),
        V::splat(word(2)),
        V::splat(word(3)),
    ]
}

/// One vector of blocks, each with its own key and position.
fn mixed<V: Lanes32, C: Fixed>(queue: &mut Queue<'_>) {
    V::enable(
        #[inline(always)]
        move || {
            let key = [
                V::from_rows(|lane| row(queue.keys[lane], 0)),
                V::from_rows(|lane| row(queue.keys[lane], 1)),
            ];
            let state = initial(C::CORE, key, V::from_rows(|lane| queue.positions[lane]));
            let stream = add(
                run_rounds(C::CORE, queue.kernels.cipher.rounds(), state),
                &state,
            );
            let mut blocks = queue.blocks.iter_mut().map(core::mem::take);
            V::xor_blocks(&stream, &mut blocks);
        },
    );
}

/// Whole vectors of one packet's blocks, whose counters differ in the low word only.
fn consecutive<V: Lanes32, C: Fixed>(rounds: u32, key: &[u8; 32], position: u128, data: &mut [u8]) {
    V::enable(
        #[inline(always)]
        move || {
            let lane_numbers: [u32; MAX_LANES_32] = core::array::from_fn(|lane| lane as u32);
            let key = [splat_row(row(key, 0)), splat_row(row(key, 1))];
            let mut position = splat_row::<V>(position);
            position[0] = position[0].add(V::load(&lane_numbers));
            for blocks in data.chunks_exact_mut(64 * V::LANES) {
                let state = initial(C::CORE, key, position);
                let stream = add(run_rounds(C::CORE, rounds, state), &state);
                V::xor_blocks(&stream, &mut blocks.chunks_exact_mut(64));
                position[0] = position[0].add(V::splat(V::LANES as u32));
            }
        },
    );
}

fn permute<V: Lanes32, C: Fixed>(rounds: u32, states: &mut [[u8; 64]], feed_forward: bool) {
    V::enable(
        #[inline(always)]
        move || {
            for states in states.chunks_mut(V::LANES) {
                let last = states.len() - 1;
                let mut state = [V::splat(0); 16];
                for (index, words) in state.as_chunks_mut().0.iter_mut().enumerate() {
                    *words = V::from_rows(|lane| row(&states[lane.min(last)], index));
                }
                let mut result = run_rounds(C::CORE, rounds, state);
                if feed_forward {
                    result = add(result, &state);
                }
                states.fill([0; 64]);
                V::xor_blocks(&result, &mut states.iter_mut().map(|state| &mut state[..]));
            }
        },
    );
}
