//! The end of a frame, where a Tofino has its check sequence.

use planecrypt_compiler::{Ascon, Entry, Function, KeyUse, Program, Spec, Target, generate};
use planecrypt_wire::message::{self, Message};

use super::{Bench, KEY, STREAM, SUITES, inner, on_every_target, sealed_frame};

fn without(mut program: Program, statement: &str, in_file: &str) -> Program {
    let file = program.files.iter_mut().find(|file| file.path == in_file);
    let text = &mut file.unwrap().text;
    assert!(text.contains(statement));
    *text = text.replace(statement, "");
    program
}

#[test]
fn a_message_that_claims_more_than_it_has_is_dropped() {
    for (ascon, &target) in Ascon::ALL
        .into_iter()
        .flat_map(|ascon| Target::ALL.iter().map(move |target| (ascon, target)))
    {
        let program = generate(&Spec::new(Function::Ascon(ascon), target)).unwrap();
        let start = |program: &Program| {
            let mut simulation = planecrypt_switch::Simulation::generated(program).unwrap();
            if ascon.aead().is_some() {
                let key = Entry::ascon_key(0, KeyUse::SealMessage, &KEY);
                simulation.install(&key).unwrap();
            }
            Bench(simulation, program.clone())
        };
        let form = ascon
            .aead()
            .map_or(message::UNHASHED, |_| message::PLAINTEXT);
        let frame = |length| {
            let message = Message {
                form: form | ascon.number(),
                payload: &vec![0; length],
                ..Message::default()
            };
            message.frame(ascon.mode()).unwrap()
        };
        let mut bench = start(&program);
        for good in [0, 3, 16, 31].map(frame) {
            assert_eq!(bench.send(&good).map(|left| left.len()), Ok(good.len()));
            for missing in 1..=5 {
                let sent = bench.send(&good[..good.len() - missing]);
                assert_eq!(sent, Err("truncated".into()), "{ascon} {target} {missing}");
            }
        }
        if target != Target::V1model {
            let trailer = "pkt.extract(hdr.trailer);";
            let unguarded = without(program, trailer, "planecrypt/parsers.p4");
            let good = frame(16);
            assert!(start(&unguarded).send(&good[..good.len() - 4]).is_ok());
        }
    }
}

#[test]
fn a_short_frame_is_forwarded_at_its_own_length() {
    for (target, suite) in on_every_target(SUITES) {
        let program = generate(&Spec::new(suite.name().parse().unwrap(), target)).unwrap();
        let simulation = planecrypt_switch::Simulation::generated(&program).unwrap();
        let mut bench = Bench(simulation, program);
        for frame in (14..60).map(inner) {
            assert_eq!(bench.send(&frame), Ok(frame));
        }
    }
}

#[test]
fn a_short_frame_is_opened_at_its_own_length_in_a_program_that_uses_egress() {
    let bypass = "tm_md.bypass_egress = 1;";
    let open = |program: Program, lengths: std::ops::Range<usize>| {
        let mut bench = Bench::of(program);
        let sender = Entry::ascon_sender(7, &STREAM, 0);
        bench.0.install(&sender).unwrap();
        lengths.map(move |length| {
            let frame = sealed_frame(SUITES[0], length as u32, &inner(length));
            (bench.send(&frame).unwrap(), inner(length))
        })
    };
    let spec = Spec::new(Function::Ascon(Ascon::Aead128), Target::Tofino);
    let mut host = without(generate(&spec).unwrap(), bypass, "ascon-aead128.p4");
    // With four bytes parsed, the compiler's steps end at the furthest place that they can.
    let main = &mut host.files[0].text;
    *main = main.replace(
        "struct headers_t {",
        "header four_h { bit<32> bytes; }\nstruct headers_t { four_h four;",
    );
    *main = main.replace(
        "default: accept;\n        }\n    }\n\n    state parse_ascon",
        "default: four; } }\nstate four { pkt.extract(hdr.four); transition accept; }\nstate parse_ascon",
    );
    for (left, expected) in open(host.clone(), 14..48) {
        assert_eq!(left, expected);
    }
    let unguarded = without(host, bypass, "planecrypt/ingress.p4");
    let lengths: Vec<_> = open(unguarded, 43..45)
        .map(|(left, _)| left.len())
        .collect();
    assert_eq!(lengths, [44, 44]);
}
