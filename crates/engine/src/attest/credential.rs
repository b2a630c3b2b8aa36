//! The two kinds of proof.

use std::fmt;
use std::str::FromStr;

use hkdf::Hkdf;
use planecrypt_primitives::{Kernel, Stream};
use planecrypt_wire::attest::{Challenge, DeviceId, Proof};
use sha2::Sha256;
use zeroize::Zeroize;

const BOUND_LABEL: &[u8] = b"planecrypt attest v1";
/// Forro's constants, in the places that [`Credential::mask`] describes.
pub(super) const BOUND_MASK: [u8; 32] = *b"\0\0\0\0\0\0\0\0voltadaa\0\0\0\0\0\0\0\0sabranca";

/// How a proof is made. A device's key must serve one mode only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// A plain Forro14 block under a key derived from the device's key, id and measurement.
    #[default]
    Bound,
    /// Pierini et al.'s proof, for compatibility. It binds only half of the measurement.
    P4dra,
}

impl Mode {
    /// `bound` or `p4dra`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bound => "bound",
            Self::P4dra => "p4dra",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The text names no [`Mode`].
#[derive(Debug, thiserror::Error)]
#[error("the mode is `bound` or `p4dra`")]
pub struct UnknownMode;

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(text: &str) -> Result<Self, UnknownMode> {
        let mut modes = [Self::Bound, Self::P4dra].into_iter();
        modes
            .find(|mode| text.eq_ignore_ascii_case(mode.name()))
            .ok_or(UnknownMode)
    }
}

/// All that it takes to make or check the proofs of one device with one measurement. It is a
/// secret, and is wiped on drop.
#[derive(Clone)]
pub struct Credential {
    pub(super) key: [u8; 32],
    pub(super) mask: [u8; 32],
}

impl Credential {
    /// Derives the credential from the device's key.
    pub fn new(mode: Mode, key: &[u8; 32], device: &DeviceId, measurement: &[u8; 32]) -> Self {
        match mode {
            Mode::Bound => {
                let derivation = Hkdf::<Sha256>::new(None, key);
                let mut key = [0; 32];
                derivation
                    .expand_multi_info(&[BOUND_LABEL, device, measurement], &mut key)
                    .expect("32 bytes are within HKDF's limit");
                Self {
                    key,
                    mask: BOUND_MASK,
                }
            }
            Mode::P4dra => {
                let mut mask = *measurement;
                for i in 0..8 {
                    mask[8 + i] ^= device[i];
                    mask[24 + i] ^= device[8 + i];
                }
                Self { key: *key, mask }
            }
        }
    }

    /// The credential whose [`key`](Self::key) and [`mask`](Self::mask) are these.
    pub fn from_words(key: [u32; 8], mask: [u32; 8]) -> Self {
        Self {
            key: bytes(key),
            mask: bytes(mask),
        }
    }

    /// Words 0–3 and 8–11 of the state, for installing in a table or a map.
    pub fn key(&self) -> [u32; 8] {
        words(&self.key)
    }

    /// Words 4–7 and 12–15 of the state, before r is XORed into 4–5 and n into 12–13. In `bound`
    /// mode they are the same for every device.
    pub fn mask(&self) -> [u32; 8] {
        words(&self.mask)
    }

    /// The answer to `challenge`.
    pub fn prove(&self, challenge: Challenge) -> Proof {
        let mut states = [state(&self.key, &self.mask, challenge)];
        Kernel::SCALAR.blocks(Stream::Forro14, &mut states);
        words(&states[0])
    }
}

impl Drop for Credential {
    fn drop(&mut self) {
        self.key.zeroize();
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential(..)")
    }
}

/// The input of the block that answers `challenge`.
#[inline]
pub(super) fn state(key: &[u8; 32], mask: &[u8; 32], challenge: Challenge) -> [u8; 64] {
    let mut state = [0; 64];
    for (half, asked) in [challenge.request, challenge.nonce].into_iter().enumerate() {
        let row = u128::from_le_bytes(mask.as_chunks().0[half]) ^ u128::from(asked);
        state[32 * half..][..16].copy_from_slice(&key[16 * half..][..16]);
        state[32 * half + 16..][..16].copy_from_slice(&row.to_le_bytes());
    }
    state
}

#[inline]
fn words<const N: usize>(bytes: &[u8]) -> [u32; N] {
    let words = &bytes.as_chunks().0[..N];
    std::array::from_fn(|i| u32::from_le_bytes(words[i]))
}

fn bytes(words: [u32; 8]) -> [u8; 32] {
    std::array::from_fn(|i| words[i / 4].to_le_bytes()[i % 4])
}
