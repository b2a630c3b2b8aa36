//! AEGIS-128L with 128-bit tags, as the CFRG specifies it: each lane takes one packet.
//!
//! A short packet spends most of its time in the 17 updates that start and finish it, and all the
//! lanes do those together. Where their lengths part, each lane does its own surplus alone.

use super::blocks::{AesUnit, Blocks, RATE};
use super::order::Order;
use super::{CHUNK, Direction, partial};
use crate::AeadJob;

/// The Fibonacci numbers modulo 256.
const C0: u128 = 0x6279e990_59372215_0d080503_02010100;
const C1: u128 = 0xdd28b573_42311120_f12fc26d_55183ddb;

const ONES_THEN_ZEROS: &[u8] = [[0xff; RATE], [0; RATE]].as_flattened();

/// What is done with an input's bytes besides absorbing the plaintext.
type Step = u8;
const ABSORB: Step = 0;
const ENCRYPT: Step = 1;
const DECRYPT: Step = 2;

/// Associated data, or a message to change in place.
trait Input: Default {
    fn bytes(&self) -> &[u8];
    fn writable(&mut self) -> &mut [u8];
    /// Splits off the first `len` bytes.
    fn take_front(&mut self, len: usize) -> Self;
}

impl Input for &[u8] {
    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        self
    }
    #[inline(always)]
    fn writable(&mut self) -> &mut [u8] {
        &mut []
    }
    #[inline(always)]
    fn take_front(&mut self, len: usize) -> Self {
        let front;
        (front, *self) = self.split_at(len);
        front
    }
}

impl Input for &mut [u8] {
    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        self
    }
    #[inline(always)]
    fn writable(&mut self) -> &mut [u8] {
        self
    }
    #[inline(always)]
    fn take_front(&mut self, len: usize) -> Self {
        let front;
        (front, *self) = core::mem::take(self).split_at_mut(len);
        front
    }
}

/// The eight blocks of each lane.
struct State<V, const N: usize>([V; 8]);

impl<V: Blocks<N>, const N: usize> State<V, N> {
    #[inline(always)]
    fn new(key: V, nonce: V) -> Self {
        let (c0, c1) = (V::from_rows(|_| C0), V::from_rows(|_| C1));
        let (both, key_c0) = (key.xor(nonce), key.xor(c0));
        let mut state = Self([both, c1, c0, c1, both, key_c0, key.xor(c1), key_c0]);
        for _ in 0..10 {
            state.update([nonce, key]);
        }
        state
    }

    /// A round only XORs its key in, so the message and the old block may change places. Then no
    /// block waits for both a round and an XOR of its own last value.
    #[inline(always)]
    fn update(&mut self, [m0, m1]: [V; 2]) {
        let [a, b, c, d, e, f, g, h] = self.0;
        self.0 = V::rounds([h, a, b, c, d, e, f, g], [m0, b, c, d, m1, f, g, h]);
        (self.0[0], self.0[4]) = (self.0[0].xor(a), self.0[4].xor(e));
    }

    #[inline(always)]
    fn key_stream(&self) -> [V; 2] {
        let s = &self.0;
        [
            s[2].and(s[3]).xor(s[1]).xor(s[6]),
            s[6].and(s[7]).xor(s[2]).xor(s[5]),
        ]
    }

    /// Takes in the first `count` whole blocks of each input.
    #[inline(always)]
    fn whole_blocks<const STEP: Step, I: Input>(&mut self, inputs: &mut [I; N], count: usize) {
        let mut fronts: [I; N] = core::array::from_fn(|_| I::default());
        for lane in 0..N {
            fronts[lane] = inputs[lane].take_front(count * RATE);
        }
        for index in 0..count {
            let input = V::load(
                #[inline(always)]
                |lane| &fronts[lane].bytes().as_chunks().0[index],
            );
            let stream = self.key_stream();
            if STEP != ABSORB {
                V::store(
                    xor(input, stream),
                    #[inline(always)]
                    |lane, rows| {
                        let block = &mut fronts[lane].writable().as_chunks_mut::<RATE>().0[index];
                        partial::store(&mut block[..16], rows[0]);
                        partial::store(&mut block[16..], rows[1]);
                    },
                );
            }
            // The rounds need not wait for the plaintext: its key stream can follow them.
            self.update(input);
            if STEP == DECRYPT {
                [self.0[0], self.0[4]] = xor([self.0[0], self.0[4]], stream);
            }
        }
    }

    /// Takes in inputs of 1 to [`RATE`] bytes.
    #[inline(always)]
    fn last_block<const STEP: Step, I: Input>(&mut self, inputs: &mut [I; N]) {
        let mut bytes: [&[u8]; N] = [&[]; N];
        for lane in 0..N {
            bytes[lane] = inputs[lane].bytes();
        }
        let (mut plain, stream) = (V::load_part(bytes), self.key_stream());
        let output = xor(plain, stream);
        if STEP == DECRYPT {
            let [first, second] = V::load(
                #[inline(always)]
                |lane| {
                    &ONES_THEN_ZEROS[RATE - bytes[lane].len().min(RATE)..]
                        .as_chunks()
                        .0[0]
                },
            );
            plain = [output[0].and(first), output[1].and(second)];
        }
        if STEP != ABSORB {
            let mut bytes: [&mut [u8]; N] = core::array::from_fn(|_| Default::default());
            for (bytes, input) in bytes.iter_mut().zip(inputs) {
                *bytes = input.writable();
            }
            V::store_part(output, &mut bytes);
        }
        self.update(plain);
    }

    /// Takes in as much of the inputs as all the lanes can together. Says if that was everything.
    #[inline(always)]
    fn in_lockstep<const STEP: Step, I: Input>(&mut self, inputs: &mut [I; N]) -> bool {
        let (mut shortest, mut longest) = (usize::MAX, 0);
        for input in &*inputs {
            let len = input.bytes().len();
            (shortest, longest) = (shortest.min(len), longest.max(len));
        }
        let whole = shortest / RATE * RATE;
        if whole > 0 {
            self.whole_blocks::<STEP, I>(inputs, whole / RATE);
        }
        let is_last = shortest > whole && longest - whole <= RATE;
        if is_last {
            self.last_block::<STEP, I>(inputs);
        }
        is_last || longest == whole
    }

    /// Takes in each lane's whole input, the last bytes of some in the narrow vectors `S`.
    #[inline(always)]
    fn take_in<const STEP: Step, S: Blocks<1>, I: Input>(&mut self, mut inputs: [I; N]) {
        if self.in_lockstep::<STEP, I>(&mut inputs) || N == 1 {
            return;
        }
        let mut rows = [[0; N]; 8];
        for index in 0..8 {
            rows[index] = self.0[index].to_rows();
        }
        for (lane, input) in inputs.into_iter().enumerate() {
            if input.bytes().is_empty() {
                continue;
            }
            let mut alone = State([S::from_rows(|_| 0); 8]);
            for index in 0..8 {
                alone.0[index] = S::from_rows(|_| rows[index][lane]);
            }
            alone.in_lockstep::<STEP, I>(&mut [input]);
            for index in 0..8 {
                [rows[index][lane]] = alone.0[index].to_rows();
            }
        }
        for index in 0..8 {
            self.0[index] = V::from_rows(|lane| rows[index][lane]);
        }
    }

    #[inline(always)]
    fn tags(mut self, bits: V) -> [u128; N] {
        let last = self.0[2].xor(bits);
        for _ in 0..7 {
            self.update([last; 2]);
        }
        let [a, b, c, d, e, f, g, _] = self.0;
        a.xor(b).xor(c).xor(d).xor(e).xor(f).xor(g).to_rows()
    }
}

#[inline(always)]
fn xor<V: Blocks<N>, const N: usize>(a: [V; 2], b: [V; 2]) -> [V; 2] {
    [a[0].xor(b[0]), a[1].xor(b[1])]
}

#[inline(always)]
pub fn run<U: AesUnit<N>, const N: usize>(direction: Direction, jobs: &mut [AeadJob<'_>]) {
    match direction {
        Direction::Seal => run_step::<ENCRYPT, U, N>(jobs),
        Direction::Open => run_step::<DECRYPT, U, N>(jobs),
    }
}

#[inline(always)]
fn run_step<const STEP: Step, U: AesUnit<N>, const N: usize>(jobs: &mut [AeadJob<'_>]) {
    if N == 1 || jobs.len() < N {
        singly::<STEP, U, N>(jobs);
    } else {
        for jobs in jobs.chunks_mut(CHUNK) {
            in_groups::<STEP, U, N>(jobs);
        }
    }
}

#[inline(always)]
fn singly<const STEP: Step, U: AesUnit<N>, const N: usize>(jobs: &mut [AeadJob<'_>]) {
    U::enable(
        #[inline(always)]
        move || {
            for job in jobs {
                group::<STEP, U::Single, U::Single, 1>([job]);
            }
        },
    );
}

fn in_groups<const STEP: Step, U: AesUnit<N>, const N: usize>(jobs: &mut [AeadJob<'_>]) {
    let order = Order::by_length(jobs.iter().map(|job| job.data.len()));
    let (wide, rest) = order.whole_groups::<N>();
    U::enable(
        #[inline(always)]
        || {
            for indices in wide {
                let jobs = jobs
                    .get_disjoint_mut(indices)
                    .expect("an order names each job once");
                group::<STEP, U::Wide, U::Single, N>(jobs);
            }
        },
    );
    for index in rest {
        singly::<STEP, U, N>(&mut jobs[index..=index]);
    }
}

#[inline(always)]
fn group<const STEP: Step, V: Blocks<N>, S: Blocks<1>, const N: usize>(
    mut jobs: [&mut AeadJob<'_>; N],
) {
    let key = V::from_rows(
        #[inline(always)]
        |lane| partial::load(jobs[lane].key.expose(), 0),
    );
    let nonce = V::from_rows(
        #[inline(always)]
        |lane| partial::load(&jobs[lane].nonce.0, 0),
    );
    let mut state = State::new(key, nonce);
    state.take_in::<ABSORB, S, _>(core::array::from_fn(|lane| jobs[lane].ad));
    state.take_in::<STEP, S, _>(jobs.each_mut().map(|job| &mut *job.data));
    let tags = state.tags(V::from_rows(
        #[inline(always)]
        |lane| {
            let bits = |bytes: &[u8]| u128::from(8 * bytes.len() as u64);
            bits(jobs[lane].ad) | bits(jobs[lane].data) << 64
        },
    ));
    for lane in 0..N {
        let job = &mut *jobs[lane];
        if STEP == ENCRYPT {
            job.tag = tags[lane].to_le_bytes();
        } else {
            job.check(tags[lane]);
            if !job.authentic {
                job.data.fill(0);
            }
        }
    }
}
