//! The one place where an instruction set is chosen.

use core::fmt;

use crate::batch::{Direction, aead, aegis, ascon, poly1305, sha256, stream};
use crate::isa::{Isa, Level, with_aes, with_isa};
use crate::rounds::ascon::Mode;
use crate::{Aead, AeadJob, Hash, HashJob, HmacKey, Key, Stream, StreamJob, TAG_LEN};

/// The algorithms in one instruction set, which this CPU is known to have.
///
/// A batch may hold any number of jobs; [`Kernel::BATCH`] or more reach full speed. No branch or
/// memory address depends on a key or on data, only on lengths and on whether a tag was right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(Level);

impl Kernel {
    /// Plain integer code, which runs anywhere.
    pub const SCALAR: Self = Self(Level::SCALAR);

    /// The jobs that are spread over the lanes together.
    pub const BATCH: usize = crate::batch::CHUNK;

    /// The fastest kernel of this CPU.
    pub fn best() -> Self {
        Self::variants()
            .filter_map(|(_, kernel)| kernel)
            .last()
            .unwrap_or(Self::SCALAR)
    }

    /// The fastest kernel whose [`name`](Self::name) or full name is `name`, if this CPU has one.
    pub fn named(name: &str) -> Option<Self> {
        let available = Self::variants().filter_map(|(_, kernel)| kernel);
        available
            .filter(|kernel| kernel.name() == name || kernel.0.name() == name)
            .last()
    }

    /// Every kernel's full name, slowest first, with the kernel if this CPU can run it.
    pub fn variants() -> impl Iterator<Item = (&'static str, Option<Self>)> {
        Level::detect().map(|(name, level)| (name, level.map(Self)))
    }

    /// `scalar`, `aesni`, `avx2`, `avx512` or `neon`. The full name, which `Display` gives, adds
    /// any extension that the kernel needs, as in `avx2+sha`.
    pub fn name(self) -> &'static str {
        self.0.name().split('+').next().unwrap_or_default()
    }

    /// Whether the kernel has AES instructions, without which AEGIS is slow.
    pub fn has_aes(self) -> bool {
        self.0.aes() != crate::isa::Aes::Portable
    }

    /// XORs each job's data with its key stream.
    ///
    /// # Panics
    ///
    /// If a job was made for another cipher, which could ignore part of its nonce.
    pub fn xor(self, cipher: Stream, jobs: &mut [StreamJob<'_>]) {
        assert!(
            jobs.iter().all(|job| job.stream == cipher),
            "a job is not for {cipher}"
        );
        with_isa!(self.0, I => stream::xor::<I>(cipher, jobs));
    }

    /// Replaces each initial state, whatever its words are, by its key stream block.
    pub fn blocks(self, cipher: Stream, states: &mut [[u8; 64]]) {
        with_isa!(self.0, I => stream::Kernels::new::<I>(cipher).permute(states, true));
    }

    /// Encrypts each job's data and sets its tag.
    pub fn seal(self, algorithm: Aead, jobs: &mut [AeadJob<'_>]) {
        self.aead(algorithm, Direction::Seal, jobs);
    }

    /// Checks each job's tag, and decrypts the data of those that are authentic. The others keep
    /// their ciphertext or, with Ascon and AEGIS, are erased.
    pub fn open(self, algorithm: Aead, jobs: &mut [AeadJob<'_>]) {
        self.aead(algorithm, Direction::Open, jobs);
    }

    fn aead(self, algorithm: Aead, direction: Direction, jobs: &mut [AeadJob<'_>]) {
        if algorithm == Aead::Aegis128L {
            return with_aes!(self.0, U, N => aegis::run::<U, N>(direction, jobs));
        }
        with_isa!(self.0, I => match algorithm.stream() {
            Some(cipher) => aead::run::<I>(cipher, direction, jobs),
            None => ascon::aead::<I>(algorithm == Aead::Ascon128V12, direction, jobs),
        });
    }

    /// Sets each job's digest.
    pub fn hash(self, algorithm: Hash, jobs: &mut [HashJob<'_>]) {
        with_isa!(self.0, I => match algorithm {
            Hash::Sha256 => sha256::hash::<I>(jobs),
            Hash::AsconHash256 => ascon::hash::<I>(Mode::HASH256, jobs),
            Hash::AsconHashV12 => ascon::hash::<I>(Mode::HASH_V12, jobs),
        });
    }

    /// Sets each job's digest to the HMAC-SHA-256 of its data under the key beside it.
    pub fn hmac(self, jobs: &mut [(&HmacKey, HashJob<'_>)]) {
        with_isa!(self.0, I => sha256::hmac::<I>(jobs));
    }

    /// The Poly1305 tag of one message. A key must serve one message only.
    pub fn poly1305(self, key: &Key, message: &[u8]) -> [u8; TAG_LEN] {
        with_isa!(self.0, I => poly1305::message::<<I as Isa>::Field>(key.expose(), message))
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name())
    }
}
