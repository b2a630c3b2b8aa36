//! The channel's keys, and what a switch's own controller installs.

use planecrypt_compiler::{Entry, KeyUse, Target};
use planecrypt_engine::Secret;
use planecrypt_program::keying::{ChannelKeys, ascon_entry, drawn, pipes};

use crate::error::{Error, random};

/// The keys of one switch. Each switch needs a secret of its own.
#[derive(Clone, Debug)]
pub struct Keys(#[doc(hidden)] pub ChannelKeys);

impl Keys {
    /// Derives a key for requests, one for replies, and one for copies from other switches.
    pub fn new(secret: &Secret) -> Self {
        Self(ChannelKeys::new(secret))
    }

    /// Installs the keys beside any others. To rotate: install, move the clients, remove the old.
    pub fn entries(&self) -> [Entry; 3] {
        self.0.entries()
    }

    /// For another switch: makes a trigger from `trigger_port` send a copy by `port` to this one.
    pub fn peer_entries(&self, epoch: Epoch, trigger_port: u16, port: u16) -> [Entry; 2] {
        [
            ascon_entry(&self.0.copy, KeyUse::Seal),
            Entry::in_band_peer(trigger_port, port, self.0.copy.id, epoch.0),
        ]
    }
}

/// A number that changes when a switch restarts, so that no earlier request is accepted again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epoch(#[doc(hidden)] pub u64);

impl Epoch {
    /// A new, random one.
    pub fn generate() -> Result<Self, Error> {
        Ok(Self(random()?.max(1)))
    }
}

/// All that a switch needs after it starts. The stream ids are fresh: install the entries only once.
pub fn start_entries(target: Target, keys: &Keys, epoch: Epoch) -> Result<Vec<Entry>, Error> {
    let streams = drawn(pipes(target), Entry::ascon_stream).map_err(|_| Error::NoRandomness)?;
    Ok([
        &Entry::in_band_epoch(epoch.0)[..],
        &streams,
        &keys.entries(),
    ]
    .concat())
}
