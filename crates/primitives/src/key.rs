//! Keys and nonces. Keys are wiped on drop, compared in constant time and never printed.

use core::fmt;

use subtle::ConstantTimeEq;

use crate::rounds::sha256;
use crate::{Error, Hash, HashJob, Kernel};

/// Overwrites secrets in a way that the optimiser keeps. `Zeroize` would write byte by byte.
#[inline]
pub(crate) fn wipe<T: Copy>(secrets: &mut [T], zero: T) {
    secrets.fill(zero);
    zeroize::optimization_barrier(secrets);
}

/// A cipher key. Ascon and AEGIS read the first 16 bytes.
#[derive(Clone)]
pub struct Key([u8; 32]);

impl Key {
    /// Takes 32 secret bytes as a key.
    pub const fn new(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    pub(crate) fn of_length(expected: usize, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() != expected {
            return Err(Error::KeyLength {
                expected,
                actual: bytes.len(),
            });
        }
        let mut key = Self([0; 32]);
        key.0[..expected].copy_from_slice(bytes);
        Ok(key)
    }

    /// The secret bytes, for installing the key in a table or a map.
    #[inline]
    pub const fn expose(&self) -> &[u8; 32] {
        &self.0
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        wipe(&mut self.0, 0);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Eq for Key {}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

/// An AEAD's nonce. An algorithm reads the first [`nonce_len`](crate::Aead::nonce_len) bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nonce(pub(crate) [u8; 24]);

impl Nonce {
    /// Takes the bytes as a nonce. [`Aead::nonce`](crate::Aead::nonce) takes a shorter one.
    #[inline]
    pub const fn new(bytes: [u8; 24]) -> Self {
        Self(bytes)
    }
}

/// An HMAC-SHA-256 key, kept as the hash's state after each of the two padded key blocks.
#[derive(Clone)]
pub struct HmacKey([[u32; 8]; 2]);

impl HmacKey {
    /// Prepares a key of any length, as RFC 2104 says.
    pub fn new(key: &[u8]) -> Self {
        let mut block = [0; 64];
        if key.len() > block.len() {
            let mut jobs = [HashJob::new(key)];
            Kernel::SCALAR.hash(Hash::Sha256, &mut jobs);
            block[..32].copy_from_slice(&jobs[0].digest);
            wipe(&mut jobs[0].digest, 0);
        } else {
            block[..key.len()].copy_from_slice(key);
        }
        let states = [0x3636_3636, 0x5c5c_5c5c].map(|pad| {
            let (words, _) = block.as_chunks();
            let mut state = sha256::INITIAL;
            sha256::compress(
                &mut state,
                core::array::from_fn(|i| u32::from_be_bytes(words[i]) ^ pad),
            );
            state
        });
        wipe(&mut block, 0);
        Self(states)
    }

    /// The inner and the outer state, for installing the key in a table or a map.
    #[inline]
    pub const fn expose(&self) -> &[[u32; 8]; 2] {
        &self.0
    }
}

impl Drop for HmacKey {
    fn drop(&mut self) {
        wipe(&mut self.0, [0; 8]);
    }
}

impl fmt::Debug for HmacKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HmacKey(..)")
    }
}
