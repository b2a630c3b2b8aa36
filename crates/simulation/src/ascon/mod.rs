//! Ascon, computed by its generated programs.

mod frames;
mod messages;
mod senders;

use planecrypt_compiler::{Entry, KeyUse, Program};
use planecrypt_engine::SealKey;
use planecrypt_wire::ethernet;

pub use self::frames::SealSwitch;
pub use self::messages::{MessageSwitch, hash, open, seal};
pub use self::senders::Senders;
use crate::keying::{ascon_entry, drawn};
use crate::{Error, Simulation};

/// The outer addresses that a host gives to a stored frame.
const ADDRESSES: [ethernet::Address; 2] = [[2, 0, 0, 0, 0, 2], [2, 0, 0, 0, 0, 1]];

/// Makes the entries that seal under key 0, which stands for the oldest, name `key`.
pub fn name_key(entries: &mut [Entry], key: &SealKey) {
    let ids = entries.iter_mut().filter_map(Entry::sealing_key_id);
    ids.filter(|id| **id == 0)
        .for_each(|id| *id = key.id.into());
}

impl Simulation {
    /// A gateway that seals and opens under `key`, between its [two ports](Program::gateway_ports).
    pub fn gateway(program: &Program, key: &SealKey) -> Result<Self, Error> {
        let mut program = program.clone();
        name_key(&mut program.entries, key);
        let mut simulation = Self::generated(&program)?;
        simulation.install_seal_key(key)?;
        Ok(simulation)
    }

    /// Lets an Ascon program seal and open frames under `key`, with fresh stream ids.
    pub fn install_seal_key(&mut self, key: &SealKey) -> Result<(), Error> {
        self.install_all(&[KeyUse::Seal, KeyUse::Open].map(|it| ascon_entry(key, it)))?;
        self.install_streams()
    }

    /// Makes an Ascon program seal every ordinary frame under `key`, and send it by `port`.
    pub fn seal_everything(&mut self, key: &SealKey, port: u16) -> Result<(), Error> {
        self.install(&Entry::ascon_route(port, key.id, ADDRESSES))
    }

    /// Gives every pipe of an Ascon program a fresh stream id, without which it seals nothing.
    pub fn install_streams(&mut self) -> Result<(), Error> {
        let pipes = self.switch.program().target().pipes() as u8;
        self.install_all(&drawn(pipes, Entry::ascon_stream)?)
    }
}
