//! The bytes of what is sealed and opened, and what that costs.

use planecrypt_engine::{Direction, Frame, HEADROOM, Opener, Sealer, Secret};
use planecrypt_io::capture::{ETHERNET, Reader};
use planecrypt_primitives::Kernel;
use planecrypt_switch::ascon::SealSwitch;

use super::*;

/// Seals and opens a frame of each length, and compares the cost of sealing with the report's.
fn check_lengths(mut bench: Bench, suite: Aead, lengths: impl IntoIterator<Item = usize>) {
    for (counter, len) in (0..).zip(lengths) {
        let (plain, before) = (inner(len), bench.simulation.tally().clone());
        check_sealed(&bench.seal(&plain).unwrap(), &plain);
        let (after, cost) = (
            bench.simulation.tally(),
            bench.program.report.cost_of(len).unwrap(),
        );
        assert_eq!(
            (
                after.recirculations - before.recirculations,
                after.recirculated_bytes - before.recirculated_bytes
            ),
            (cost.recirculations as u64, cost.recirculated_bytes as u64),
            "{len} B"
        );
        let opened = bench.open(&sealed_frame(suite, counter, &plain));
        assert!(opened == Ok(plain), "{len} B are opened wrongly");
    }
}

/// Every length of tail in a short frame, each bank as the first and the last, and the longest.
fn telling_lengths() -> impl Iterator<Item = usize> {
    (14..49)
        .chain((49..290).step_by(7))
        .chain([511, 512, 1514, 1519, 1520, 1522])
}

#[test]
fn frames_on_each_edge_are_the_cpus_bytes_at_the_reported_cost() {
    for (target, suite) in on_every_target(SUITES) {
        check_lengths(Bench::with(target, suite, |_| ()), suite, telling_lengths());
    }
}

#[test]
#[ignore = "takes minutes: `make test-all` runs it"]
fn frames_of_every_length_are_the_cpus_bytes_at_the_reported_cost() {
    for (target, suite) in on_every_target(SUITES) {
        check_lengths(Bench::with(target, suite, |_| ()), suite, 14..=1522);
    }
}

#[test]
fn jumbo_frames_and_short_limits_hold_to_the_byte() {
    for (target, suite) in on_every_target(SUITES) {
        for longest in [14, 2031, 2032, 2047, 2048, 9216] {
            let limited = || Bench::with(target, suite, |spec| spec.max_payload = Some(longest));
            let mut bench = limited();
            let plain = inner(longest + 1);
            assert_eq!(bench.seal(&plain), Err("too_long".into()));
            assert_eq!(
                bench.open(&sealed_frame(suite, 9, &plain)),
                Err("too_long".into())
            );
            check_lengths(bench, suite, [longest]);
        }
    }
    let mut spec = Spec::new(Function::Gateway(SUITE), Target::Tofino);
    spec.max_payload = Some(9217);
    assert!(generate(&spec).unwrap_err().to_string().contains("9216"));
}

#[test]
fn every_number_of_rounds_that_is_allowed_gives_the_same_frames() {
    for (target, suite) in on_every_target(SUITES) {
        let allowed = (1..=6).filter(|&rounds| {
            let mut spec = Spec::new(Function::Gateway(suite), target);
            spec.rounds_per_pass = Some(rounds);
            generate(&spec).is_ok()
        });
        let allowed: Vec<_> = allowed.collect();
        let expected: &[usize] = match (target, suite) {
            (_, Aead::Aegis128L) => &[1],
            (Target::Tofino, _) => &[1, 2],
            (_, SUITE) => &[1, 2, 4],
            _ => &[1, 2, 3],
        };
        assert_eq!(allowed, expected);
        for rounds in allowed {
            let bench = Bench::with(target, suite, |spec| spec.rounds_per_pass = Some(rounds));
            check_lengths(bench, suite, [14, 16, 31, 140]);
        }
    }
}

#[test]
fn a_sealed_frame_can_be_sealed_again() {
    for &target in Target::ALL {
        let mut bench = Bench::new(target);
        let runt = &sealed_frame(SUITE, 0, &inner(60))[..15];
        for plain in [&sealed_frame(SUITE, 0, &inner(60)), runt] {
            check_sealed(&bench.seal(plain).unwrap(), plain);
            assert_eq!(
                bench
                    .open(&sealed_frame(SUITE, plain.len() as u32, plain))
                    .unwrap(),
                plain
            );
        }
    }
}

#[test]
fn a_frame_with_any_bit_changed_or_of_another_length_is_dropped() {
    for (target, suite) in on_every_target(SUITES) {
        let mut bench = Bench::with(target, suite, |_| ());
        let good = sealed_frame(suite, 0, &inner(41));
        for at in 12..good.len() {
            let mut bad = good.clone();
            bad[at] ^= 1 << (at % 8);
            let expected = match at {
                12..14 => "unsealed",
                14 => "bad_header",
                15..17 | 22..34 => "unknown_sender",
                17..19 => "not_ethernet",
                19 => "too_long",
                20..22 => "bad_length",
                _ => "bad_tag",
            };
            assert_eq!(bench.open(&bad), Err(expected.into()), "byte {at}");
        }
        // A Tofino's parser would take the check sequence for the bytes that are missing.
        for len in (14..good.len()).chain(good.len() + 1..good.len() + 6) {
            let mut bad = good.clone();
            bad.resize(len, 0);
            assert!(bench.open(&bad).is_err(), "{len} B");
        }
        for len in 0..14 {
            assert_eq!(bench.seal(&good[..len]), Err("truncated".into()), "{len} B");
            assert!(bench.open(&sealed_frame(suite, 1, &good[..len])).is_err());
        }
        assert_eq!(bench.open(&good), Ok(inner(41)));
    }
}

#[test]
fn no_two_frames_have_one_nonce_whatever_their_pipe_and_length() {
    let mut bench = Bench::with(Target::Tofino2, SUITE, |spec| {
        spec.recirculation_ports = Target::Tofino2.loop_ports(4, 4).unwrap();
    });
    let mut counters = std::collections::BTreeMap::<_, Vec<_>>::new();
    for plain in [255, 256, 1024].repeat(20).into_iter().map(inner) {
        let header = check_sealed(&bench.seal(&plain).unwrap(), &plain);
        counters
            .entry(header.stream_id)
            .or_default()
            .push(header.counter);
    }
    assert_eq!(counters.len(), 4 * 3);
    assert!(
        counters
            .values()
            .all(|all| all.iter().copied().eq(0..all.len() as u32))
    );
}

#[test]
fn a_count_that_has_run_out_seals_nothing() {
    for (target, suite) in on_every_target(FAMILIES) {
        let mut bench = Bench::with(target, suite, |_| ());
        let last = u32::MAX - 1;
        bench
            .simulation
            .switch
            .write_register("sent", 0, 0, &[last.into()])
            .unwrap();
        assert_eq!(
            check_sealed(&bench.seal(&inner(60)).unwrap(), &inner(60)).counter,
            last
        );
        for _ in 0..2 {
            assert_eq!(bench.seal(&inner(60)), Err("no_nonce".into()));
        }
    }
}

#[test]
fn the_field_captures_cross_between_each_switch_and_the_cpu() {
    let Some(folder) = planecrypt_testkit::shared("captures/field") else {
        return;
    };
    let mut frames = Vec::new();
    for file in folder.read_dir().unwrap().map(|file| file.unwrap().path()) {
        let mut reader = Reader::open(&file).unwrap();
        while let Some(packet) = reader.next_packet().unwrap() {
            if packet.link_type == ETHERNET && (14..=1522).contains(&packet.data.len()) {
                frames.push(packet.data.to_vec());
            }
        }
    }
    assert!(frames.iter().any(|frame| frame.len() >= 1514));
    let (secret, kernel) = (Secret::new(&[9; 32]), Kernel::best());
    for &target in Target::ALL {
        let mut switch = SealSwitch::new(target, &secret, Direction::Stored);
        let opener = Opener::for_secret(kernel, &secret, Direction::Stored);
        let mut sealer = Sealer::new(kernel, secret.seal_key(SUITE, Direction::Stored)).unwrap();
        for plain in &frames {
            let mut buffer = switch.seal(SUITE, plain).unwrap().unwrap();
            let mut sealed = [Frame::new(&mut buffer, 0..sealed::HEADER_LEN + plain.len())];
            opener.open(&mut sealed);
            assert_eq!(sealed[0].bytes(), Ok(&**plain));

            let mut buffer = [&[0; HEADROOM], &**plain].concat();
            let mut sealed = [Frame::new(&mut buffer, HEADROOM..HEADROOM + plain.len())];
            sealer.seal(&mut sealed);
            let opened = switch.open(sealed[0].bytes().unwrap()).unwrap();
            assert_eq!(opened.as_ref(), Ok(plain));
        }
    }
}
