//! What became of each frame, and of how many.

use planecrypt_wire::digest::ParseError;

use crate::{DropReason, Drops};

crate::reasons! {
    /// Why a [`Digester`](super::Digester) dropped a frame.
    pub enum Refusal {
        /// Its digest is wrong, or it never had one.
        BadDigest = "bad_digest",
        /// It ends before its headers say that it does.
        Truncated = "truncated",
        /// Its headers contradict each other, or are nested too deeply.
        Malformed = "malformed",
        /// It holds only a part of its datagram.
        Fragment = "fragment",
        /// Its payload is too short to hold the digest.
        TooShort = "too_short",
        /// With a trailer it would not fit the MTU or an IP packet.
        TooLong = "too_long",
        /// Its buffer has no room for a trailer.
        NoRoom = "no_room",
        /// Its link type is none that is known to carry IP.
        UnknownLinkType = "unknown_link_type",
    }
}

impl From<ParseError> for Refusal {
    #[inline]
    fn from(error: ParseError) -> Self {
        match error {
            ParseError::UnknownLinkType => Self::UnknownLinkType,
            ParseError::Truncated => Self::Truncated,
            ParseError::Malformed => Self::Malformed,
            ParseError::Fragment => Self::Fragment,
        }
    }
}

/// The nearest of the reasons that a [`Frame`](crate::Frame) can carry.
impl From<Refusal> for DropReason {
    fn from(refusal: Refusal) -> Self {
        use Refusal::*;
        match refusal {
            BadDigest => Self::BadTag,
            Truncated | Malformed | Fragment | TooShort => Self::Truncated,
            TooLong => Self::TooLong,
            NoRoom => Self::NoRoom,
            UnknownLinkType => Self::NotEthernet,
        }
    }
}

/// What became of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Its digest was written, or was found right.
    Digested,
    /// It is not UDP, or no rule picks it. It is unchanged and unchecked.
    Passed,
    /// It was dropped.
    Dropped(Refusal),
}

/// How many frames got each verdict.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// See [`Verdict::Digested`].
    pub digested: u64,
    /// See [`Verdict::Passed`].
    pub passed: u64,
    /// See [`Verdict::Dropped`].
    pub drops: Drops<Refusal>,
}

impl Tally {
    /// Counts one frame.
    #[inline]
    pub fn count(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Digested => self.digested += 1,
            Verdict::Passed => self.passed += 1,
            Verdict::Dropped(refusal) => self.drops.count(refusal),
        }
    }

    /// Adds another count to this one.
    pub fn merge(&mut self, other: &Self) {
        self.digested += other.digested;
        self.passed += other.passed;
        self.drops.merge(&other.drops);
    }
}
