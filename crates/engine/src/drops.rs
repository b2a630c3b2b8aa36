//! Why frames were dropped, and how many.

use std::marker::PhantomData;

use planecrypt_wire::{cipher, sealed};

/// A set of named reasons to drop a frame. [`reasons!`](crate::reasons) declares one.
pub trait Reason: Copy + 'static {
    /// Every reason.
    const ALL: &[Self];
    /// The place in [`ALL`](Self::ALL).
    fn index(self) -> usize;
    /// The name in reports and metrics.
    fn name(self) -> &'static str;
}

/// Declares an enum that is a [`Reason`], and displays as its name.
#[macro_export]
macro_rules! reasons {
    ($(#[$doc:meta])* $visibility:vis enum $kind:ident {
        $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        $visibility enum $kind {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $crate::Reason for $kind {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            fn index(self) -> usize {
                self as usize
            }

            fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }

        impl ::std::fmt::Display for $kind {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad($crate::Reason::name(*self))
            }
        }
    };
}

reasons! {
    /// Why the engine dropped a [`Frame`](crate::Frame).
    pub enum DropReason {
        /// It is not a sealed frame.
        NotSealed = "not_sealed",
        /// It is not a cipher frame.
        NotEncrypted = "not_encrypted",
        /// The function needs an Ethernet frame, and this has another link type.
        NotEthernet = "not_ethernet",
        /// It ends before its headers say that it does.
        Truncated = "truncated",
        /// It is in a later version of the format.
        UnknownVersion = "unknown_version",
        /// It names an algorithm that this version lacks.
        UnknownSuite = "unknown_suite",
        /// It names a key that the receiver does not have.
        UnknownKey = "unknown_key",
        /// Its tag is wrong: it was forged or damaged.
        BadTag = "bad_tag",
        /// It was received before.
        Replayed = "replayed",
        /// It is too far behind its stream to tell whether it was received before.
        TooOld = "too_old",
        /// It starts a stream, and the replay filter holds as many as it may.
        TooManyStreams = "too_many_streams",
        /// It is longer than the format or the target allows.
        TooLong = "too_long",
        /// Its buffer has no room for the headers.
        NoRoom = "no_room",
        /// The sender has used up its nonces, and the system gave it no randomness for more.
        NoNonce = "no_nonce",
    }
}

impl From<sealed::ParseError> for DropReason {
    #[inline]
    fn from(error: sealed::ParseError) -> Self {
        match error {
            sealed::ParseError::Truncated => Self::Truncated,
            sealed::ParseError::UnknownVersion => Self::UnknownVersion,
            sealed::ParseError::UnknownSuite => Self::UnknownSuite,
            _ => Self::NotSealed,
        }
    }
}

impl From<cipher::ParseError> for DropReason {
    #[inline]
    fn from(error: cipher::ParseError) -> Self {
        match error {
            cipher::ParseError::Truncated => Self::Truncated,
            cipher::ParseError::UnknownVersion => Self::UnknownVersion,
            cipher::ParseError::UnknownAlgorithm => Self::UnknownSuite,
            cipher::ParseError::TooLong => Self::TooLong,
            _ => Self::NotEncrypted,
        }
    }
}

/// A count of dropped frames for each reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drops<R = DropReason>(Box<[u64]>, PhantomData<R>);

impl<R: Reason> Default for Drops<R> {
    fn default() -> Self {
        Self(vec![0; R::ALL.len()].into(), PhantomData)
    }
}

impl<R: Reason> Drops<R> {
    /// Counts one frame.
    #[inline]
    pub fn count(&mut self, reason: R) {
        self.add(reason, 1);
    }

    /// Counts several frames.
    #[inline]
    pub fn add(&mut self, reason: R, frames: u64) {
        self.0[reason.index()] += frames;
    }

    /// Adds another count to this one.
    pub fn merge(&mut self, other: &Self) {
        other
            .iter()
            .for_each(|(reason, frames)| self.add(reason, frames));
    }

    /// The frames dropped for one reason.
    pub fn get(&self, reason: R) -> u64 {
        self.0[reason.index()]
    }

    /// The frames dropped for any reason.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The reasons that frames were dropped for, and how many each.
    pub fn iter(&self) -> impl Iterator<Item = (R, u64)> {
        R::ALL
            .iter()
            .map(|&reason| (reason, self.get(reason)))
            .filter(|&(_, frames)| frames > 0)
    }
}
