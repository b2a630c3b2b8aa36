//! The SHA instructions, on several packets in turn: one packet alone waits for each result.

use core::arch::x86_64::*;

use super::x86::{SWAP_BYTES_32, from_row, intrinsics, to_row};
use crate::batch::lanes::Enable;
use crate::batch::sha256::Hashers;
use crate::rounds::sha256::{ROUND_CONSTANTS, sixteen_steps};

const LANES: usize = 4;

/// What the 64 rounds add, in pairs.
type Inputs = [[u64; 2]; 16];

/// One lane's words in the order that the instructions want: a, b, e, f, and c, d, g, h.
type State = [__m128i; 2];

/// Four lanes' schedules do not fit the registers beside their states, so they are made first.
pub struct ShaNi {
    states: [State; LANES],
    inputs: [[Inputs; 2]; LANES / 2],
    /// The last block of padding, and its inputs.
    padding: Option<([u8; 64], Inputs)>,
}

// No AVX: these instructions have no VEX form, and mixing the two stalls some CPUs.
#[target_feature(enable = "sha,sse4.1")]
#[inline(never)]
fn with_sha<R>(code: impl FnOnce() -> R) -> R {
    code()
}

impl Enable for ShaNi {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        // SAFETY: the CPU has the instructions, as the `isa` module explains.
        unsafe { with_sha(code) }
    }
}

intrinsics! {
    fn load(words: &[u32; 4]) -> __m128i {
        _mm_loadu_si128(words.as_ptr().cast())
    }

    // The four words of the schedule that follow the sixteen of `window`.
    fn extend([a, b, c, d]: [__m128i; 4]) -> __m128i {
        _mm_sha256msg2_epu32(_mm_add_epi32(_mm_sha256msg1_epu32(a, b), _mm_alignr_epi8::<4>(d, c)), d)
    }

    fn plus_constants(words: __m128i, constants: &[u32; 4]) -> [u64; 2] {
        core::mem::transmute(_mm_add_epi32(words, load(constants)))
    }

    // Two rounds. The result is the new a, b, e, f; the old ones become c, d, g, h. As assembly
    // they keep their order; the compiler would finish one lane before it starts the next.
    fn two_rounds([abef, mut cdgh]: State, input: &u64) -> State {
        core::arch::asm!(
            "sha256rnds2 {0}, {1}",
            inout(xmm_reg) cdgh, in(xmm_reg) abef, in("xmm0") _mm_cvtsi64_si128(*input as i64),
            options(nomem, nostack, preserves_flags),
        );
        [cdgh, abef]
    }

    fn swap_bytes(words: __m128i) -> __m128i {
        _mm_shuffle_epi8(words, from_row(SWAP_BYTES_32))
    }

    fn pack(state: &[u32; 8]) -> [__m128i; 2] {
        let halves = state.as_chunks().0;
        let dcba = _mm_shuffle_epi32::<0x1b>(load(&halves[0]));
        let hgfe = _mm_shuffle_epi32::<0x1b>(load(&halves[1]));
        [_mm_unpackhi_epi64(hgfe, dcba), _mm_unpacklo_epi64(hgfe, dcba)]
    }

    fn unpack([abef, cdgh]: [__m128i; 2]) -> [__m128i; 2] {
        let (dcba, hgfe) = (_mm_unpackhi_epi64(cdgh, abef), _mm_unpacklo_epi64(cdgh, abef));
        [_mm_shuffle_epi32::<0x1b>(dcba), _mm_shuffle_epi32::<0x1b>(hgfe)]
    }

    fn add(a: [__m128i; 2], b: [__m128i; 2]) -> [__m128i; 2] {
        [_mm_add_epi32(a[0], b[0]), _mm_add_epi32(a[1], b[1])]
    }
}

/// Makes the inputs of some blocks side by side.
#[inline(always)]
fn schedule<const N: usize>(blocks: [&[u8; 64]; N], mut inputs: [&mut Inputs; N]) {
    let mut windows = [[from_row(0); 4]; N];
    for (window, block) in windows.iter_mut().zip(blocks) {
        for (words, row) in window.iter_mut().zip(block.as_chunks().0) {
            *words = swap_bytes(from_row(u128::from_le_bytes(*row)));
        }
    }
    sixteen_steps!(step => {
        for (window, inputs) in windows.iter_mut().zip(&mut inputs) {
            inputs[step] = plus_constants(window[0], &ROUND_CONSTANTS.as_chunks().0[step]);
            *window = [window[1], window[2], window[3], extend(*window)];
        }
    });
}

/// Runs a block's rounds in every lane.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn rounds(states: &mut [State; LANES], inputs: [&Inputs; LANES]) {
    let mut working = *states;
    let inputs = core::hint::black_box(inputs);
    sixteen_steps!(step => {
        for half in 0..2 {
            for lane in 0..LANES {
                working[lane] = two_rounds(working[lane], &inputs[lane][step][half]);
            }
        }
    });
    for lane in 0..LANES {
        states[lane] = add(states[lane], working[lane]);
    }
}

impl Hashers for ShaNi {
    const LANES: usize = LANES;

    #[inline(always)]
    fn new() -> Self {
        Self {
            states: [[from_row(0); 2]; LANES],
            inputs: Default::default(),
            padding: None,
        }
    }

    #[inline(always)]
    fn start<'a>(&mut self, lanes: u32, state: impl Fn(usize) -> &'a [u32; 8]) {
        for (lane, packed) in self.states.iter_mut().enumerate() {
            if lanes >> lane & 1 == 1 {
                *packed = pack(state(lane));
            }
        }
    }

    #[inline(always)]
    fn compress<'a>(&mut self, block: impl Fn(usize) -> &'a [u8; 64]) {
        let [[a, b], [c, d]] = &mut self.inputs;
        schedule([block(0), block(1)], [a, b]);
        schedule([block(2), block(3)], [c, d]);
        rounds(&mut self.states, [a, b, c, d]);
    }

    #[inline(always)]
    fn compress_padding(&mut self, block: &[u8; 64]) {
        self.padding.take_if(|(last, _)| last != block);
        let (_, inputs) = match &mut self.padding {
            Some(padding) => padding,
            empty => {
                let mut inputs = Inputs::default();
                schedule([block], [&mut inputs]);
                empty.insert((*block, inputs))
            }
        };
        rounds(&mut self.states, [&*inputs; LANES]);
    }

    #[inline(always)]
    fn digests(&self, mut half: impl FnMut(usize, usize, u128)) {
        for (lane, state) in self.states.into_iter().enumerate() {
            let [first, second] = unpack(state);
            half(lane, 0, to_row(swap_bytes(first)));
            half(lane, 1, to_row(swap_bytes(second)));
        }
    }
}
