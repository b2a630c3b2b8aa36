//! Opened frames that are given to the program's own tables.

use planecrypt_compiler::{Entry, KeyUse, Match, Spec, Target, generate};
use planecrypt_p4sim::Undefined;
use planecrypt_primitives::Aead;
use planecrypt_switch::Simulation;
use planecrypt_wire::message::{self, Message};
use planecrypt_wire::{ethernet, sealed};

use super::{Bench, KEY, STREAM, SUITES, inner, on_every_target, sealed_frame};

const DENIED: u8 = 0xdd;
const ROUTED: u8 = 0xaa;

/// An entry of `forward` for ordinary frames, which sends them by `to` or else drops them.
fn rule(port: Match, destination: Match, to: Option<u128>) -> Entry {
    let mut entry = Entry::ascon_route(0, 0, [[0; 6]; 2]);
    (entry.matches[0], entry.matches[2]) = (port, destination);
    entry.action = to.map_or("discard", |_| "send").into();
    entry.args = Vec::from_iter(to);
    entry
}

/// A switch that opens, denies one destination, routes one to port 20, and sends the rest to 1.
fn router(target: Target, suite: Aead, route_opened: bool) -> Bench {
    let mut spec = Spec::new(suite.name().parse().unwrap(), target);
    spec.route_opened = route_opened;
    let program = generate(&spec).unwrap();
    let mut simulation = Simulation::generated(&program).unwrap();
    simulation.switch.set_undefined(Undefined::Junk);
    let last_byte = |byte: u8| Match::Ternary {
        value: byte.into(),
        mask: 0xff,
    };
    for entry in [
        Entry::ascon_key(7, KeyUse::Open, &KEY),
        Entry::ascon_key(0, KeyUse::SealMessage, &KEY),
        Entry::ascon_sender(7, &STREAM, 0),
        rule(Match::Any, last_byte(DENIED), None),
        rule(Match::Any, last_byte(ROUTED), Some(20)),
    ] {
        simulation.install(&entry).unwrap();
    }
    Bench(simulation, program)
}

fn to(destination: u8, length: usize) -> Vec<u8> {
    let mut frame = inner(length);
    frame[ethernet::DESTINATION.end - 1] = destination;
    frame
}

fn left(bench: &mut Bench, frame: &[u8]) -> Vec<(u16, Vec<u8>)> {
    let frames = bench.0.send(8, frame, false).unwrap().0.frames.into_iter();
    frames.map(|frame| (frame.port, frame.bytes)).collect()
}

#[test]
fn a_sealed_frame_goes_where_it_would_in_clear_and_a_denied_one_nowhere() {
    for (target, suite) in on_every_target(SUITES) {
        let mut bench = router(target, suite, true);
        let cases = [(DENIED, 60, None), (ROUTED, 14, Some(20)), (0, 99, Some(1))];
        for (counter, (destination, length, port)) in (0..).zip(cases) {
            let frame = to(destination, length);
            let expected = Vec::from_iter(port.map(|port| (port, frame.clone())));
            assert_eq!(left(&mut bench, &frame), expected);
            let sealed = sealed_frame(suite, counter, &frame);
            assert_eq!(left(&mut bench, &sealed), expected, "{target}");
            assert_eq!(bench.send(&sealed), Err("replayed".into()));
        }
    }
}

#[test]
fn by_default_it_keeps_the_port_that_it_had_while_sealed_and_saves_a_lap() {
    for &target in Target::ALL {
        let frame = to(DENIED, 60);
        let [kept, routed] = [false, true].map(|route_opened| {
            let mut bench = router(target, SUITES[0], route_opened);
            let frames = left(&mut bench, &sealed_frame(SUITES[0], 0, &frame));
            (frames, bench.0.tally().recirculations)
        });
        assert_eq!(kept.0, [(1, frame)]);
        assert_eq!(routed, (vec![], kept.1 + 1));
    }
}

#[test]
fn an_opened_frame_arrives_by_the_recirculation_port() {
    for (target, port) in [
        (Target::Tofino, 68),
        (Target::Tofino2, 6),
        (Target::V1model, 510),
    ] {
        let mut bench = router(target, SUITES[0], true);
        let from_the_loop = Match::Ternary {
            value: port,
            mask: 511,
        };
        let entry = rule(from_the_loop, Match::Any, Some(30));
        bench.0.install(&entry).unwrap();
        let frame = to(0, 60);
        let ports =
            [sealed_frame(SUITES[0], 0, &frame), frame].map(|it| left(&mut bench, &it)[0].0);
        assert_eq!(ports, [30, 1]);
    }
}

#[test]
fn a_loop_header_cannot_come_in_under_a_seal() {
    for &target in Target::ALL {
        let mut frame = [message::LOOP_MARKER; 130];
        frame[ethernet::ETHERTYPE].copy_from_slice(&sealed::ETHERTYPE.to_be_bytes());
        let sent = router(target, SUITES[0], true).send(&sealed_frame(SUITES[0], 0, &frame));
        assert_eq!(sent, Err("bad_header".into()));
    }
}

#[test]
fn a_message_is_answered_as_by_default() {
    let ascon = planecrypt_compiler::Ascon::Aead128;
    let message = Message {
        form: message::PLAINTEXT | ascon.number(),
        payload: b"short",
        ..Message::default()
    };
    let frame = message.frame(ascon.mode()).unwrap();
    for &target in Target::ALL {
        let [usual, routed] = [false, true].map(|it| router(target, SUITES[0], it).send(&frame));
        assert_eq!(routed.unwrap(), usual.unwrap());
    }
}
