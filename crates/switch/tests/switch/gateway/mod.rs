//! The gateway.

mod frames;
mod links;
mod load;
mod parking;
mod ports;
mod router;

use planecrypt_compiler::{Entry, Function, KeyUse, Program, Role, Spec, Target, generate};
use planecrypt_p4sim::Undefined;
use planecrypt_primitives::Aead;
use planecrypt_switch::Simulation;
use planecrypt_wire::sealed::{self, Header};

use crate::ascon::{KEY, STREAM, inner, on_every_target, sealed_frame, sealed_in};

const SUITE: Aead = Aead::AsconAead128;
const SUITES: [Aead; 3] = *planecrypt_compiler::GATEWAY_SUITES.as_array().unwrap();
/// One suite for each way of keeping the state.
const FAMILIES: [Aead; 2] = [SUITE, Aead::Aegis128L];
const PLAIN: u16 = 8;
const SEALED: u16 = 16;
const SEALED_ROLE: Role = Role::Sealed {
    key_id: 7,
    addresses: [[0; 6]; 2],
};

/// A gateway that joins `PLAIN` to `SEALED` under `KEY`, and has admitted the sender `STREAM`.
struct Bench {
    simulation: Simulation,
    program: Program,
}

/// The id that a pipe is given, which its shortest frames use.
fn stream_of(pipe: u8) -> [u8; 12] {
    let mut stream = STREAM;
    stream[0] ^= pipe;
    stream
}

fn keys() -> [Entry; 2] {
    [KeyUse::Seal, KeyUse::Open].map(|purpose| Entry::ascon_key(7, purpose, &KEY))
}

fn routes() -> [Entry; 2] {
    [(PLAIN, SEALED), (SEALED, PLAIN)].map(|(from, to)| Entry::gateway_route(from, to))
}

/// Checks that `frame` is what the CPU makes of `plain` under the same nonce, and gives its header.
fn check_sealed(frame: &[u8], plain: &[u8]) -> Header {
    let header = Header::parse(frame).unwrap();
    let expected = sealed_in(header.stream_id, header.suite, header.counter, plain);
    assert_eq!(frame.len(), sealed::HEADER_LEN + plain.len());
    assert!(frame == expected, "{} B are sealed wrongly", plain.len());
    header
}

impl Bench {
    fn new(target: Target) -> Self {
        Self::with(target, SUITE, |_| ())
    }

    fn with(target: Target, suite: Aead, change: impl FnOnce(&mut Spec)) -> Self {
        let mut spec = Spec::new(Function::Gateway(suite), target);
        change(&mut spec);
        let mut bench = Self::unrouted(generate(&spec).unwrap());
        bench.install(routes());
        bench
    }

    fn unrouted(mut program: Program) -> Self {
        program.entries.clear();
        let mut simulation = Simulation::generated(&program).unwrap();
        simulation.switch.set_undefined(Undefined::Junk);
        let pipes = simulation.switch.program().target().pipes() as u8;
        let mut bench = Self {
            simulation,
            program,
        };
        bench.install(keys());
        bench.install((0..pipes).map(|pipe| Entry::ascon_stream(pipe, &stream_of(pipe))));
        bench.install([Entry::ascon_sender(7, &STREAM, 255)]);
        bench.install(Entry::gateway_port(PLAIN, Role::Plain));
        bench.install(Entry::gateway_port(SEALED, SEALED_ROLE));
        bench
    }

    fn install(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            self.simulation.install(&entry).unwrap();
        }
    }

    fn remove(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            assert!(self.simulation.remove(&entry).unwrap());
        }
    }

    /// The one frame that leaves and its port, or else why none does.
    fn send(&mut self, port: u16, frame: &[u8]) -> Result<(u16, Vec<u8>), String> {
        let (mut outcome, reasons) = self.simulation.send(port, frame, false).unwrap();
        assert_eq!(outcome.frames.len() + reasons.len(), 1);
        let left = outcome.frames.pop().map(|frame| (frame.port, frame.bytes));
        left.ok_or(reasons.concat())
    }

    fn seal(&mut self, frame: &[u8]) -> Result<Vec<u8>, String> {
        let (port, frame) = self.send(PLAIN, frame)?;
        assert_eq!(port, SEALED);
        Ok(frame)
    }

    fn open(&mut self, frame: &[u8]) -> Result<Vec<u8>, String> {
        let (port, frame) = self.send(SEALED, frame)?;
        assert_eq!(port, PLAIN);
        Ok(frame)
    }
}
