//! Writes or checks a hash or a MAC of each UDP payload, for the flows that rules pick.
//!
//! Only [`DigestFunction::Hmac`] and [a light MAC](Digester::for_mac) authenticate: anyone can
//! compute a bare hash.
//!
//! ```
//! use planecrypt_engine::Frame;
//! use planecrypt_engine::digest::{Digester, DigestFunction, Operation, Placement, Tally};
//! use planecrypt_primitives::{Hash, Kernel};
//! use planecrypt_wire::digest::sample::Sample;
//!
//! let mut buffer = Sample { payload: b"abc", ..Sample::default() }.frame();
//! let len = buffer.len();
//! buffer.resize(len + 32, 0);
//! let mut frames = [Frame::new(&mut buffer, 0..len)];
//!
//! let function = DigestFunction::Hash(Hash::Sha256);
//! let writer = Digester::new(Kernel::best(), function, Operation::Write, Placement::Trailer)
//!     .with_rules(vec!["sport=5000".parse()?]);
//! let mut tally = Tally::default();
//! writer.apply(&mut frames, |_, verdict| tally.count(verdict));
//! assert_eq!(tally.digested, 1);
//! assert_eq!(buffer[len..len + 4], [0xba, 0x78, 0x16, 0xbf]);
//! # Ok::<(), planecrypt_engine::digest::RuleError>(())
//! ```

mod digester;
mod rule;
#[cfg(test)]
mod tests;
mod verdict;

use planecrypt_primitives::{Hash, HmacKey, Mac, MacKey};
pub use planecrypt_wire::digest::{DIGEST_LEN, Placement};

pub use self::digester::Digester;
#[doc(hidden)]
pub use self::rule::{Prefix, ports};
pub use self::rule::{Rule, RuleError};
pub use self::verdict::{Refusal, Tally, Verdict};
use crate::Secret;

// The first release's name.
pub use self::DigestFunction as Function;

/// What makes the digest.
#[derive(Clone, Debug)]
pub enum DigestFunction {
    /// A bare hash, which detects accidents but not forgery.
    Hash(Hash),
    /// HMAC-SHA-256.
    Hmac(HmacKey),
}

/// What to do with a datagram's digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Compute it and put it in.
    Write,
    /// Drop the frame unless it is right.
    Check,
}

impl Secret {
    /// The key for `digest` with HMAC-SHA-256.
    pub fn digest_key(&self) -> HmacKey {
        HmacKey::new(self.derive(&["digest", "hmac-sha256"]).0.expose())
    }

    /// The key for `digest` with a light MAC.
    pub fn mac_key(&self, mac: Mac) -> MacKey {
        let (key, _) = self.derive(&["digest", mac.name()]);
        (mac.key(&key.expose()[..mac.key_len()])).expect("the key has just that length")
    }
}
