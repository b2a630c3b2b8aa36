//! A shared secret, and the keys that each function derives from it.

use hkdf::Hkdf;
use planecrypt_primitives::{Aead, Key, Stream};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::sequence::{NoRandomness, fill_random};

/// What a key file holds. It encrypts nothing itself: each use gets a key of its own from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret(Key);

/// Which way frames travel. Each way has its own key, so no frame can be reflected to its sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// Into a capture file.
    Stored,
    /// From the first end of a path to the second.
    Forward,
    /// From the second end of a path to the first.
    Reverse,
}

/// The key of one suite in one direction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SealKey {
    /// The AEAD that the key is for.
    pub suite: Aead,
    /// What frames call the key.
    pub id: u16,
    /// The key.
    pub key: Key,
}

/// The key of one stream cipher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CipherKey {
    /// The cipher that the key is for.
    pub algorithm: Stream,
    /// What frames call the key.
    pub id: u16,
    /// The key.
    pub key: Key,
}

impl Secret {
    /// A new secret from the system's random generator.
    pub fn generate() -> Result<Self, NoRandomness> {
        let mut bytes = Zeroizing::new([0; 32]);
        fill_random(&mut *bytes)?;
        Ok(Self::new(&bytes))
    }

    /// Takes 32 random bytes as a secret.
    pub fn new(bytes: &[u8; 32]) -> Self {
        Self(Key::new(*bytes))
    }

    /// The secret bytes, for storing them.
    pub fn expose(&self) -> &[u8; 32] {
        self.0.expose()
    }

    /// The key for `seal` and `open`.
    pub fn seal_key(&self, suite: Aead, direction: Direction) -> SealKey {
        let direction = match direction {
            Direction::Stored => "stored",
            Direction::Forward => "forward",
            Direction::Reverse => "reverse",
        };
        let (key, id) = self.derive(&["seal", suite.name(), direction]);
        SealKey { suite, id, key }
    }

    /// The key for `cipher`.
    pub fn cipher_key(&self, algorithm: Stream) -> CipherKey {
        let (key, id) = self.derive(&["cipher", algorithm.name()]);
        CipherKey { algorithm, id, key }
    }

    /// The key for any purpose, and an id that may be shown: 32 and then 2 bytes of HKDF-SHA-256
    /// without a salt. Its info is `planecrypt v1` and then each word, after a space.
    pub fn derive(&self, purpose: &[&str]) -> (Key, u16) {
        let info = format!("planecrypt v1 {}", purpose.join(" "));
        let mut output = Zeroizing::new([0; 34]);
        Hkdf::<Sha256>::new(None, self.expose())
            .expand(info.as_bytes(), &mut *output)
            .expect("HKDF gives up to 8160 bytes");
        let [key @ .., high, low] = &*output;
        (Key::new(*key), u16::from_be_bytes([*high, *low]))
    }
}
