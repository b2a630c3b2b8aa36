//! Sealed frames, with the part that a controller would play.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

use planecrypt_compiler::{Function, GATEWAY_SUITES, Spec, Target, generate};
use planecrypt_engine::{Direction, DropReason, Reason, Secret};
use planecrypt_p4sim::limits;
use planecrypt_primitives::Aead;
use planecrypt_wire::sealed::{self, Header};

use super::Senders;
use crate::simulation::only_frame;
use crate::{Error, Simulation, Verdict};

/// Seals and opens Ethernet frames with a secret's keys, on simulated gateways.
#[derive(Debug)]
pub struct SealSwitch {
    target: Target,
    secret: Secret,
    direction: Direction,
    running: HashMap<Aead, Running>,
}

/// The switch for one suite.
#[derive(Debug)]
struct Running {
    simulation: Simulation,
    max_payload: usize,
    plain_port: u16,
    sealed_port: u16,
    senders: Senders,
}

impl SealSwitch {
    /// Each suite's switch starts when it is first needed, with fresh stream ids.
    pub fn new(target: Target, secret: &Secret, direction: Direction) -> Self {
        Self {
            target,
            secret: secret.clone(),
            direction,
            running: HashMap::new(),
        }
    }

    /// The longest inner frame that the program for `suite` takes.
    pub fn max_payload(&mut self, suite: Aead) -> Result<usize, Error> {
        Ok(self.start(suite)?.max_payload)
    }

    /// Seals a frame, under a nonce that the switch chooses.
    pub fn seal(&mut self, suite: Aead, frame: &[u8]) -> Result<Verdict, Error> {
        let running = self.start(suite)?;
        if frame.len() > limits::FRAME_BYTES / 2 {
            return Ok(Err(DropReason::TooLong));
        }
        verdict(only_frame(running.simulation.send(
            running.plain_port,
            frame,
            false,
        )?))
    }

    /// Opens a sealed frame, and admits its sender to the switch if it is authentic.
    pub fn open(&mut self, frame: &[u8]) -> Result<Verdict, Error> {
        let header = match Header::parse(frame) {
            Ok(header) if GATEWAY_SUITES.contains(&header.suite) => header,
            Ok(_) => return Ok(Err(DropReason::UnknownSuite)),
            Err(error) => return Ok(Err(error.into())),
        };
        // A capture may hold padding or a checksum, which a port would have removed.
        let frame = &frame[..sealed::HEADER_LEN + header.inner_len];
        let Running {
            simulation,
            sealed_port,
            senders,
            ..
        } = self.start(header.suite)?;
        if header.inner_len > limits::FRAME_BYTES / 2 {
            return Ok(Err(DropReason::TooLong));
        }
        verdict(only_frame(senders.send(
            simulation,
            *sealed_port,
            frame,
            false,
        )?))
    }

    fn start(&mut self, suite: Aead) -> Result<&mut Running, Error> {
        let vacant = match self.running.entry(suite) {
            Occupied(running) => return Ok(running.into_mut()),
            Vacant(vacant) => vacant,
        };
        if !GATEWAY_SUITES.contains(&suite) {
            return Err(Error::NotAscon(suite.name()));
        }
        let program = generate(&Spec::new(Function::Gateway(suite), self.target))?;
        let key = self.secret.seal_key(suite, self.direction);
        let [plain_port, sealed_port] = program.gateway_ports();
        Ok(vacant.insert(Running {
            simulation: Simulation::gateway(&program, &key)?,
            max_payload: program.report.max_payload,
            plain_port,
            sealed_port,
            senders: Senders::default(),
        }))
    }
}

/// The switch's verdict, under the engine's name for it.
fn verdict(result: Result<Vec<u8>, String>) -> Result<Verdict, Error> {
    let name = match result {
        Ok(frame) => return Ok(Ok(frame)),
        Err(name) => name,
    };
    let reason = match &*name {
        "unknown_sender" => Some(DropReason::TooManyStreams),
        "bad_length" => Some(DropReason::Truncated),
        _ => DropReason::ALL
            .iter()
            .copied()
            .find(|reason| reason.name() == name),
    };
    reason.map(Err).ok_or(Error::Dropped(name))
}
