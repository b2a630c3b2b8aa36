//! Ascon, computed by its generated programs.

mod frames;
mod messages;

use planecrypt_compiler::{Ascon, Entry, Function, Program, Spec, Target, generate};
use planecrypt_primitives::Key;

pub use self::frames::SealSwitch;
pub use self::messages::{MessageSwitch, hash, open, seal};
use crate::{Error, Simulation};

/// A port that is a front port on every target.
pub(crate) const FRONT_PORT: u16 = 8;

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
    let (mut outcome, reasons) = simulation.send(FRONT_PORT, frame, false)?;
    Ok(outcome
        .frames
        .pop()
        .map(|frame| frame.bytes)
        .ok_or_else(|| reasons.join(", ")))
}

impl Simulation {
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
