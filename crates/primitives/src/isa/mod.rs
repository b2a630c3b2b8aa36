//! The instruction sets: one file each, one trait, and the check of what the CPU has.
//!
//! The vector types' methods are safe functions that run instructions the CPU may lack. That is
//! sound because the types are private to this crate, which names them only through `with_isa!`
//! and `with_aes!`, and a [`Level`] comes only from `Level::detect`.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2_chacha;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod avx512;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod intrinsics;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
#[allow(unsafe_code)]
pub mod neon;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
#[allow(unsafe_code)]
pub mod neon_crypto;
pub mod scalar;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod sha_ni;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod x86_aes;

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
#[allow(dead_code, reason = "each architecture has only its own")]
pub enum Set {
    Scalar,
    AesNi,
    Avx2,
    Avx2Sha,
    Avx2ShaVaes,
    Avx512,
    Avx512IfmaSha,
    Avx512IfmaShaVaes,
    Neon,
    NeonAesSha,
}

/// How a level computes AES rounds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aes {
    Portable,
    Ni,
    Avx2,
    Vaes256,
    Vaes512,
    Neon,
}

/// This architecture's instruction sets, slowest first.
const SETS: &[Set] = if cfg!(target_arch = "aarch64") {
    &[Set::Scalar, Set::Neon, Set::NeonAesSha]
} else {
    &[
        Set::Scalar,
        Set::AesNi,
        Set::Avx2,
        Set::Avx2Sha,
        Set::Avx2ShaVaes,
        Set::Avx512,
        Set::Avx512IfmaSha,
        Set::Avx512IfmaShaVaes,
    ]
};

impl Level {
    pub const SCALAR: Self = Self(Set::Scalar);

    /// Every instruction set's name, slowest first, with its level if the CPU has it.
    pub fn detect() -> impl Iterator<Item = (&'static str, Option<Self>)> {
        (SETS.iter()).map(|&set| (Self(set).name(), is_present(set).then_some(Self(set))))
    }

    pub fn set(self) -> Set {
        self.0
    }

    #[inline]
    pub fn aes(self) -> Aes {
        match self.0 {
            Set::Avx512IfmaShaVaes => Aes::Vaes512,
            Set::Avx2ShaVaes => Aes::Vaes256,
            Set::AesNi => Aes::Ni,
            Set::NeonAesSha => Aes::Neon,
            Set::Scalar | Set::Neon => Aes::Portable,
            // A virtual machine may show AVX2 and hide AES-NI.
            _ if is_present(Set::AesNi) => Aes::Avx2,
            _ => Aes::Portable,
        }
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Set::Scalar => "scalar",
            Set::AesNi => "aesni",
            Set::Avx2 => "avx2",
            Set::Avx2Sha => "avx2+sha",
            Set::Avx2ShaVaes => "avx2+sha+vaes",
            Set::Avx512 => "avx512",
            Set::Avx512IfmaSha => "avx512+ifma+sha",
            Set::Avx512IfmaShaVaes => "avx512+ifma+sha+vaes",
            Set::Neon => "neon",
            Set::NeonAesSha => "neon+aes+sha",
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn is_present(set: Set) -> bool {
    cpufeatures::new!(has_aes, "aes", "sse4.1");
    cpufeatures::new!(has_vaes, "aes", "vaes");
    cpufeatures::new!(has_avx2, "avx2", "bmi1", "bmi2");
    cpufeatures::new!(has_avx512, "avx512f", "avx512bw", "avx512vl");
    cpufeatures::new!(has_ifma, "avx512ifma");
    cpufeatures::new!(has_sha, "sha", "sse4.1");
    match set {
        Set::Scalar => true,
        Set::AesNi => has_aes::get(),
        Set::Avx2 => has_avx2::get(),
        Set::Avx2Sha => has_avx2::get() && has_sha::get(),
        Set::Avx2ShaVaes => is_present(Set::Avx2Sha) && has_vaes::get(),
        Set::Avx512 => has_avx2::get() && has_avx512::get(),
        Set::Avx512IfmaSha => is_present(Set::Avx512) && has_ifma::get() && has_sha::get(),
        Set::Avx512IfmaShaVaes => is_present(Set::Avx512IfmaSha) && has_vaes::get(),
        Set::Neon | Set::NeonAesSha => false,
    }
}

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
fn is_present(set: Set) -> bool {
    cpufeatures::new!(has_crypto, "aes", "sha2");
    match set {
        Set::Scalar => true,
        Set::Neon => cfg!(target_feature = "neon"),
        Set::NeonAesSha => is_present(Set::Neon) && has_crypto::get(),
        _ => false,
    }
}

#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_endian = "little")
)))]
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
            isa::Set::Avx2Sha | isa::Set::Avx2ShaVaes => {
                type $isa = isa::avx2::Avx2Sha;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            isa::Set::Avx512 => {
                type $isa = isa::avx512::Avx512;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            isa::Set::Avx512IfmaSha | isa::Set::Avx512IfmaShaVaes => {
                type $isa = isa::avx512::Avx512IfmaSha;
                $body
            }
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            isa::Set::Neon => {
                type $isa = isa::neon::Neon;
                $body
            }
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            isa::Set::NeonAesSha => {
                type $isa = isa::neon::NeonSha;
                $body
            }
            _ => {
                type $isa = isa::scalar::Scalar;
                $body
            }
        }
    }};
}

/// Evaluates `$body` with `$unit` naming the `AesUnit` of a [`Level`], and `$lanes` its lanes.
macro_rules! with_aes {
    ($level:expr, $unit:ident, $lanes:ident => $body:expr) => {{
        use crate::isa;
        macro_rules! using {
            ($type:ty, $count:literal) => {{
                type $unit = $type;
                const $lanes: usize = $count;
                $body
            }};
        }
        match $level.aes() {
            #[cfg(target_arch = "x86_64")]
            isa::Aes::Ni => using!(isa::x86_aes::AesNi, 1),
            #[cfg(target_arch = "x86_64")]
            isa::Aes::Avx2 => using!(isa::x86_aes::AesAvx2, 1),
            #[cfg(target_arch = "x86_64")]
            isa::Aes::Vaes256 => using!(isa::x86_aes::Vaes256, 2),
            #[cfg(target_arch = "x86_64")]
            isa::Aes::Vaes512 => using!(isa::x86_aes::Vaes512, 4),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            isa::Aes::Neon => using!(isa::neon_crypto::NeonAes, 1),
            _ => using!(isa::scalar::PortableAes, 1),
        }
    }};
}

pub(crate) use {with_aes, with_isa};
