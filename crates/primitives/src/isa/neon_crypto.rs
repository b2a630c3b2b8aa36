//! Arm's AES and SHA-256 instructions.

// Plain index loops are what reliably unrolls and inlines.
#![allow(clippy::needless_range_loop)]

use core::arch::aarch64::*;
use core::mem::transmute;

use super::intrinsics::intrinsics;
use crate::batch::blocks::{AesUnit, Blocks, each_round};
use crate::batch::lanes::Enable;
use crate::batch::sha256::Hashers;
use crate::rounds::sha256::{ROUND_CONSTANTS, sixteen_steps};

pub struct NeonAes;

#[derive(Clone, Copy)]
pub struct Block(uint8x16_t);

/// The words a to d and e to h of `N` packets, which take turns: one alone waits for each result.
pub struct NeonHashers<const N: usize>([State; N]);

type State = [uint32x4_t; 2];

#[target_feature(enable = "aes,sha2")]
#[inline(never)]
fn with_crypto<R>(code: impl FnOnce() -> R) -> R {
    code()
}

impl Enable for NeonAes {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        // SAFETY: the CPU has the instructions, as the `isa` module explains.
        unsafe { with_crypto(code) }
    }
}

impl<const N: usize> Enable for NeonHashers<N> {
    #[inline(always)]
    fn enable<R>(code: impl FnOnce() -> R) -> R {
        NeonAes::enable(code)
    }
}

impl AesUnit<1> for NeonAes {
    type Wide = Block;
    type Single = Block;
}

impl Blocks<1> for Block {
    intrinsics! {
        fn from_rows(row: impl Fn(usize) -> u128) -> Self { Self(transmute::<u128, uint8x16_t>(row(0))) }
        fn to_rows(self) -> [u128; 1] { [transmute::<uint8x16_t, u128>(self.0)] }
        fn xor(self, other: Self) -> Self { Self(veorq_u8(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(vandq_u8(self.0, other.0)) }

        // Arm's instruction adds a key before the round, where AEGIS adds one after it.
        fn rounds(blocks: [Self; 8], keys: [Self; 8]) -> [Self; 8] {
            each_round(blocks, keys, #[inline(always)] |block, key| {
                Self(vaesmcq_u8(vaeseq_u8(block.0, vdupq_n_u8(0)))).xor(key)
            })
        }
    }
}

intrinsics! {
    fn load_state(words: &[u32; 8]) -> State { transmute::<[u32; 8], State>(*words) }

    fn load_row(bytes: &[u8; 16]) -> uint32x4_t { vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(bytes.as_ptr()))) }

    fn to_row(words: uint32x4_t) -> u128 {
        transmute::<uint8x16_t, u128>(vrev32q_u8(vreinterpretq_u8_u32(words)))
    }

    // The four words of the schedule that follow the sixteen of `window`.
    fn extend([a, b, c, d]: [uint32x4_t; 4]) -> uint32x4_t { vsha256su1q_u32(vsha256su0q_u32(a, b), c, d) }

    fn four_rounds([abcd, efgh]: State, words: uint32x4_t, constants: &[u32; 4]) -> State {
        let input = vaddq_u32(words, vld1q_u32(constants.as_ptr()));
        [vsha256hq_u32(abcd, efgh, input), vsha256h2q_u32(efgh, abcd, input)]
    }

    fn add(a: State, b: State) -> State { [vaddq_u32(a[0], b[0]), vaddq_u32(a[1], b[1])] }
}

impl<const N: usize> Hashers for NeonHashers<N> {
    const LANES: usize = N;

    #[inline(always)]
    fn new() -> Self {
        Self([load_state(&[0; 8]); N])
    }

    #[inline(always)]
    fn start<'a>(&mut self, lanes: u32, state: impl Fn(usize) -> &'a [u32; 8]) {
        for lane in (0..N).filter(|lane| lanes >> lane & 1 == 1) {
            self.0[lane] = load_state(state(lane));
        }
    }

    #[inline(always)]
    fn compress<'a>(&mut self, block: impl Fn(usize) -> &'a [u8; 64]) {
        let mut working = self.0;
        let mut windows = [[load_row(&[0; 16]); 4]; N];
        for lane in 0..N {
            for (words, row) in windows[lane].iter_mut().zip(block(lane).as_chunks().0) {
                *words = load_row(row);
            }
        }
        sixteen_steps!(step => {
            for (state, window) in working.iter_mut().zip(&mut windows) {
                *state = four_rounds(*state, window[0], &ROUND_CONSTANTS.as_chunks().0[step]);
                *window = [window[1], window[2], window[3], extend(*window)];
            }
        });
        for lane in 0..N {
            self.0[lane] = add(self.0[lane], working[lane]);
        }
    }

    #[inline(always)]
    fn digests(&self, mut half: impl FnMut(usize, usize, u128)) {
        for (lane, [first, second]) in self.0.into_iter().enumerate() {
            half(lane, 0, to_row(first));
            half(lane, 1, to_row(second));
        }
    }
}
