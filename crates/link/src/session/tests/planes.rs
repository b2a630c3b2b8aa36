//! Ends whose data planes differ.

use std::collections::HashSet;

use planecrypt_wire::link::{Greeting, Message};

use super::network::{HOUR, Network, SECOND, STEP, address};
use crate::session::timers::KEEPALIVE;
use crate::session::{Means, Problem};

const ASCON: u8 = 4;

fn host(other_suites: &[u8]) -> (u8, Means) {
    let means = Means {
        other_suites: other_suites.into(),
        drawn_streams: 3,
        ..Means::default()
    };
    (1, means)
}

fn switch() -> (u8, Means) {
    let means = Means {
        has_one_suite: true,
        key_ids: 100..=107,
        max_keys: 6,
        admits_streams: Some(8),
        passes_ecn: false,
        ..Means::default()
    };
    (ASCON, means)
}

fn network(seed: u64, ends: [(u8, Means); 2]) -> Network {
    let mut network = Network::new(seed, HOUR);
    for (end, (suite, means)) in network.ends.iter_mut().zip(ends) {
        end.machine.set_means(suite, means);
    }
    network
}

fn suites(network: &Network) -> [Option<u8>; 2] {
    (network.ends.each_ref()).map(|end| end.send_lease.as_ref().map(|lease| lease.suite))
}

/// The network insists, after every action, that a sender's streams have been admitted.
#[test]
fn a_switch_admits_each_stream_before_its_first_frame_and_uses_its_ids_again() {
    for seed in 0..6 {
        let other = [host(&[ASCON]), switch()][seed % 2].clone();
        let mut network = network(seed as u64, [switch(), other]);
        network.faults = 0.05;
        let mut streams = HashSet::new();
        for round in 0..60 {
            network.ends[round % 2].machine.rekey();
            network.tick(round % 2);
            network.run(SECOND / 2);
            let [end, other] = &network.ends;
            assert!(end.receiving.len() <= 6);
            assert!(end.receiving.keys().all(|id| (100..=107).contains(id)));
            streams.extend(other.send_lease.iter().map(|lease| lease.streams[0]));
        }
        network.faults = 0.0;
        network.run(SECOND * 3);
        assert!(network.works() && streams.len() > 16, "seed {seed}");
        assert_eq!(suites(&network), [Some(ASCON); 2]);
        assert!(!network.ends[1].sends_ecn);
    }
}

#[test]
fn a_suite_is_followed_only_if_it_is_the_peers_only_one_and_none_was_named() {
    for waiting in 0..2 {
        let mut network = network(0, [switch(), host(&[2, ASCON])]);
        network.ends[waiting].machine.settings.peers.clear();
        network.run(SECOND);
        assert_eq!(suites(&network), [Some(ASCON); 2]);
        assert!(network.works() && network.ends.iter().all(|end| end.problem.is_none()));

        // A host takes the switch's place.
        network.restart(0);
        network.run(SECOND);
        assert_eq!(suites(&network), [Some(1); 2]);
    }
    for ends in [
        [switch(), host(&[])],
        [switch(), host(&[2])],
        [(ASCON, Means::default()), host(&[ASCON])],
    ] {
        let mut network = network(0, ends);
        network.run(SECOND);
        assert_eq!(suites(&network), [None; 2]);
        assert_eq!(
            network.ends.map(|end| end.problem.unwrap()),
            [
                Problem::OtherSuite(address(1), 1),
                Problem::OtherSuite(address(0), ASCON)
            ]
        );
    }
}

#[test]
fn a_switch_says_why_it_cannot_admit_a_peer() {
    for waiting in 0..2 {
        for (is_old, drawn_streams, expected) in [
            (true, 1, Problem::NoStreams(address(1))),
            (false, 9, Problem::TooManyStreams(address(1), 9, 8)),
        ] {
            let means = Means {
                drawn_streams,
                ..Means::default()
            };
            let mut network = network(0, [switch(), (ASCON, means)]);
            network.ends[1].is_old = is_old;
            network.ends[waiting].machine.settings.peers.clear();
            network.run(SECOND * 2);
            assert_eq!(network.ends[0].problem, Some(expected));
            assert!(network.ends[0].receiving.is_empty());
            assert!(network.ends.iter().all(|end| !end.up));
            assert!(network.history.len() < 30, "a storm of handshakes");
        }
    }
}

#[test]
fn a_greeting_that_was_cut_off_blocks_the_link_only_for_a_while() {
    for (waiting, cut) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let mut network = network(0, [switch(), (ASCON, Means::default())]);
        network.lossless = false;
        network.ends[waiting].machine.settings.peers.clear();
        network.ends[cut].is_old = true;
        network.run(SECOND);
        assert!(!network.works());
        network.ends[cut].is_old = false;
        network.run(SECOND * 10);
        assert!(network.works(), "{waiting} waits, and {cut} was cut");
    }
}

#[test]
fn a_data_plane_that_has_lost_its_keys_gets_new_ones_at_once() {
    let mut network = network(0, [switch(), host(&[ASCON])]);
    network.ends[0].machine.settings.peers.clear();
    network.run(SECOND);
    network.lossless = false;
    let end = &mut network.ends[0];
    end.machine.forget();
    (end.receiving, end.sending, end.up) = Default::default();
    network.tick(0);
    network.run(SECOND / 2);
    assert!(network.works());
    assert_eq!(network.ends[0].receiving.len(), 1);
}

#[test]
fn an_end_that_only_listens_is_found_within_five_seconds_whenever_it_restarts() {
    for steps in (0..KEEPALIVE.div_duration_f64(STEP) as u32 + 20).step_by(7) {
        let mut network = Network::working(steps.into(), HOUR);
        network.run(KEEPALIVE + STEP * steps);
        network.restart(0);
        network.ends[0].machine.settings.peers.clear();
        network.run(SECOND * 5);
        assert!(network.works(), "after {steps} steps");
    }
}

#[test]
fn an_altered_greeting_is_padding() {
    let mut network = network(0, [host(&[]), switch()]);
    let [sender, receiver] = network.ends.each_mut().map(|end| &mut end.machine);
    let message = Message::Initiation { noise: [1; _] };
    let asking = Greeting {
        flags: Greeting::WANTS_STREAMS,
        streams: Vec::new(),
    };
    let greeting = sender.greet(&message, &[[5; 12]], Some(&asking));
    let bytes = [&message.encode(), &greeting[..]].concat();
    let read = |bytes: &[u8]| receiver.greeting_after(&Message::parse(bytes)?, bytes);
    assert_eq!(read(&bytes).unwrap().streams, [[5; 12]]);
    for at in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[at] ^= 1;
        assert_eq!(read(&altered), None, "byte {at}");
    }
}
