//! One packet's share of a batch. Ciphers work in place.

use subtle::ConstantTimeEq;

use crate::rounds::Core;
use crate::{Error, Key, Nonce, Stream};

/// The bytes in an AEAD's tag.
pub const TAG_LEN: usize = 16;
/// The bytes in a hash or an HMAC.
pub const DIGEST_LEN: usize = 32;

/// Data to XOR with a key stream.
pub struct StreamJob<'a> {
    pub(crate) stream: Stream,
    pub(crate) key: &'a Key,
    /// What picks the subkey of an extended cipher.
    pub(crate) prefix: [u8; 16],
    /// The state's four position words, the first one lowest.
    pub(crate) position: u128,
    pub(crate) data: &'a mut [u8],
}

impl<'a> StreamJob<'a> {
    /// A job for `stream` that starts at block number `counter`.
    ///
    /// The nonce has 24 bytes for an extended cipher and otherwise 8. ChaCha also takes the 12 of
    /// RFC 8439, which leave 32 bits for the counter.
    #[inline]
    pub fn new(
        stream: Stream,
        key: &'a Key,
        nonce: &[u8],
        counter: u64,
        data: &'a mut [u8],
    ) -> Result<Self, Error> {
        let refuse = |expected| {
            Err(Error::NonceLength {
                expected,
                actual: nonce.len(),
            })
        };
        let (mut prefix, mut position) = ([0; 16], [0; 16]);
        match (stream.is_extended(), stream.core(), nonce.len()) {
            (true, _, 24) => {
                prefix.copy_from_slice(&nonce[..16]);
                position[8..].copy_from_slice(&nonce[16..]);
            }
            (true, ..) => return refuse("24"),
            (false, _, 8) => position[8..].copy_from_slice(nonce),
            (false, Core::ChaCha, 12) => position[4..].copy_from_slice(nonce),
            (false, Core::ChaCha, _) => return refuse("8 or 12"),
            (false, ..) => return refuse("8"),
        }
        let counter_bits = if nonce.len() == 12 { 32 } else { 64 };
        if u128::from(counter) + data.len().div_ceil(64).max(1) as u128 > 1 << counter_bits {
            return Err(Error::CounterOverflow(counter_bits));
        }
        let position = u128::from_le_bytes(position) | u128::from(counter);
        Ok(Self {
            stream,
            key,
            prefix,
            position,
            data,
        })
    }
}

/// Data to seal or open. RFC 8439 limits it to 256 GiB less one block.
pub struct AeadJob<'a> {
    pub(crate) key: &'a Key,
    pub(crate) nonce: Nonce,
    pub(crate) ad: &'a [u8],
    pub(crate) data: &'a mut [u8],
    pub(crate) tag: [u8; TAG_LEN],
    pub(crate) authentic: bool,
}

impl<'a> AeadJob<'a> {
    /// A job for `data`, with associated data `ad`. Never seal twice with one key and nonce.
    #[inline]
    pub fn new(key: &'a Key, nonce: Nonce, ad: &'a [u8], data: &'a mut [u8]) -> Self {
        Self {
            key,
            nonce,
            ad,
            data,
            tag: [0; TAG_LEN],
            authentic: false,
        }
    }

    /// Sets the tag that opening will check.
    #[inline]
    #[must_use]
    pub fn with_tag(self, tag: [u8; TAG_LEN]) -> Self {
        Self { tag, ..self }
    }

    /// The tag that sealing made.
    #[inline]
    pub fn tag(&self) -> [u8; TAG_LEN] {
        self.tag
    }

    /// Whether opening found the tag right. If not, the data holds no plaintext.
    #[inline]
    pub fn is_authentic(&self) -> bool {
        self.authentic
    }

    /// Records, in constant time, whether the job's tag is `computed`.
    #[inline]
    pub(crate) fn check(&mut self, computed: u128) {
        let difference = u128::from_le_bytes(self.tag) ^ computed;
        // The barrier keeps the halves from being compared one after the other. That of `subtle`
        // is a call, around which a kernel would have to save all its vectors.
        self.authentic = core::hint::black_box(difference as u64 | (difference >> 64) as u64) == 0;
    }
}

/// Data to hash.
#[derive(Clone, Copy)]
pub struct HashJob<'a> {
    pub(crate) data: &'a [u8],
    pub(crate) digest: [u8; DIGEST_LEN],
}

impl<'a> HashJob<'a> {
    /// A job for `data`.
    #[inline]
    pub fn new(data: &'a [u8]) -> Self {
        Self {
            data,
            digest: [0; DIGEST_LEN],
        }
    }

    /// The result. Compare an HMAC with [`matches`](Self::matches) instead.
    #[inline]
    pub fn digest(&self) -> [u8; DIGEST_LEN] {
        self.digest
    }

    /// Whether the result is `expected`, found in constant time.
    #[inline]
    pub fn matches(&self, expected: &[u8; DIGEST_LEN]) -> bool {
        let pairs = self.digest.iter().zip(expected);
        pairs
            .fold(0, |difference, (a, b)| difference | (a ^ b))
            .ct_eq(&0)
            .into()
    }
}
