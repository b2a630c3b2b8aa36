//! ChaCha's rounds in AVX2 assembly, a tenth faster than the generic ones.
//!
//! The state and one temporary need seventeen registers, and there are sixteen. The compiler
//! answers with six spills and one quarter round at a time. Here word 8 alone lives in memory, its
//! register is the temporary, and the four quarter rounds advance together.

use core::arch::asm;
use core::arch::x86_64::__m256i;

use super::x86::{ROTATE_8, ROTATE_16};

/// What the assembly keeps in memory.
#[repr(C)]
struct Memory {
    word_8: __m256i,
    shuffles: [u128; 4],
}

/// The first or second half of four quarter rounds, the first of which has word 8 as its `c`.
macro_rules! half_round {
    ($shuffle:literal, $bits:literal, [$($a:literal $b:literal $d:literal),*], $b8:literal $d8:literal, [$($bn:literal $cn:literal $dn:literal),*]) => {
        concat!(
            $("vpaddd ymm", $a, ", ymm", $a, ", ymm", $b, "\n",)*
            $("vpxor ymm", $d, ", ymm", $d, ", ymm", $a, "\n",)*
            $("vpshufb ymm", $d, ", ymm", $d, ", [{memory} + ", $shuffle, "]\n",)*
            "vpaddd ymm8, ymm", $d8, ", [{memory}]\n",
            $("vpaddd ymm", $cn, ", ymm", $cn, ", ymm", $dn, "\n",)*
            "vmovdqa [{memory}], ymm8\n",
            "vpxor ymm", $b8, ", ymm", $b8, ", ymm8\n",
            $("vpxor ymm", $bn, ", ymm", $bn, ", ymm", $cn, "\n",)*
            $(
                "vpslld ymm8, ymm", $b, ", ", $bits, "\n",
                "vpsrld ymm", $b, ", ymm", $b, ", 32 - ", $bits, "\n",
                "vpor ymm", $b, ", ymm", $b, ", ymm8\n",
            )*
        )
    };
}

/// Four quarter rounds, each given as its words a, b, c and d.
macro_rules! round {
    (($a8:literal $b8:literal 8 $d8:literal) $(($a:literal $b:literal $c:literal $d:literal))*) => {
        concat!(
            half_round!(32, 12, [$a8 $b8 $d8 $(, $a $b $d)*], $b8 $d8, [$($b $c $d),*]),
            half_round!(64, 7, [$a8 $b8 $d8 $(, $a $b $d)*], $b8 $d8, [$($b $c $d),*]),
        )
    };
}

/// Runs `double_rounds` pairs of rounds, and at least one.
#[target_feature(enable = "avx2")]
#[inline]
pub fn permute(double_rounds: u32, mut v: [__m256i; 16]) -> [__m256i; 16] {
    let mut memory = Memory {
        word_8: v[8],
        shuffles: [ROTATE_16, ROTATE_16, ROTATE_8, ROTATE_8],
    };
    // SAFETY: the block touches only the registers that it names and `memory`, which is aligned.
    unsafe {
        asm!(
            "2:",
            round!((0 4 8 12) (1 5 9 13) (2 6 10 14) (3 7 11 15)),
            round!((2 7 8 13) (3 4 9 14) (0 5 10 15) (1 6 11 12)),
            "sub {count:e}, 1",
            "ja 2b",
            "vmovdqa ymm8, [{memory}]",
            memory = in(reg) &raw mut memory,
            count = inout(reg) double_rounds => _,
            inout("ymm0") v[0], inout("ymm1") v[1], inout("ymm2") v[2], inout("ymm3") v[3],
            inout("ymm4") v[4], inout("ymm5") v[5], inout("ymm6") v[6], inout("ymm7") v[7],
            out("ymm8") v[8], inout("ymm9") v[9], inout("ymm10") v[10], inout("ymm11") v[11],
            inout("ymm12") v[12], inout("ymm13") v[13], inout("ymm14") v[14], inout("ymm15") v[15],
            options(nostack),
        );
    }
    v
}
