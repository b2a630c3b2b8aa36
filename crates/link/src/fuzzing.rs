//! Entry points for the fuzzer. Each panics if the link mishandles its input.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use planecrypt_engine::Secret;
use planecrypt_net::inet::{self, Merged};
use planecrypt_net::{Offload, PartialChecksum, Segmentation, Transport};
use planecrypt_primitives::Key;
use planecrypt_wire::link::{Message, Offer, Terms};

use crate::session::{Action, Address, Machine, Settings};

/// A frame from the plain side, with offloads that `choice` picks: it is cut to fit, and what can
/// be merged again cuts into the same pieces.
pub fn plain_frame(choice: usize, frame: &[u8]) {
    let max_len = 80 + choice;
    let segmentation = [Transport::Tcp4, Transport::Tcp6, Transport::Udp]
        .get(choice % 4)
        .map(|&transport| Segmentation {
            transport,
            header_len: 0,
            size: choice as u16,
        });
    let checksum = choice.is_multiple_of(3).then_some(PartialChecksum {
        start: 34,
        offset: 6,
    });
    let offload = Offload {
        checksum,
        segmentation,
    };
    let mut pieces = Vec::new();
    let _ = inet::fit(&mut frame.to_vec(), offload, max_len, &mut pieces);
    let pieces: Vec<_> = pieces.iter().map(Vec::as_slice).collect();
    assert!(pieces.iter().all(|piece| piece.len() <= max_len));
    if let Some(merged) = Merged::leading(&pieces, true) {
        let mut whole = merged.parts().collect::<Vec<_>>().concat();
        let mut again = Vec::new();
        inet::fit(&mut whole, merged.offload, max_len, &mut again).unwrap();
        assert_eq!(again, merged.run());
    }
    Merged::leading(&[frame, frame], true);
    inet::too_big(frame, max_len);
    inet::udp_payload(frame);
}

struct End {
    machine: Machine,
    receiving: HashMap<u16, Box<Key>>,
    sent_under: Vec<(u16, Box<Key>)>,
    is_up: bool,
}

/// Two ends, and a network that does as the input says.
struct Network {
    ends: [End; 2],
    now: Instant,
    in_flight: VecDeque<(usize, Vec<u8>)>,
    history: Vec<Vec<u8>>,
}

fn address(side: usize) -> Address {
    Address::udp(([192, 0, 2, 1], side as u16).into())
}

impl End {
    fn new(side: usize, now: Instant) -> Self {
        let settings = Settings {
            suite: 1,
            terms: Terms::default(),
            peers: vec![address(1 - side)],
            rekey_after: Duration::from_secs(3600),
        };
        Self {
            machine: Machine::new(&Secret::new(&[7; 32]), settings, now).unwrap(),
            receiving: HashMap::new(),
            sent_under: Vec::new(),
            is_up: false,
        }
    }

    fn reaches(&self, other: &Self) -> bool {
        let sending = self.sent_under.last();
        self.is_up && sending.is_some_and(|(id, key)| other.receiving.get(id) == Some(key))
    }
}

impl Network {
    fn wait(&mut self, time: Duration) {
        self.now += time;
        (0..2).for_each(|side| self.tick(side));
    }

    fn deliver(&mut self, side: usize, bytes: &[u8]) {
        let machine = &mut self.ends[side].machine;
        machine.receive(self.now, address(1 - side), bytes).unwrap();
        self.tick(side);
    }

    fn tick(&mut self, side: usize) {
        let end = &mut self.ends[side];
        let deadline = end.machine.tick(self.now).unwrap();
        assert!(deadline.is_none_or(|it| it > self.now), "a busy loop");
        while let Some(action) = end.machine.next_action() {
            match action {
                Action::Send {
                    message, trailer, ..
                } => {
                    let bytes = [&message.encode(), &trailer[..]].concat();
                    assert_eq!(Message::parse(&bytes), Some(message));
                    self.history.push(bytes.clone());
                    self.in_flight.push_back((1 - side, bytes));
                }
                Action::ReceiveUnder { key_id, key, .. } => {
                    assert!(end.receiving.insert(key_id, key).is_none());
                }
                Action::SendUnder { key_id, key, .. } => {
                    assert!(end.sent_under.iter().all(|(_, old)| *old != key));
                    assert!(end.receiving.values().all(|other| *other != key));
                    end.sent_under.push((key_id, key));
                }
                Action::Retire { key_id } => assert!(end.receiving.remove(&key_id).is_some()),
                Action::Up => end.is_up = true,
                Action::Down => end.is_up = false,
                _ => {}
            }
        }
    }

    /// Does one thing to the network, which `step` names.
    fn interfere(&mut self, [kind, first, second]: [u8; 3], rest: &[u8]) {
        let (side, first) = (usize::from(kind >> 7), usize::from(first));
        let old = self.history[self.history.len() - 1 - first % self.history.len()].clone();
        match kind % 8 {
            0 | 1 => {
                if let Some((to, bytes)) = self.in_flight.remove(first % 4) {
                    self.deliver(to, &bytes);
                }
            }
            2 => drop(self.in_flight.pop_front()),
            3 => self.deliver(side, &old),
            4 => {
                let (mut altered, at) = (old.clone(), usize::from(second) % old.len());
                altered[at] ^= (kind >> 3).max(1);
                self.deliver(side, &altered);
            }
            5 => self.deliver(side, &rest[..first.min(rest.len())]),
            6 => self.wait(Duration::from_millis(first as u64 * u64::from(second))),
            _ if first.is_multiple_of(2) => self.ends[side].machine.rekey(),
            _ => self.ends[side] = End::new(side, self.now),
        }
    }

    fn works(&self) -> bool {
        let [a, b] = &self.ends;
        a.reaches(b) && b.reaches(a)
    }
}

/// Loses, reorders, replays, alters and invents control messages, three bytes to a step. No key
/// serves twice, and once the network behaves, the link comes up.
pub fn handshake(input: &[u8]) {
    const MOST_STEPS: usize = 64;
    const STEP: Duration = Duration::from_millis(200);

    if let Some(offer) = Offer::parse(input) {
        assert_eq!(Offer::parse(&offer.encode()), Some(offer));
    }
    let now = Instant::now();
    let mut network = Network {
        ends: [0, 1].map(|side| End::new(side, now)),
        now,
        in_flight: VecDeque::new(),
        history: vec![vec![0]],
    };
    network.wait(Duration::ZERO);
    for (at, &step) in input.as_chunks().0.iter().enumerate().take(MOST_STEPS) {
        network.interfere(step, &input[3 * (at + 1)..]);
    }
    for _ in 0..600 {
        network.wait(STEP);
        for (to, bytes) in std::mem::take(&mut network.in_flight) {
            network.deliver(to, &bytes);
        }
        if network.works() {
            return;
        }
    }
    panic!("the link has not come up in two minutes");
}

/// A clean handshake, and one after which each kind of step is taken.
pub fn handshake_seeds() -> Vec<Vec<u8>> {
    let clean = [0; 36].to_vec();
    let every_kind: Vec<_> = (0..16).flat_map(|kind| [kind * 9, kind, 40]).collect();
    vec![[&clean[..], &every_kind].concat(), every_kind, clean]
}
