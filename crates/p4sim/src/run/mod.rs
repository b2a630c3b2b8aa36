//! Runs a checked program on a frame.

mod bits;
mod entries;
mod hash;
mod machine;
mod tofino;
mod v1model;
mod wire;

use std::collections::{HashMap, VecDeque};

use rand::rngs::Xoshiro256PlusPlus;

pub use self::entries::Entries;
use self::machine::Machine;
use crate::ir::{Package, Pattern};
use crate::program::Loaded;
use crate::{Count, Error, Event, Frame, Outcome, Pass, Undefined, limits};

/// A register's or a counter's number, a pipe and an index.
type Cell = (usize, usize, usize);

/// All that outlasts a frame.
#[derive(Clone)]
pub struct State {
    pub slots: Vec<u128>,
    /// What each slot holds after a reset.
    pub fresh: Vec<u128>,
    pub undefined: Undefined,
    pub tables: Vec<Entries>,
    pub value_sets: Vec<Vec<Vec<Pattern>>>,
    /// The elements that have been written.
    pub registers: HashMap<Cell, Vec<u128>>,
    pub counters: HashMap<Cell, Count>,
    pub groups: HashMap<u16, Vec<(u16, u16)>>,
    pub port_metadata: HashMap<u16, Vec<u8>>,
    pub recirculation_ports: Vec<u16>,
    pub cpu_port: u16,
    /// Whether every port pads a short frame.
    pub pads: bool,
    pub time: u64,
    pub random: Xoshiro256PlusPlus,
}

/// A frame that waits for ingress.
struct Arrival {
    port: u16,
    bytes: Vec<u8>,
    origin: Origin,
}

enum Origin {
    Port,
    /// Tofino's resubmission, with the bytes that replace the port's metadata.
    Resubmitted(Vec<u8>),
    /// v1model's resubmission or recirculation, with the metadata that it keeps.
    Again {
        instance_type: u128,
        preserved: Vec<(usize, u128)>,
    },
}

/// One frame's way through the switch.
struct Journey<'a> {
    machine: Machine<'a>,
    waiting: VecDeque<Arrival>,
}

pub fn run(
    program: &Loaded,
    state: &mut State,
    port: u16,
    frame: &[u8],
    traced: bool,
) -> Result<Outcome, Error> {
    let first = Arrival {
        port,
        bytes: frame.to_vec(),
        origin: Origin::Port,
    };
    let mut journey = Journey {
        machine: Machine::new(program, state),
        waiting: [first].into(),
    };
    let mut passes = 0;
    while let Some(arrival) = journey.waiting.pop_front() {
        passes += 1;
        if passes + journey.waiting.len() > limits::PASSES {
            return Err(Error::Request(format!(
                "the frame is still going round by port {} after {} passes",
                arrival.port,
                limits::PASSES
            )));
        } else if arrival.bytes.len() > limits::FRAME_BYTES {
            return Err(Error::Request(format!(
                "the frame has grown beyond {} bytes",
                limits::FRAME_BYTES
            )));
        }
        if traced {
            let pass = Pass {
                port: arrival.port,
                length: arrival.bytes.len(),
                events: Vec::new(),
            };
            journey.machine.outcome.passes.push(pass);
        }
        match &program.package {
            Package::Tofino(package) => journey.tofino(package, arrival)?,
            Package::V1model(package) => journey.v1model(package, arrival)?,
        }
        journey.machine.state.time = journey.machine.state.time.wrapping_add(1000);
    }
    Ok(journey.machine.outcome)
}

impl Journey<'_> {
    /// Hands a frame to `port`, which may lead back to ingress.
    fn transmit(&mut self, port: u16, bytes: Vec<u8>) {
        if self.machine.state.recirculation_ports.contains(&port) {
            return self.recirculate(
                port,
                Arrival {
                    port,
                    bytes,
                    origin: Origin::Port,
                },
            );
        }
        self.machine.note(|| Event::Sent {
            port,
            length: bytes.len(),
        });
        self.machine.outcome.frames.push(Frame { port, bytes });
    }

    fn recirculate(&mut self, port: u16, arrival: Arrival) {
        let length = arrival.bytes.len();
        self.machine.note(|| Event::Recirculated { port, length });
        self.machine.outcome.recirculations += 1;
        self.machine.outcome.recirculated_bytes += length;
        self.waiting.push_back(arrival);
    }

    fn resubmit(&mut self, arrival: Arrival) {
        self.machine.note(|| Event::Resubmitted);
        self.machine.outcome.resubmissions += 1;
        self.waiting.push_back(arrival);
    }

    fn discard(&mut self, reason: crate::DropReason) {
        self.machine.note(|| Event::Dropped(reason));
        self.machine.outcome.drops.push(reason);
    }

    /// The ports and replication ids of a multicast group.
    fn members(&self, group: u128) -> &[(u16, u16)] {
        let members = u16::try_from(group)
            .ok()
            .and_then(|group| self.machine.state.groups.get(&group));
        members.map_or(&[], Vec::as_slice)
    }
}
