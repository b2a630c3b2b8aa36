//! The verifier does with each frame what the engine's does.

use planecrypt_compiler::{AttestMode, Entry, Function, Spec, Target, generate};
use planecrypt_engine::Reason;
use planecrypt_engine::attest::{Action, Credential, Devices, Mode, Side, Verifier};
use planecrypt_primitives::Kernel;
use planecrypt_testkit::rng;
use planecrypt_wire::attest::{Challenge, DeviceId, HEADER_LEN, OP, Op, PROOF, REPLY_LEN, Reply};
use rand::RngExt;

use crate::bench::{Bench, FRONT, TOFINOS, ordinary};

const CONTROLLER: u16 = 0;
const DEVICE: DeviceId = *b"a device's name.";

struct Pair {
    bench: Bench,
    engine: Verifier,
    current: Credential,
    previous: Credential,
}

impl Pair {
    fn each(mut check: impl FnMut(&mut Self)) {
        for (ours, mode) in [
            (AttestMode::Bound, Mode::Bound),
            (AttestMode::P4dra, Mode::P4dra),
        ] {
            for &target in Target::ALL {
                let mut bench = Bench::new(&Spec::new(Function::Attest(ours), target));
                let mut rng = rng(6);
                let key = rng.random();
                let [current, previous] =
                    [(); 2].map(|()| Credential::new(mode, &key, &DEVICE, &rng.random()));
                bench.install(&[entry(&bench, &current, false)]);
                let mut engine = Verifier::new(Devices::new(mode, Kernel::best()));
                engine.devices.insert(DEVICE, 0, &current, None);
                engine.hint_budget = u32::MAX;
                check(&mut Self {
                    bench,
                    engine,
                    current,
                    previous,
                });
            }
        }
    }

    /// Checks that both do the same with `frame`, and returns its op if they forward it.
    #[track_caller]
    fn agree(&mut self, from: Side, frame: &[u8]) -> Option<Op> {
        let (mut expected, mut action) = (frame.to_vec(), [Action::Forward]);
        self.engine.process(from, &mut [&mut expected], &mut action);
        let (port, to) = if from == Side::Controller {
            (CONTROLLER, 1)
        } else {
            (FRONT, CONTROLLER)
        };
        if let [Action::Drop(reason)] = action {
            self.bench.drops(port, frame, reason.name());
            return None;
        }
        let left = self.bench.output(port, frame);
        assert_eq!(
            (left.port, &left.bytes),
            (to, &expected),
            "{:?}",
            self.bench.program.spec
        );
        let op = Op::from_code(expected[OP]);
        let wrong = (op == Some(Op::Hint)).then_some(("wrong_proof", 1));
        assert_eq!(self.bench.newly_counted(), Vec::from_iter(wrong));
        op
    }
}

fn entry(bench: &Bench, credential: &Credential, previous: bool) -> Entry {
    bench
        .program
        .device_entry(&DEVICE, &credential.key(), &credential.mask(), previous)
}

fn reply(credential: &Credential, device: &DeviceId, request: u64) -> Vec<u8> {
    let challenge = Challenge {
        request,
        nonce: 0xfedc_ba98_7654_3210,
    };
    Reply::frame(
        [2; 6],
        [4; 6],
        challenge,
        device,
        &credential.prove(challenge),
    )
    .to_vec()
}

#[test]
fn a_right_proof_is_reported_at_the_stated_cost() {
    Pair::each(|pair| {
        let frame = reply(&pair.current, &DEVICE, 0x0123_4567_89ab_cdef);
        assert_eq!(
            pair.agree(Side::Devices, &[&frame[..], b"trailer"].concat()),
            Some(Op::Verified)
        );
        let outcome = pair.bench.process(FRONT, &frame);
        let stated = pair.bench.program.report.passes[0];
        assert_eq!(outcome.recirculations, stated.recirculations);
        assert_eq!(outcome.recirculated_bytes, stated.recirculated_bytes);
    });
}

#[test]
fn every_word_of_a_proof_counts_and_hints_are_limited() {
    Pair::each(|pair| {
        let right = reply(&pair.current, &DEVICE, 2);
        let wrong = |word: usize| {
            let mut frame = right.clone();
            frame[PROOF.start + 4 * word + word % 4] ^= 1 << (word / 2);
            frame
        };
        pair.bench.switch.set_time(1 << 30);
        for word in 0..16 {
            assert_eq!(pair.agree(Side::Devices, &wrong(word)), Some(Op::Hint));
        }
        pair.bench.drops(FRONT, &wrong(0), "wrong_proof");
        assert_eq!(pair.agree(Side::Devices, &right), Some(Op::Verified));
        pair.bench.switch.set_time((1 << 30) + 20_000_000);
        assert_eq!(pair.agree(Side::Devices, &wrong(0)), Some(Op::Hint));
    });
}

#[test]
fn every_op_from_either_side_at_any_length() {
    Pair::each(|pair| {
        let mut frame = reply(&pair.current, &DEVICE, 2);
        for op in (0..=8).chain([255]) {
            frame[OP] = op;
            pair.agree(Side::Controller, &frame);
            pair.agree(Side::Devices, &frame);
        }
        for (from, op, length) in [
            (Side::Controller, Op::Start, HEADER_LEN),
            (Side::Controller, Op::Setup, HEADER_LEN - 1),
            (Side::Controller, Op::Start, HEADER_LEN - 4),
            (Side::Devices, Op::Reply, REPLY_LEN - 1),
            (Side::Devices, Op::Reply, REPLY_LEN - 4),
            (Side::Devices, Op::Reply, OP),
        ] {
            frame[OP] = op as u8;
            pair.agree(from, &frame[..length]);
        }
        assert_eq!(
            pair.agree(Side::Devices, &reply(&pair.current, &[9; 16], 2)),
            None
        );
        let other = ordinary(&[3; 100]);
        assert_eq!(pair.bench.output(FRONT, &other).bytes, other);
    });
}

#[test]
fn a_tofinos_device_tables_have_room_above_what_is_promised() {
    for target in TOFINOS {
        let bench = Bench::new(&Spec::new(Function::Attest(AttestMode::Bound), target));
        for (name, promised) in [("devices", 100_000), ("previous", 4096)] {
            let mut tables = bench.switch.tables();
            let table = tables.find(|table| table.name.ends_with(name)).unwrap();
            assert!(promised * 100 <= table.size.unwrap() * 92, "{name}");
        }
    }
}

#[test]
fn a_device_cannot_supply_the_state() {
    Pair::each(|pair| {
        let frame = reply(&pair.current, &DEVICE, 2);
        for lap in 0..=16 {
            let forged = [
                &frame[..OP],
                &[Op::Computing as u8, lap],
                &[0; 64],
                &frame[OP..],
            ]
            .concat();
            pair.bench.drops(FRONT, &forged, "forbidden_op");
        }
    });
}

#[test]
fn a_host_program_cannot_send_the_state_out_of_a_front_port() {
    for target in TOFINOS {
        let program = generate(&Spec::new(Function::Attest(AttestMode::Bound), target)).unwrap();
        let call = "prsr_md, dprsr_md, tm_md);";
        let text = &program.main().text;
        let text = text.replace(call, &format!("{call} tm_md.ucast_egress_port = 2;"));
        let mut careless = Bench::of_text(program.clone(), &text);
        let credential = Credential::new(Mode::Bound, &[1; 32], &DEVICE, &[2; 32]);
        careless.install(&program.entries);
        careless.install(&[entry(&careless, &credential, false)]);
        careless.drops(FRONT, &reply(&credential, &DEVICE, 2), "leaving_loop");
    }
}

#[test]
fn odd_requests_use_the_previous_credential_in_a_rollout() {
    Pair::each(|pair| {
        pair.bench
            .install(&[entry(&pair.bench, &pair.previous, true)]);
        pair.engine
            .devices
            .insert(DEVICE, 0, &pair.current, Some(&pair.previous));
        let frames =
            [&pair.current, &pair.previous].map(|one| [2, 3].map(|r| reply(one, &DEVICE, r)));
        let ops = frames
            .as_flattened()
            .iter()
            .map(|frame| pair.agree(Side::Devices, frame).unwrap());
        assert_eq!(
            ops.collect::<Vec<_>>(),
            [Op::Verified, Op::Hint, Op::Hint, Op::Verified]
        );
    });
}

#[test]
fn a_request_can_go_to_all_devices() {
    Pair::each(|pair| {
        pair.bench
            .switch
            .set_multicast_group(5, &[(10, 0), (11, 0)])
            .unwrap();
        pair.bench
            .switch
            .set_default("requests", "to_all_devices", &[5_u16.into()])
            .unwrap();
        let mut frame = reply(&pair.current, &DEVICE, 2);
        frame[OP] = Op::Start as u8;
        let frames = pair.bench.process(CONTROLLER, &frame).frames;
        let sent: Vec<_> = frames
            .iter()
            .map(|frame| (frame.port, frame.bytes[OP]))
            .collect();
        assert_eq!(sent, [(10, Op::Request as u8), (11, Op::Request as u8)]);
    });
}
