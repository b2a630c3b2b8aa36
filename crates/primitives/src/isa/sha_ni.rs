//! The SHA instructions, on several packets in turn: one packet alone waits for each result.

use core::arch::x86_64::*;

use super::x86::{SWAP_BYTES_32, from_row, intrinsics, to_row};
use crate::batch::lanes::Enable;
use crate::batch::sha256::Hashers;
use crate::rounds::sha256::ROUND_CONSTANTS;

const LANES: usize = 2;

/// Each lane's words in the order that the instructions want: a, b, e, f, and c, d, g, h.
pub struct ShaNi([[__m128i; 2]; LANES]);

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

    // Rounds `4 * step` to `4 * step + 3`. `windows` holds each lane's last 16 schedule words.
    fn four_rounds(states: &mut [[__m128i; 2]; LANES], windows: &mut [[__m128i; 4]; LANES], step: usize) {
        let constants = load(&ROUND_CONSTANTS.as_chunks().0[step]);
        for lane in 0..LANES {
            let (window, [abef, cdgh]) = (&mut windows[lane], &mut states[lane]);
            if step >= 4 {
                let newest = window[(step + 3) % 4];
                let early = _mm_sha256msg1_epu32(window[step % 4], window[(step + 1) % 4]);
                let middle = _mm_alignr_epi8::<4>(newest, window[(step + 2) % 4]);
                window[step % 4] = _mm_sha256msg2_epu32(_mm_add_epi32(early, middle), newest);
            }
            let input = _mm_add_epi32(window[step % 4], constants);
            *cdgh = _mm_sha256rnds2_epu32(*cdgh, *abef, input);
            *abef = _mm_sha256rnds2_epu32(*abef, *cdgh, _mm_shuffle_epi32::<0x0e>(input));
        }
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

impl Hashers for ShaNi {
    const LANES: usize = LANES;

    #[inline(always)]
    fn new<'a>(state: impl Fn(usize) -> &'a [u32; 8]) -> Self {
        let mut states = [[from_row(0); 2]; LANES];
        for (lane, packed) in states.iter_mut().enumerate() {
            *packed = pack(state(lane));
        }
        Self(states)
    }

    #[inline(always)]
    fn compress<'a>(&mut self, block: impl Fn(usize) -> &'a [u8; 64]) {
        let mut windows = [[from_row(0); 4]; LANES];
        for (lane, window) in windows.iter_mut().enumerate() {
            for (words, row) in window.iter_mut().zip(block(lane).as_chunks().0) {
                *words = swap_bytes(from_row(u128::from_le_bytes(*row)));
            }
        }
        let mut states = self.0;
        macro_rules! steps {
            ($($step:literal)*) => { $(four_rounds(&mut states, &mut windows, $step);)* };
        }
        steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        for (state, result) in self.0.iter_mut().zip(states) {
            *state = add(*state, result);
        }
    }

    #[inline(always)]
    fn digests(&self, mut half: impl FnMut(usize, usize, u128)) {
        for (lane, state) in self.0.into_iter().enumerate() {
            let [first, second] = unpack(state);
            half(lane, 0, to_row(swap_bytes(first)));
            half(lane, 1, to_row(swap_bytes(second)));
        }
    }
}
