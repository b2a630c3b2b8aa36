//! The Ascon programs.

mod ends;
mod guards;
mod loops;
mod results;
mod routes;

use planecrypt_compiler::{Entry, KeyUse, Program, Spec, Target, generate};
use planecrypt_p4sim::Undefined;
use planecrypt_primitives::{Aead, AeadJob, Kernel};
use planecrypt_switch::Simulation;
use planecrypt_testkit::{bytes, rng};
use planecrypt_wire::sealed::{self, Header};

pub const SUITES: [Aead; 2] = [Aead::AsconAead128, Aead::Ascon128V12];
pub const KEY: [u8; 16] = [0x5c; 16];
pub const STREAM: [u8; 12] = [3; 12];

pub fn on_every_target<T: Copy, const N: usize>(
    items: [T; N],
) -> impl Iterator<Item = (Target, T)> {
    Target::ALL
        .iter()
        .flat_map(move |&target| items.map(|item| (target, item)))
}

pub fn inner(len: usize) -> Vec<u8> {
    let mut frame = bytes(&mut rng(len as u64), len);
    frame[12..14].copy_from_slice(&[0x08, 0x00]);
    frame
}

/// A frame sealed on the CPU under `KEY`, as key 7.
pub fn sealed_frame(suite: Aead, counter: u32, inner: &[u8]) -> Vec<u8> {
    sealed_in(STREAM, suite, counter, inner)
}

pub fn sealed_in(stream_id: [u8; 12], suite: Aead, counter: u32, inner: &[u8]) -> Vec<u8> {
    let header = Header {
        suite,
        key_id: 7,
        link_type: 1,
        inner_len: inner.len(),
        stream_id,
        counter,
    };
    sealed_with(header, inner)
}

pub fn sealed_with(header: Header, inner: &[u8]) -> Vec<u8> {
    let suite = header.suite;
    let (mut front, mut data) = ([0; sealed::HEADER_LEN], inner.to_vec());
    header.write(&mut front);
    let (key, ad) = (
        suite.key(&KEY).unwrap(),
        front[sealed::ASSOCIATED_DATA].to_vec(),
    );
    let mut jobs = [AeadJob::new(&key, header.nonce(), &ad, &mut data)];
    Kernel::best().seal(suite, &mut jobs);
    front[sealed::TAG].copy_from_slice(&jobs[0].tag());
    [&front, &*data].concat()
}

/// A switch that seals and opens under `KEY`, with `STREAM` as its own id and as a sender's.
struct Bench(Simulation, Program);

impl Bench {
    fn new(target: Target, suite: Aead, change: impl FnOnce(&mut Spec)) -> Self {
        let mut spec = Spec::new(suite.name().parse().unwrap(), target);
        change(&mut spec);
        let mut bench = Self::of(generate(&spec).unwrap());
        let sender = Entry::ascon_sender(7, &STREAM, 255);
        bench.0.install(&sender).unwrap();
        bench
    }

    /// Any program that seals. It is told of no sender.
    fn of(program: Program) -> Self {
        let mut simulation = Simulation::generated(&program).unwrap();
        simulation.switch.set_undefined(Undefined::Junk);
        for entry in [
            Entry::ascon_key(7, KeyUse::Seal, &KEY),
            Entry::ascon_key(7, KeyUse::Open, &KEY),
            Entry::ascon_stream(0, &STREAM),
            Entry::ascon_route(9, 7, [[0; 6]; 2]),
        ] {
            simulation.install(&entry).unwrap();
        }
        Self(simulation, program)
    }

    fn send_by(&mut self, port: u16, frame: &[u8]) -> Result<Vec<u8>, String> {
        let (mut outcome, reasons) = self.0.send(port, frame, false).unwrap();
        assert_eq!(outcome.frames.len() + reasons.len(), 1);
        outcome
            .frames
            .pop()
            .map(|frame| frame.bytes)
            .ok_or(reasons.concat())
    }

    fn send(&mut self, frame: &[u8]) -> Result<Vec<u8>, String> {
        self.send_by(8, frame)
    }
}
