//! Two machines on a simulated network, with a simulated clock.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use planecrypt_engine::Secret;
use planecrypt_primitives::Key;
use planecrypt_wire::link::{Message, Terms};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use crate::session::{Action, Address, Lease, Machine, Problem, Settings};

pub const STEP: Duration = Duration::from_millis(10);
pub const SECOND: Duration = Duration::from_secs(1);
pub const HOUR: Duration = Duration::from_secs(3600);

pub fn address(port: usize) -> Address {
    Address::udp(([192, 0, 2, 1], port as u16).into())
}

/// A machine, and what its actions have told the data path.
pub struct End {
    pub machine: Machine,
    pub port: usize,
    deadline: Option<Instant>,
    pub receiving: HashMap<u16, Box<Key>>,
    pub sending: Option<(u16, Box<Key>)>,
    #[allow(clippy::vec_box)]
    pub send_keys: Vec<Box<Key>>,
    /// The lease of each receive key, and of the send key.
    pub leases: HashMap<u16, Lease>,
    pub send_lease: Option<Lease>,
    peer: Option<Address>,
    pub up: bool,
    pub problem: Option<Problem>,
    pub sends_ecn: bool,
    pub path_limit: Option<usize>,
    /// The path drops a longer message from this end.
    pub longest: usize,
    /// Whether it sends no receipts, as the first release.
    pub is_old: bool,
}

impl End {
    pub fn new(side: usize, key: u8, suite: u8, rekey_after: Duration, now: Instant) -> Self {
        let settings = Settings {
            suite,
            terms: Terms::default(),
            peers: vec![address(1 - side)],
            rekey_after,
        };
        let mut machine = Machine::new(&Secret::new(&[key; 32]), settings, now).unwrap();
        // The greater instance wins when both ends start at once, and chance must not decide a test.
        machine.instance = (side as u64) << 63 | machine.instance >> 1;
        let (receiving, send_keys) = Default::default();
        Self {
            machine,
            port: side,
            deadline: Some(now),
            receiving,
            sending: None,
            send_keys,
            leases: HashMap::new(),
            send_lease: None,
            peer: None,
            up: false,
            problem: None,
            sends_ecn: false,
            path_limit: None,
            longest: usize::MAX,
            is_old: false,
        }
    }

    fn reaches(&self, other: &Self) -> bool {
        let (Some((id, key)), Some(ours)) = (&self.sending, &self.send_lease) else {
            return false;
        };
        let is_admitted = |theirs: &Lease| {
            let admits_any = other.machine.means.admits_streams.is_none();
            ours.suite == theirs.suite && (admits_any || ours.streams == theirs.streams)
        };
        other.receiving.get(id) == Some(key) && is_admitted(&other.leases[id])
    }
}

#[derive(Clone)]
pub struct Packet {
    due: Instant,
    from: Address,
    to: Address,
    bytes: Vec<u8>,
}

pub struct Network {
    pub ends: [End; 2],
    pub now: Instant,
    in_flight: Vec<Packet>,
    pub history: Vec<Packet>,
    /// The chance that a message is lost, and also that it is repeated, and that it is damaged.
    pub faults: f64,
    pub blocked: fn(&Message) -> bool,
    /// Whether to insist, after every action, that each end can open what the other seals.
    pub lossless: bool,
    rng: Xoshiro256PlusPlus,
}

impl Network {
    pub fn new(seed: u64, rekey_after: Duration) -> Self {
        let now = Instant::now();
        Self {
            ends: [0, 1].map(|side| End::new(side, 7, 1, rekey_after, now)),
            now,
            in_flight: Vec::new(),
            history: Vec::new(),
            faults: 0.0,
            blocked: |_| false,
            lossless: true,
            rng: planecrypt_testkit::rng(seed),
        }
    }

    pub fn working(seed: u64, rekey_after: Duration) -> Self {
        let mut network = Self::new(seed, rekey_after);
        network.run(SECOND);
        assert!(network.works());
        network
    }

    pub fn works(&self) -> bool {
        let [a, b] = &self.ends;
        a.up && b.up
            && a.reaches(b)
            && b.reaches(a)
            && a.peer == Some(address(b.port))
            && b.peer == Some(address(a.port))
    }

    pub fn run(&mut self, time: Duration) {
        for _ in 0..time.div_duration_f64(STEP).round() as usize {
            self.now += STEP;
            let now = self.now;
            for packet in self
                .in_flight
                .extract_if(.., |packet| packet.due <= now)
                .collect::<Vec<_>>()
            {
                if let Some(side) = self
                    .ends
                    .iter()
                    .position(|end| address(end.port) == packet.to)
                {
                    self.ends[side]
                        .machine
                        .receive(now, packet.from, &packet.bytes)
                        .unwrap();
                    self.tick(side);
                }
            }
            for side in 0..2 {
                if self.ends[side]
                    .deadline
                    .is_some_and(|deadline| deadline <= now)
                {
                    self.tick(side);
                }
            }
        }
    }

    pub fn tick(&mut self, side: usize) {
        self.ends[side].deadline = self.ends[side].machine.tick(self.now).unwrap();
        assert!(
            self.ends[side]
                .deadline
                .is_none_or(|deadline| deadline > self.now),
            "a busy loop"
        );
        while let Some(action) = self.ends[side].machine.next_action() {
            let end = &mut self.ends[side];
            match action {
                Action::Send { to, message, .. } if end.is_old => {
                    self.transmit(side, to, message, &[])
                }
                Action::Send {
                    to,
                    message,
                    trailer,
                } => self.transmit(side, to, message, &trailer),
                Action::PeerTakesEcn(takes) => end.sends_ecn = takes,
                Action::PathLimit(limit) => end.path_limit = limit,
                Action::ReceiveUnder { key_id, key, lease } => {
                    end.leases.insert(key_id, lease);
                    assert!(end.receiving.insert(key_id, key).is_none())
                }
                Action::SendUnder { key_id, key, lease } => {
                    end.send_lease = Some(lease);
                    assert!(
                        !end.send_keys.contains(&key)
                            && !end.receiving.values().any(|other| *other == key)
                    );
                    end.send_keys.push(key.clone());
                    end.sending = Some((key_id, key));
                }
                Action::Retire { key_id } => assert!(end.receiving.remove(&key_id).is_some()),
                Action::StopSending => end.sending = None,
                Action::Peer { address, .. } => end.peer = Some(address),
                Action::Up | Action::Down => end.up = matches!(action, Action::Up),
                Action::Problem(problem) => end.problem = Some(problem),
            }
            let [a, b] = &self.ends;
            assert!(
                !self.lossless
                    || [(a, b), (b, a)]
                        .iter()
                        .all(|(from, to)| from.sending.is_none() || from.reaches(to))
            );
        }
    }

    fn transmit(&mut self, side: usize, to: Address, message: Message, trailer: &[u8]) {
        let mut packet = Packet {
            due: self.now,
            from: address(self.ends[side].port),
            to,
            bytes: [&message.encode(), trailer].concat(),
        };
        self.history.push(packet.clone());
        if (self.blocked)(&message)
            || packet.bytes.len() > self.ends[side].longest
            || self.rng.random_bool(self.faults)
        {
            return;
        }
        if self.rng.random_bool(self.faults) {
            self.in_flight.push(Packet {
                due: self.now + STEP * self.rng.random_range(0..100),
                ..packet.clone()
            });
        }
        if self.rng.random_bool(self.faults) {
            let at = self.rng.random_range(0..packet.bytes.len());
            packet.bytes[at] ^= 1 << self.rng.random_range(0..8);
        }
        packet.due += STEP * self.rng.random_range(0..3);
        self.in_flight.push(packet);
    }

    pub fn restart(&mut self, side: usize) {
        self.lossless = false;
        self.ends[side] = End::new(side, 7, 1, HOUR, self.now);
    }

    /// Sends every message so far again, to both ends, from a stranger's address.
    pub fn replay(&mut self, history: &[Packet]) {
        let copies = history.iter().flat_map(|old| {
            [0, 1].map(|side| Packet {
                from: address(9),
                to: address(side),
                ..old.clone()
            })
        });
        self.in_flight.extend(copies);
    }
}
