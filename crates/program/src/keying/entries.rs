//! The entries that hold Ascon's keys, and those that keep nonces from repeating.

use planecrypt_compiler::{Entry, KeyUse, Program, Target};
use planecrypt_engine::{SealKey, Secret};
use planecrypt_primitives::{Aead, Key};

use crate::Error;

/// The keys of one switch's in-band channel.
#[derive(Clone, Debug)]
pub struct ChannelKeys {
    /// Seals a client's requests.
    pub request: SealKey,
    /// Seals the switch's replies.
    pub reply: SealKey,
    /// Seals copies from other switches.
    pub copy: SealKey,
}

impl ChannelKeys {
    /// Derives them.
    pub fn new(secret: &Secret) -> Self {
        let suite = Aead::AsconAead128;
        let [request, reply, copy] = ["request", "reply", "copy"].map(|purpose| {
            let (key, id) = secret.derive(&["in-band", suite.name(), purpose]);
            SealKey { suite, id, key }
        });
        Self {
            request,
            reply,
            copy,
        }
    }

    /// Installs them.
    pub fn entries(&self) -> [Entry; 3] {
        [
            (&self.reply, KeyUse::Seal),
            (&self.request, KeyUse::Open),
            (&self.copy, KeyUse::Open),
        ]
        .map(|(key, purpose)| ascon_entry(key, purpose))
    }
}

/// How many pipes need a seed or a stream id of their own.
pub fn pipes(target: Target) -> u8 {
    if target == Target::V1model { 1 } else { 4 }
}

/// The sixteen bytes of a key that Ascon uses.
pub fn short(key: &Key) -> &[u8; 16] {
    &key.expose().as_chunks().0[0]
}

/// Installs `key` for one purpose.
pub fn ascon_entry(key: &SealKey, purpose: KeyUse) -> Entry {
    Entry::ascon_key(key.id, purpose, short(&key.key))
}

/// A cipher's seeds, which must be drawn afresh whenever the switch may have restarted.
pub fn seeds(program: &Program) -> Result<Vec<Entry>, Error> {
    let pipes = (program.spec.cipher_number()).map_or(0, |_| pipes(program.spec.target));
    drawn(pipes, |pipe, seed| program.seed_entry(pipe, seed))
}

/// An entry for each pipe, around twelve random bytes.
pub fn drawn(pipes: u8, entry: impl Fn(u8, &[u8; 12]) -> Entry) -> Result<Vec<Entry>, Error> {
    let mut bytes = vec![[0; 12]; pipes.into()];
    getrandom::fill(bytes.as_flattened_mut()).map_err(Error::NoRandomness)?;
    Ok((0..pipes)
        .zip(&bytes)
        .map(|(pipe, it)| entry(pipe, it))
        .collect())
}
