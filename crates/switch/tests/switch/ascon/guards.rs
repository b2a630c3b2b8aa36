//! Forged, replayed and unrouted frames, and the rules for nonces.

use planecrypt_compiler::{Ascon, Entry, Target};
use planecrypt_p4sim::Value;
use planecrypt_wire::message::{self, Message};
use planecrypt_wire::sealed::{self, Header};

use super::{Bench, STREAM, SUITES, inner, on_every_target, sealed_frame};

#[test]
fn a_changed_cut_or_lengthened_frame_is_dropped_and_spends_no_counter() {
    for (target, suite) in on_every_target(SUITES) {
        let mut bench = Bench::new(target, suite, |_| ());
        let good = sealed_frame(suite, 5, &inner(21));
        for index in 14..good.len() {
            let mut changed = good.clone();
            changed[index] ^= 1 << (index % 8);
            let reason = bench.send(&changed).unwrap_err();
            assert!(
                index < sealed::NONCE.start || reason == "bad_tag",
                "{index}: {reason}"
            );
            let reason = bench.send(&good[..index]).unwrap_err();
            assert!(
                ["truncated", "bad_length"].contains(&&*reason),
                "{target} {index}: {reason}"
            );
        }
        assert_eq!(
            bench.send(&[&*good, &[0]].concat()),
            Err("bad_length".into())
        );
        assert_eq!(bench.send(&good), Ok(inner(21)));
    }
}

#[test]
fn replays_are_dropped_and_late_frames_are_not() {
    for &target in Target::ALL {
        let mut bench = Bench::new(target, SUITES[0], |_| ());
        let mut open = |counter| {
            bench
                .send(&sealed_frame(SUITES[0], counter, &inner(14)))
                .err()
        };
        for counter in [0, 300, 45, 256, u32::MAX] {
            assert_eq!(
                [open(counter), open(counter)],
                [None, Some("replayed".into())],
                "{counter}"
            );
        }
        assert_eq!(
            open(44),
            Some("replayed".into()),
            "its cell has moved on to 300"
        );
    }
}

#[test]
fn nothing_is_sealed_without_a_fresh_nonce_or_under_a_senders_own() {
    for &target in Target::ALL {
        let mut bench = Bench::new(target, SUITES[0], |_| ());
        let form = message::PLAINTEXT | Ascon::Aead128.number();
        let chosen = Message {
            form,
            key_id: 7,
            ..Message::default()
        }
        .frame(Ascon::Aead128.mode());
        assert_eq!(bench.send(&chosen.unwrap()), Err("unknown_key".into()));
        if target != Target::V1model {
            assert_eq!(bench.send_by(136, &inner(60)), Err("no_nonce".into()));
        }
        bench
            .0
            .switch
            .write_register("sent", 0, 0, &[Value::from(u32::MAX - 1)])
            .unwrap();
        assert_eq!(
            bench.send(&inner(60)),
            Ok(sealed_frame(SUITES[0], u32::MAX - 1, &inner(60)))
        );
        for _ in 0..2 {
            assert_eq!(bench.send(&inner(60)), Err("no_nonce".into()));
        }
    }
}

#[test]
fn each_pipe_and_each_count_has_its_own_nonces() {
    for target in [Target::Tofino, Target::Tofino2] {
        let mut bench = Bench::new(target, SUITES[0], |_| ());
        let nonce = |bench: &mut Bench, port| {
            let header = Header::parse(&bench.send_by(port, &inner(14)).unwrap()).unwrap();
            (header.stream_id, header.counter)
        };
        bench.0.install(&Entry::ascon_stream(1, &[4; 12])).unwrap();
        assert_eq!(
            [8, 136, 8, 136].map(|port| nonce(&mut bench, port)),
            [(STREAM, 0), ([4; 12], 0), (STREAM, 1), ([4; 12], 1)]
        );
        let mut next = Entry::ascon_stream(0, &[5; 12]);
        *next.args.last_mut().unwrap() = 1;
        assert!(bench.0.remove(&next).unwrap());
        bench.0.install(&next).unwrap();
        assert_eq!(nonce(&mut bench, 8), ([5; 12], 0));
    }
}

#[test]
fn a_frame_without_a_route_is_not_opened() {
    for &target in Target::ALL {
        let mut bench = Bench::new(target, SUITES[0], |_| ());
        bench
            .0
            .switch
            .set_default("forward", "discard", &[])
            .unwrap();
        let good = sealed_frame(SUITES[0], 1, &inner(14));
        assert_eq!(bench.send(&good), Err("ingress".into()));
        assert_eq!(bench.0.tally().recirculations, 0);
    }
}
