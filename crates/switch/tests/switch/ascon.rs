//! The Ascon programs against the published vectors and the CPU.

use planecrypt_compiler::{Ascon, Entry, Function, KeyUse, Program, Spec, Target, generate};
use planecrypt_engine::{Direction, DropReason, Frame, HEADROOM, Opener, Sealer, Secret};
use planecrypt_p4sim::{Undefined, Value};
use planecrypt_primitives::{Aead, AeadJob, Hash, HashJob, Kernel, Key};
use planecrypt_switch::Simulation;
use planecrypt_switch::ascon::{MessageSwitch, SealSwitch};
use planecrypt_testkit::{bytes, rng, vectors};
use planecrypt_wire::message::{self, Message};
use planecrypt_wire::sealed::{self, Header};

const SUITES: [Aead; 2] = [Aead::AsconAead128, Aead::Ascon128V12];
const KEY: [u8; 16] = [0x5c; 16];
const STREAM: [u8; 12] = [3; 12];

fn on_every_target<T: Copy>(items: [T; 2]) -> impl Iterator<Item = (Target, T)> {
    Target::ALL
        .iter()
        .flat_map(move |&target| items.map(|item| (target, item)))
}

fn messages(target: Target, name: &'static str) -> MessageSwitch {
    let mut switch = MessageSwitch::new(target, name).unwrap();
    switch.simulation.switch.set_undefined(Undefined::Junk);
    switch
}

fn inner(len: usize) -> Vec<u8> {
    let mut frame = bytes(&mut rng(len as u64), len);
    frame[12..14].copy_from_slice(&[0x08, 0x00]);
    frame
}

/// A frame sealed on the CPU under `KEY`, as key 7.
fn sealed_frame(suite: Aead, counter: u32, inner: &[u8]) -> Vec<u8> {
    let header = Header {
        suite,
        key_id: 7,
        link_type: 1,
        inner_len: inner.len(),
        stream_id: STREAM,
        counter,
    };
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
        let program = generate(&spec).unwrap();
        let mut simulation = Simulation::generated(&program).unwrap();
        simulation.switch.set_undefined(Undefined::Junk);
        for entry in [
            Entry::ascon_key(7, KeyUse::Seal, &KEY),
            Entry::ascon_key(7, KeyUse::Open, &KEY),
            Entry::ascon_stream(0, &STREAM),
            Entry::ascon_sender(7, &STREAM, 255),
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

#[test]
fn aead_vectors() {
    for (target, suite) in on_every_target(SUITES) {
        let mut switch = messages(target, suite.name());
        for record in vectors(suite.name()) {
            let [key, nonce, ad, plain, sealed] =
                ["Key", "Nonce", "AD", "PT", "CT"].map(|it| record.bytes(it));
            let key = suite.key(&key).unwrap();
            assert_eq!(
                switch.seal(&key, &nonce, &ad, &plain).unwrap(),
                sealed,
                "{target}: {record:?}"
            );
            assert_eq!(
                switch.open(&key, &nonce, &ad, &sealed).unwrap(),
                Some(plain),
                "{target}: {record:?}"
            );
        }
    }
}

#[test]
fn hash_vectors_and_the_longest_message() {
    for (target, hash) in on_every_target([Hash::AsconHash256, Hash::AsconHashV12]) {
        let mut switch = messages(target, hash.name());
        let program = generate(&Spec::new(hash.name().parse().unwrap(), target)).unwrap();
        let data = bytes(&mut rng(1), program.report.max_payload + 1);
        let error = switch.hash(&data).unwrap_err().to_string();
        assert!(
            error.contains(&format!("at most {}", data.len() - 1)),
            "{error}"
        );
        let mut jobs = [HashJob::new(&data[1..])];
        Kernel::best().hash(hash, &mut jobs);
        assert_eq!(
            switch.hash(&data[1..]).unwrap(),
            jobs[0].digest(),
            "{target}"
        );
        let (tally, modelled) = (
            switch.simulation.tally(),
            program.report.passes.last().unwrap(),
        );
        assert_eq!(
            [tally.recirculations, tally.recirculated_bytes],
            [modelled.recirculations, modelled.recirculated_bytes].map(|it| it as u64)
        );
        for record in vectors(hash.name())
            .into_iter()
            .filter(|it| it.bytes("Msg").len() < data.len())
        {
            assert_eq!(
                switch.hash(&record.bytes("Msg")).unwrap()[..],
                record.bytes("MD"),
                "{target}: {record:?}"
            );
        }
    }
}

#[test]
fn frames_of_every_length_match_the_cpu_and_the_report() {
    for (target, suite) in on_every_target(SUITES) {
        let mut bench = Bench::new(target, suite, |_| ());
        let longest = bench.1.report.max_payload;
        for (counter, len) in (14..=longest).enumerate() {
            let (inner, before) = (inner(len), bench.0.tally().clone());
            let sealed = sealed_frame(suite, counter as u32, &inner);
            assert_eq!(
                bench.send(&inner).as_ref(),
                Ok(&sealed),
                "{suite} on {target}, {len} B"
            );
            let (after, report) = (bench.0.tally(), &bench.1.report);
            assert_eq!(
                report.recirculations(len),
                Some((after.recirculations - before.recirculations) as usize)
            );
            if let Some(row) = report.passes.iter().find(|row| row.bytes == len) {
                assert_eq!(
                    row.recirculated_bytes as u64,
                    after.recirculated_bytes - before.recirculated_bytes
                );
            }
            assert_eq!(
                bench.send(&sealed),
                Ok(inner),
                "{suite} on {target}, {len} B"
            );
        }
        for len in [longest + 1, 1514, 20_000] {
            assert_eq!(bench.send(&inner(len)), Err("too_long".into()));
            assert_eq!(
                bench.send(&sealed_frame(suite, 999, &inner(len))),
                Err("too_long".into())
            );
        }
    }
}

#[test]
fn fewer_rounds_a_pass_and_more_ports_give_the_same_frames() {
    for (rounds, suite) in (1..=3).flat_map(|rounds| SUITES.map(|suite| (rounds, suite))) {
        let mut bench = Bench::new(Target::Tofino, suite, |spec| {
            (spec.rounds_per_pass, spec.max_payload) = (Some(rounds), Some(70));
            spec.recirculation_ports = vec![68, 69, 70];
        });
        assert_eq!(
            bench.send(&inner(70)),
            Ok(sealed_frame(suite, 0, &inner(70)))
        );
        assert_eq!(
            bench.1.report.recirculations(70),
            Some(bench.0.tally().recirculations as usize)
        );
    }
}

#[test]
fn passes_are_those_that_the_manual_states() {
    let passes = |ascon, target| {
        generate(&Spec::new(Function::Ascon(ascon), target))
            .unwrap()
            .report
            .recirculations(32)
            .unwrap()
            + 1
    };
    assert_eq!(
        Ascon::ALL.map(|ascon| passes(ascon, Target::Tofino)),
        [19, 22, 35, 35]
    );
    assert_eq!(
        Ascon::ALL.map(|ascon| passes(ascon, Target::Tofino2)),
        [14, 20, 27, 27]
    );
}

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
fn a_loop_header_from_outside_is_dropped_on_every_lap() {
    for &target in Target::ALL {
        let mut bench = Bench::new(target, SUITES[0], |_| ());
        let mut frame = vec![0; 200];
        frame[12..15].copy_from_slice(&[0x88, 0xb5, message::LOOP_MARKER]);
        for lap in 0..=u8::MAX {
            frame[15] = lap;
            assert_eq!(
                bench.send(&frame),
                Err("forged_loop".into()),
                "{target}: {lap}"
            );
        }
    }
}

#[test]
fn hosts_and_switches_open_each_others_frames() {
    let secret = Secret::new(&[9; 32]);
    for (target, suite) in on_every_target(SUITES) {
        let mut switch = SealSwitch::new(target, &secret, Direction::Stored);
        let mut buffer = switch.seal(suite, &inner(60)).unwrap().unwrap();
        let mut frames = [Frame::new(&mut buffer, 0..sealed::HEADER_LEN + 60)];
        Opener::for_secret(Kernel::best(), &secret, Direction::Stored).open(&mut frames);
        assert_eq!(frames[0].bytes(), Ok(&*inner(60)));

        let mut buffer = [vec![0; HEADROOM], inner(61)].concat();
        let mut frames = [Frame::new(&mut buffer, HEADROOM..HEADROOM + 61)];
        Sealer::new(Kernel::best(), secret.seal_key(suite, Direction::Stored))
            .unwrap()
            .seal(&mut frames);
        let good = frames[0].bytes().unwrap();
        let forged = [&good[..good.len() - 1], &[!good[good.len() - 1]]].concat();
        let verdicts = [&forged, good, good].map(|frame| switch.open(frame).unwrap());
        assert_eq!(
            verdicts,
            [
                Err(DropReason::BadTag),
                Ok(inner(61)),
                Err(DropReason::Replayed)
            ]
        );
    }
    let error = planecrypt_switch::ascon::seal(
        Target::Tofino,
        Aead::ChaCha20Poly1305,
        &Key::new([0; 32]),
        &[],
        &[],
        &[],
    );
    assert!(error.unwrap_err().to_string().contains("ascon-aead128"));
}
