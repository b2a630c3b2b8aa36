//! A simulated switch at the other end of a perfect wire.

use std::collections::VecDeque;
use std::io;

use planecrypt_compiler::Program;
use planecrypt_in_band::{Epoch, Error, Keys, Transport, start_entries};
use planecrypt_p4sim::Value;
use planecrypt_wire::channel::BANKS;

use crate::{FRONT_PORT, Simulation};

/// A [`Transport`] to a program in the simulator.
#[derive(Clone, Debug)]
pub struct Simulated {
    /// The switch itself.
    pub simulation: Simulation,
    /// The epoch that it was started with.
    pub epoch: Epoch,
    replies: VecDeque<Vec<u8>>,
}

impl Simulated {
    /// Starts a program that has the channel in it.
    pub fn start(program: &Program, keys: &Keys) -> Result<Self, Error> {
        let (mut simulation, epoch) = (
            Simulation::generated(program).map_err(io::Error::other)?,
            Epoch::generate()?,
        );
        for entry in start_entries(program.spec.target, keys, epoch)? {
            simulation.install(&entry).map_err(io::Error::other)?;
        }
        Ok(Self {
            simulation,
            epoch,
            replies: VecDeque::new(),
        })
    }

    /// Reads a register out of band, in the first pipe.
    pub fn register(&self, register: usize) -> io::Result<u32> {
        let bank = format!("bank{}.words", register % BANKS);
        let cell = self
            .simulation
            .switch
            .read_register(&bank, 0, register / BANKS)
            .map_err(io::Error::other)?;
        Ok(cell.first().and_then(Value::to_u128).unwrap_or_default() as u32)
    }
}

impl Transport for Simulated {
    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        let (outcome, _) = self
            .simulation
            .send(FRONT_PORT, frame, false)
            .map_err(io::Error::other)?;
        self.replies
            .extend(outcome.frames.into_iter().map(|frame| frame.bytes));
        Ok(())
    }

    fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.replies.pop_front())
    }
}
