//! Two machines on a simulated network, with a simulated clock.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use planecrypt_engine::Secret;
use planecrypt_primitives::Key;
use planecrypt_wire::link::{Message, Terms};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::timers::{MAX_SESSIONS, OLD_KEY_GRACE, OVERDUE, SILENCE};
use super::{Action, Address, Machine, Problem, Settings};

const STEP: Duration = Duration::from_millis(10);
const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

fn address(port: usize) -> Address {
    Address::Udp(([192, 0, 2, 1], port as u16).into())
}

/// A machine, and what its actions have told the data path.
struct End {
    machine: Machine,
    port: usize,
    deadline: Option<Instant>,
    receiving: HashMap<u16, Key>,
    sending: Option<(u16, Key)>,
    send_keys: Vec<Key>,
    peer: Option<Address>,
    up: bool,
    problem: Option<Problem>,
}

impl End {
    fn new(side: usize, key: u8, suite: u8, rekey_after: Duration, now: Instant) -> Self {
        let settings = Settings {
            suite,
            terms: Terms::default(),
            peer: Some(address(1 - side)),
            rekey_after,
        };
        let machine = Machine::new(&Secret::new(&[key; 32]), settings, now).unwrap();
        let (receiving, send_keys) = Default::default();
        Self {
            machine,
            port: side,
            deadline: Some(now),
            receiving,
            sending: None,
            send_keys,
            peer: None,
            up: false,
            problem: None,
        }
    }

    fn reaches(&self, other: &Self) -> bool {
        self.sending
            .as_ref()
            .is_some_and(|(id, key)| other.receiving.get(id) == Some(key))
    }
}

#[derive(Clone)]
struct Packet {
    due: Instant,
    from: Address,
    to: Address,
    bytes: Vec<u8>,
}

struct Network {
    ends: [End; 2],
    now: Instant,
    in_flight: Vec<Packet>,
    history: Vec<Packet>,
    /// The chance that a message is lost, and also that it is repeated, and that it is damaged.
    faults: f64,
    blocked: fn(&Message) -> bool,
    /// Whether to insist, after every action, that each end can open what the other seals.
    lossless: bool,
    rng: Xoshiro256PlusPlus,
}

impl Network {
    fn new(seed: u64, rekey_after: Duration) -> Self {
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

    fn working(seed: u64, rekey_after: Duration) -> Self {
        let mut network = Self::new(seed, rekey_after);
        network.run(SECOND);
        assert!(network.works());
        network
    }

    fn works(&self) -> bool {
        let [a, b] = &self.ends;
        a.up && b.up
            && a.reaches(b)
            && b.reaches(a)
            && a.peer == Some(address(b.port))
            && b.peer == Some(address(a.port))
    }

    fn run(&mut self, time: Duration) {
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

    fn tick(&mut self, side: usize) {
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
                Action::Send { to, message } => self.transmit(side, to, message),
                Action::ReceiveUnder { key_id, key } => {
                    assert!(end.receiving.insert(key_id, key).is_none())
                }
                Action::SendUnder { key_id, key } => {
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

    fn transmit(&mut self, side: usize, to: Address, message: Message) {
        let mut packet = Packet {
            due: self.now,
            from: address(self.ends[side].port),
            to,
            bytes: message.encode().to_vec(),
        };
        self.history.push(packet.clone());
        if (self.blocked)(&message) || self.rng.random_bool(self.faults) {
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

    fn restart(&mut self, side: usize) {
        self.lossless = false;
        self.ends[side] = End::new(side, 7, 1, HOUR, self.now);
    }

    /// Sends every message so far again, to both ends, from a stranger's address.
    fn replay(&mut self, history: &[Packet]) {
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

#[test]
fn ends_that_start_at_once_agree_on_one_session() {
    for seed in 0..20 {
        let mut network = Network::working(seed, HOUR);
        network.run(SILENCE * 2);
        assert!(network.works());
        assert!(
            network
                .ends
                .iter()
                .all(|end| end.receiving.len() == 1 && end.problem.is_none())
        );
    }
}

#[test]
fn rekeying_loses_no_frame_on_a_bad_network() {
    for seed in 0..6 {
        let mut network = Network::new(seed, SECOND);
        network.faults = 0.15;
        for round in 0..20 {
            network.run(SECOND);
            if round % 3 == 0 {
                network.ends.iter_mut().for_each(|end| end.machine.rekey());
            }
        }
        network.faults = 0.0;
        network.run(SECOND * 3);
        assert!(network.works(), "seed {seed}");
        assert!(network.ends[0].send_keys.len() > 8, "seed {seed}");
    }
}

#[test]
fn an_old_key_is_kept_for_late_frames_and_then_forgotten() {
    let mut network = Network::working(0, HOUR);
    network.run(OLD_KEY_GRACE * 2);
    network.ends[1].machine.rekey();
    network.tick(1);
    network.run(OLD_KEY_GRACE - SECOND);
    assert!(network.ends.iter().all(|end| end.receiving.len() == 2));
    network.run(SECOND * 2);
    assert!(network.ends.iter().all(|end| end.receiving.len() == 1));
}

#[test]
fn key_ids_wrap_under_ceaseless_rekeying() {
    let mut network = Network::working(0, HOUR);
    network.ends[1].machine.next_id = u16::MAX - 9;
    while network.ends[0].send_keys.len() < MAX_SESSIONS + 20 {
        network.ends[0].machine.rekey();
        network.tick(0);
        network.run(STEP);
        assert!(network.ends[1].receiving.len() <= MAX_SESSIONS);
    }
}

#[test]
fn either_end_may_restart() {
    let mut network = Network::working(0, HOUR);
    for sides in [&[0][..], &[1], &[0, 1]] {
        sides.iter().for_each(|&side| network.restart(side));
        network.run(SECOND / 2);
        assert!(network.works(), "{sides:?}");
    }
}

#[test]
fn an_end_without_a_peer_waits_follows_it_and_is_found_again_after_a_restart() {
    let mut network = Network::new(0, HOUR);
    network.ends[0].machine.settings.peer = None;
    network.run(SECOND);
    assert!(network.works());
    network.ends[1].port = 5;
    network.run(SECOND * 4);
    assert!(network.works());

    network.restart(0);
    network.ends[0].machine.settings.peer = None;
    network.run(SILENCE + SECOND);
    assert!(network.works());
}

#[test]
fn replays_neither_disturb_a_link_nor_stop_its_rekeying() {
    let mut network = Network::working(0, HOUR);
    network.restart(0);
    network.run(OLD_KEY_GRACE * 2);
    network.lossless = true;
    let history = network.history.clone();
    let handshakes = |network: &Network| {
        network
            .ends
            .each_ref()
            .map(|end| (end.send_keys.len(), end.receiving.len()))
    };
    let before = handshakes(&network);
    for round in 0..100 {
        if round == 50 {
            assert_eq!(handshakes(&network), before);
            network.ends[0].machine.rekey();
        }
        network.replay(&history);
        network.run(STEP);
        assert!(network.works());
    }
    assert_eq!(
        handshakes(&network),
        before.map(|(sent, received)| (sent + 1, received + 1))
    );
}

#[test]
fn a_recorded_handshake_does_not_bring_a_fresh_end_up() {
    let mut network = Network::working(0, HOUR);
    let history = network.history.clone();
    network.blocked = |_| true;
    network.restart(0);
    network.restart(1);
    network.replay(&history);
    network.run(SECOND);
    assert!(
        network
            .ends
            .iter()
            .all(|end| !end.up && end.receiving.is_empty())
    );
}

#[test]
fn a_link_goes_down_in_silence_and_comes_back() {
    let mut network = Network::working(0, HOUR);
    network.blocked = |_| true;
    network.run(SILENCE + SECOND * 5);
    assert!(!network.ends[0].up);
    assert_eq!(network.ends[0].problem, Some(Problem::NoAnswer(address(1))));
    network.blocked = |_| false;
    network.run(SECOND * 2);
    assert!(network.works());
}

#[test]
fn blocking_handshakes_cannot_keep_a_key_alive() {
    let mut network = Network::working(0, SECOND * 30);
    network.lossless = false;
    network.blocked = |message| !matches!(message, Message::Keepalive { .. });
    network.run(OVERDUE);
    assert!(network.works());
    network.run(SECOND * 30);
    assert!(
        network
            .ends
            .iter()
            .all(|end| !end.up && end.sending.is_none() && end.receiving.is_empty())
    );
}

#[test]
fn a_mismatch_is_named() {
    let problems = |key, suite| {
        let mut network = Network::new(0, HOUR);
        network.ends[1] = End::new(1, key, suite, HOUR, network.now);
        network.run(SECOND);
        assert!(network.ends.iter().all(|end| end.receiving.is_empty()));
        network.ends.map(|end| end.problem.unwrap())
    };
    assert_eq!(
        problems(8, 1),
        [Problem::OtherKey(address(1)), Problem::OtherKey(address(0))]
    );
    assert_eq!(
        problems(7, 2),
        [
            Problem::OtherSuite(address(1), 2),
            Problem::OtherSuite(address(0), 1)
        ]
    );
}

#[test]
fn an_end_does_not_shake_hands_with_itself() {
    let mut network = Network::new(0, HOUR);
    network.ends[0].machine.settings.peer = Some(address(0));
    network.ends[1].machine.settings.peer = None;
    network.run(SECOND);
    assert_eq!(network.ends[0].problem, Some(Problem::Reflected));
    assert!(network.ends[0].receiving.is_empty());
}
