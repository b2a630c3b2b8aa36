//! Ascon, computed by its generated programs.

mod frames;
mod messages;
mod senders;

use planecrypt_compiler::{Ascon, Entry, Function, KeyUse, Program, Spec, Target, generate};
use planecrypt_engine::SealKey;
use planecrypt_p4sim::Outcome;
use planecrypt_primitives::Key;
use planecrypt_wire::ethernet;

pub use self::frames::SealSwitch;
pub use self::messages::{MessageSwitch, hash, open, seal};
pub use self::senders::Senders;
use crate::{Error, Simulation};

/// A port that is a front port on every target.
pub(crate) const FRONT_PORT: u16 = 8;
/// The outer addresses that a host gives to a stored frame.
const ADDRESSES: [ethernet::Address; 2] = [[2, 0, 0, 0, 0, 2], [2, 0, 0, 0, 0, 1]];

/// The program for the algorithm with this name, and a switch that runs it.
fn start(target: Target, name: &'static str) -> Result<(Ascon, Program, Simulation), Error> {
    let ascon = Ascon::named(name).ok_or(Error::NotAscon(name))?;
    let program = generate(&Spec::new(Function::Ascon(ascon), target))?;
    let simulation = Simulation::generated(&program)?;
    Ok((ascon, program, simulation))
}

/// The sixteen bytes of a key that Ascon uses.
pub(crate) fn short(key: &Key) -> &[u8; 16] {
    &key.expose().as_chunks().0[0]
}

/// The frame that the switch gives back for `frame`, or its reason for giving none.
fn pass(simulation: &mut Simulation, frame: &[u8]) -> Result<Result<Vec<u8>, String>, Error> {
    Ok(result(simulation.send(FRONT_PORT, frame, false)?))
}

fn result((mut outcome, reasons): (Outcome, Vec<String>)) -> Result<Vec<u8>, String> {
    let frame = outcome.frames.pop().map(|frame| frame.bytes);
    frame.ok_or_else(|| reasons.join(", "))
}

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
        for purpose in [KeyUse::Seal, KeyUse::Open] {
            self.install(&Entry::ascon_key(key.id, purpose, short(&key.key)))?;
        }
        self.install_streams()
    }

    /// Makes an Ascon program seal every ordinary frame under `key`, and send it by `port`.
    pub fn seal_everything(&mut self, key: &SealKey, port: u16) -> Result<(), Error> {
        self.install(&Entry::ascon_route(port, key.id, ADDRESSES))
    }

    /// Gives every pipe of an Ascon program a fresh stream id, without which it seals nothing.
    pub fn install_streams(&mut self) -> Result<(), Error> {
        for pipe in 0..self.switch.program().target().pipes() {
            let mut stream_id = [0; 12];
            getrandom::fill(&mut stream_id).map_err(Error::NoRandomness)?;
            self.install(&Entry::ascon_stream(pipe as u8, &stream_id))?;
        }
        Ok(())
    }
}
