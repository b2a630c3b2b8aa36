//! The instruction sets: one file each, one trait, and the check of what the CPU has.
//!
//! The vector types' methods are safe functions that run instructions the CPU may lack. That is
//! sound because the types are private to this crate, which names them only through `with_isa!`,
//! and a [`Level`] comes only from `Level::detect`.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2_chacha;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod avx512;
pub mod scalar;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod sha_ni;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86;

use crate::batch::field::Field;
use crate::batch::lanes::{Lanes32, Lanes64};
use crate::batch::sha256::Hashers;

/// The vector types that one kind of CPU uses for each job.
pub trait Isa {
    /// The stream ciphers' words.
    type Words32: Lanes32;
    /// Ascon for enough packets to fill more than half of its lanes.
    type ManySponges: Lanes64;
    /// Ascon for the packets left over.
    type FewSponges: Lanes64;
    /// Poly1305's arithmetic.
    type Field: Field;
    /// SHA-256 for enough packets to fill more than half of its lanes.
    type ManyHashers: Hashers;
    /// SHA-256 for the packets left over.
    type FewHashers: Hashers;
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(Set);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    Scalar,
    Avx2,
    Avx2Sha,
    Avx512,
    Avx512IfmaSha,
}

impl Level {
    pub const SCALAR: Self = Self(Set::Scalar);

    /// Every instruction set's name, slowest first, with its level if the CPU has it.
    pub fn detect() -> impl Iterator<Item = (&'static str, Option<Self>)> {
        let sets = [
            Set::Scalar,
            Set::Avx2,
            Set::Avx2Sha,
            Set::Avx512,
            Set::Avx512IfmaSha,
        ];
        sets.into_iter()
            .map(|set| (Self(set).name(), is_present(set).then_some(Self(set))))
    }

    pub fn set(self) -> Set {
        self.0
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Set::Scalar => "scalar",
            Set::Avx2 => "avx2",
            Set::Avx2Sha => "avx2+sha",
            Set::Avx512 => "avx512",
            Set::Avx512IfmaSha => "avx512+ifma+sha",
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn is_present(set: Set) -> bool {
    cpufeatures::new!(has_avx2, "avx2", "bmi1", "bmi2");
    cpufeatures::new!(has_avx512, "avx512f", "avx512bw", "avx512vl");
    cpufeatures::new!(has_ifma, "avx512ifma");
    cpufeatures::new!(has_sha, "sha", "sse4.1");
    match set {
        Set::Scalar => true,
        Set::Avx2 => has_avx2::get(),
        Set::Avx2Sha => has_avx2::get() && has_sha::get(),
        Set::Avx512 => has_avx2::get() && has_avx512::get(),
        Set::Avx512IfmaSha => is_present(Set::Avx512) && has_ifma::get() && has_sha::get(),
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn is_present(set: Set) -> bool {
    set == Set::Scalar
}

/// Evaluates `$body` with `$isa` naming the [`Isa`] of a [`Level`].
macro_rules! with_isa {
    ($level:expr, $isa:ident => $body:expr) => {{
        use crate::isa;
        match $level.set() {
            #[cfg(target_arch = "x86_64")]
            isa::Set::Avx2 => {
                type $isa = isa::avx2::Avx2;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            isa::Set::Avx2Sha => {
                type $isa = isa::avx2::Avx2Sha;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            isa::Set::Avx512 => {
                type $isa = isa::avx512::Avx512;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            isa::Set::Avx512IfmaSha => {
                type $isa = isa::avx512::Avx512IfmaSha;
                $body
            }
            _ => {
                type $isa = isa::scalar::Scalar;
                $body
            }
        }
    }};
}

pub(crate) use with_isa;
