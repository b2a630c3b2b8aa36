//! What each thread counts. Every frame that goes no further has a [`Reason`].

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use planecrypt_engine::{DropReason, Reason as _, reasons};
use planecrypt_net::Sent;

use crate::plane::Counts;

reasons! {
    /// Why a frame was dropped.
    #[doc(hidden)]
    pub enum Reason {
        /// The kernel had no room for it on the sealed side.
        SealedOverrun = "sealed_overrun",
        /// Neither a sealed Ethernet frame nor a control message.
        Malformed = "malformed",
        UnknownKey = "unknown_key",
        BadTag = "bad_tag",
        Replayed = "replayed",
        /// Behind the replay window.
        TooOld = "too_old",
        /// A control message that failed to authenticate.
        BadControl = "bad_control",
        /// A control message that was repeated or late.
        StaleControl = "stale_control",
        /// Control messages came faster than they could be read.
        ControlOverrun = "control_overrun",
        /// Its datagram was marked as congested, and it could not carry the mark.
        Congested = "congested",
        /// The plain side would not take it.
        PlainRefused = "plain_refused",
        /// The kernel had no room for it on the plain side.
        PlainOverrun = "plain_overrun",
        NoSession = "no_session",
        TooBig = "too_big",
        /// Its headers do not match its offloads.
        BadOffload = "bad_offload",
        /// One of the link's own datagrams was routed into the link.
        Loop = "loop",
        /// The sealed side's ring or queue was full, or it has no carrier.
        SealedFull = "sealed_full",
        /// The sealed side is down, or has no route.
        SealedRefused = "sealed_refused",
    }
}

impl From<DropReason> for Reason {
    fn from(reason: DropReason) -> Self {
        match reason {
            DropReason::UnknownKey => Self::UnknownKey,
            DropReason::BadTag => Self::BadTag,
            DropReason::Replayed => Self::Replayed,
            DropReason::TooOld => Self::TooOld,
            DropReason::NoNonce => Self::NoSession,
            _ => Self::Malformed,
        }
    }
}

/// A count that one thread adds to and any may read.
#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: usize) {
        self.0.store(self.get() + count as u64, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// One thread's counts, on cache lines of their own.
#[derive(Default)]
#[repr(align(128))]
pub struct Counters {
    /// Sealed and given to the sealed side. Bytes are those of the plain frames.
    pub sealed_frames: Counter,
    pub sealed_bytes: Counter,
    /// All that came from the sealed side.
    pub arrived: Counter,
    /// Opened and given to the plain side.
    pub opened_frames: Counter,
    pub opened_bytes: Counter,
    /// Control messages that were accepted.
    pub control: Counter,
    drops: [Counter; Reason::ALL.len()],
}

impl Counters {
    pub fn dropped(&self, reason: Reason) -> &Counter {
        &self.drops[reason as usize]
    }

    /// Adds these to `counts`, which gains every reason that it lacks.
    pub fn add_to(&self, counts: &mut Counts) {
        counts.sealed_frames += self.sealed_frames.get();
        counts.sealed_bytes += self.sealed_bytes.get();
        counts.arrived_frames += self.arrived.get();
        counts.opened_frames += self.opened_frames.get();
        counts.opened_bytes += self.opened_bytes.get();
        for &reason in Reason::ALL {
            counts.add_drops(reason.name(), self.dropped(reason).get());
        }
    }

    /// Counts what a send on the sealed side dropped.
    pub fn unsent(&self, sent: &Sent) {
        self.dropped(Reason::SealedFull).add(sent.full);
        self.dropped(Reason::SealedRefused).add(sent.failed);
    }
}
