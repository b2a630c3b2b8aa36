//! Why a job cannot be set up.

/// An argument that does not suit the algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is none of those listed.
    #[error("expected one of {}", Names(.0))]
    UnknownName(&'static [&'static str]),
    /// The key has the wrong number of bytes.
    #[error("the key must be {expected} bytes, not {actual}")]
    KeyLength {
        /// What the algorithm takes.
        expected: usize,
        /// What was given.
        actual: usize,
    },
    /// The nonce has the wrong number of bytes.
    #[error("the nonce must be {expected} bytes, not {actual}")]
    NonceLength {
        /// What the algorithm takes, in words.
        expected: &'static str,
        /// What was given.
        actual: usize,
    },
    /// The block counter would wrap, and the key stream repeat.
    #[error("the {0}-bit block counter would overflow")]
    CounterOverflow(u32),
}

struct Names(&'static [&'static str]);

impl core::fmt::Display for Names {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(index, name)| write!(f, "{}{name}", if index == 0 { "" } else { ", " }))
    }
}
