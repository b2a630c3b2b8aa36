//! Bad frames are dropped under a name, and key material stays inside the switch.

use planecrypt_compiler::{Function, Program, Spec, Target};
use planecrypt_engine::CipherKey;
use planecrypt_p4sim::{DropReason, Match};
use planecrypt_primitives::Stream;
use planecrypt_testkit::{bytes, rng};
use planecrypt_wire::cipher::{ALGORITHM, ETHERTYPE, HEADER_LEN, LOOP_MARKER, VERSION_AND_FLAGS};
use rand::RngExt;

use crate::bench::{Bench, FAMILIES, FRONT, TOFINOS, ordinary, request};

fn each_program(targets: &[Target], mut check: impl FnMut(&mut Bench, &CipherKey)) {
    for cipher in FAMILIES {
        for &target in targets {
            let (mut bench, key) = Bench::keyed(cipher, target);
            check(&mut bench, &key);
        }
    }
}

/// A user's program around the block, with the block's entries, a seed and `key`.
fn keyed_host(program: Program, text: &str, key: &CipherKey) -> Bench {
    let mut host = Bench::of_text(program.clone(), text);
    host.install(&program.entries);
    host.install(&[program.seed_entry(0, &[7; 12])]);
    host.add_key(key.algorithm, 1);
    host
}

/// A frame as it looks on a recirculation port, with a state of zeros and one row to go.
fn circling(key: &CipherKey, lap: u8) -> Vec<u8> {
    let frame = request(key, &[0; 16]);
    let state = vec![0; 64 * key.algorithm.interleaved_blocks()];
    [
        &frame[..14],
        &[LOOP_MARKER, lap, 0, 1, 0, 1],
        &state,
        &frame[14..],
    ]
    .concat()
}

#[test]
fn ordinary_traffic_passes_untouched() {
    each_program(Target::ALL, |bench, _| {
        for frame in [
            ordinary(&[LOOP_MARKER; 46]),
            ordinary(&bytes(&mut rng(1), 1500)),
        ]
        .into_iter()
        .chain((0..46).map(|length| ordinary(&vec![1; length])))
        {
            let outcome = bench.process(FRONT, &frame);
            assert_eq!(
                (outcome.recirculations, &outcome.frames[0].bytes),
                (0, &frame)
            );
        }
    });
}

#[test]
fn bad_frames_are_counted_by_reason() {
    each_program(Target::ALL, |bench, key| {
        let good = request(key, &[1; 100]);
        let with = |at: usize, byte| [&good[..at], &[byte], &good[at + 1..]].concat();
        let too_long = vec![0; bench.program.report.max_payload + 1];
        let stranger = CipherKey {
            id: !key.id,
            ..key.clone()
        };
        for (frame, reason) in [
            (with(VERSION_AND_FLAGS, 0x20), "bad_header"),
            (with(VERSION_AND_FLAGS, 0x12), "bad_header"),
            (with(ALGORITHM, 3), "wrong_algorithm"),
            (request(key, &[]), "bad_length"),
            (request(key, &too_long), "bad_length"),
            (request(&stranger, &[1; 100]), "unknown_key"),
            (good[..14].to_vec(), "truncated"),
            (good[..HEADER_LEN - 1].to_vec(), "truncated"),
            (good[..HEADER_LEN + 40].to_vec(), "truncated"),
            (good[..HEADER_LEN + 90].to_vec(), "truncated"),
        ] {
            bench.drops(FRONT, &frame, reason);
        }
    });
}

#[test]
fn a_frame_that_ends_in_a_header_costs_at_most_a_nonce() {
    each_program(&TOFINOS, |bench, key| {
        let good = request(key, &[1; 16]);
        for length in 14..HEADER_LEN - 4 {
            bench.drops(FRONT, &good[..length], "truncated");
        }
        // As on Intel's model: the first Tofino takes one as soon as it has the form and the cipher.
        let is_first = bench.program.spec.target == Target::Tofino;
        let taken = bench.switch.read_register("count_low", 0, 0).unwrap();
        assert_eq!(taken[0].to_u128(), Some(if is_first { 14 } else { 0 }));

        let forged = circling(key, 1);
        for length in 14..forged.len() {
            assert_eq!(bench.process(FRONT, &forged[..length]).frames, []);
        }
    });
}

#[test]
fn a_check_sequence_is_never_taken_for_payload() {
    each_program(Target::ALL, |bench, key| {
        for length in [16, 32, 48, 64, 80, 128] {
            let good = request(key, &vec![0; length]);
            for missing in 1..=5 {
                bench.drops(FRONT, &good[..good.len() - missing], "truncated");
            }
        }
    });
}

#[test]
fn it_would_be_without_the_trailer() {
    each_program(&TOFINOS, |bench, key| {
        let mut program = bench.program.clone();
        for file in &mut program.files {
            file.text = file.text.replace("pkt.extract(hdr.trailer);", "");
        }
        let text = program.main().text.clone();
        let mut unguarded = keyed_host(program, &text, key);
        let good = request(key, &[0; 32]);
        unguarded.output(FRONT, &good[..good.len() - 4]);
    });
}

#[test]
fn a_dropped_frame_is_not_copied_to_the_cpu() {
    each_program(&TOFINOS, |bench, key| {
        let call = "prsr_md.parser_err, dprsr_md, tm_md);";
        let text = &bench.program.main().text;
        let text = text.replace(call, &format!("{call} tm_md.copy_to_cpu = 1;"));
        let mut host = keyed_host(bench.program.clone(), &text, key);
        host.drops(FRONT, &circling(key, 1), "forged_loop");
    });
}

#[test]
fn nothing_is_encrypted_before_a_seed_arrives() {
    for &target in Target::ALL {
        let mut bench = Bench::new(&Spec::new(Function::Cipher(Stream::Forro6), target));
        let key = bench.add_key(Stream::Forro6, 1);
        bench.drops(FRONT, &request(&key, b"secret"), "no_seed");
    }
}

#[test]
fn a_loop_header_from_a_front_port_is_dropped_on_every_lap() {
    each_program(Target::ALL, |bench, key| {
        for lap in (0..14).chain([255]) {
            bench.drops(FRONT, &circling(key, lap), "forged_loop");
        }
    });
}

#[test]
fn the_same_header_is_accepted_from_the_recirculation_port() {
    each_program(&TOFINOS, |bench, key| {
        let port = bench.program.report.recirculation_ports[0];
        assert_eq!(
            bench.output(port, &circling(key, 1)).bytes.len(),
            HEADER_LEN + 16
        );
    });
}

#[test]
fn a_key_removed_in_flight_releases_no_state() {
    each_program(&TOFINOS, |bench, key| {
        let entries = bench.program.key_entries(key.id, &[0; 32], 0);
        bench.remove(
            entries
                .iter()
                .find(|entry| entry.table == "finish_keys")
                .unwrap(),
        );
        bench.drops(FRONT, &request(key, &[0; 100]), "unknown_key");
    });
}

#[test]
fn a_host_program_cannot_send_a_circling_frame_out_of_a_front_port() {
    each_program(&TOFINOS, |bench, key| {
        let call = "prsr_md.parser_err, dprsr_md, tm_md);";
        let text = &bench.program.main().text;
        let text = text.replace(call, &format!("{call} tm_md.ucast_egress_port = 2;"));
        let mut careless = keyed_host(bench.program.clone(), &text, key);
        careless.drops(FRONT, &request(key, &[0; 100]), "leaving_loop");
    });
}

#[test]
fn a_loop_header_that_a_host_program_uncovers_is_dropped_on_every_lap() {
    each_program(&TOFINOS, |bench, key| {
        let mut files = bench.program.files.iter();
        let example = files.find(|file| file.path == "example.p4").unwrap();
        let mut router = Bench::of_text(bench.program.clone(), &example.text);
        router.add_key(key.algorithm, 1);
        let port = [2_u16.into()];
        router
            .switch
            .insert("vlans", &[Match::Any], "untag", &port)
            .unwrap();
        let tagged = |frame: &[u8]| [&frame[..12], &[0x81, 0, 0, 5], &frame[12..]].concat();
        let plain = ordinary(&[1; 46]);
        assert_eq!(router.output(FRONT, &tagged(&plain)).bytes, plain);
        for lap in 0..14 {
            let outcome = router.process(FRONT, &tagged(&circling(key, lap)));
            assert_eq!(outcome.drops, [DropReason::Egress]);
        }
    });
}

#[test]
fn whatever_is_done_to_a_frame_it_leaves_at_its_own_length_or_is_counted() {
    let mut rng = rng(5);
    each_program(Target::ALL, |bench, key| {
        for _ in 0..60 {
            let mut frame = request(key, &vec![0; rng.random_range(1..=128)]);
            frame[rng.random_range(VERSION_AND_FLAGS..HEADER_LEN)] ^= 1 << rng.random_range(0..8);
            frame.resize(frame.len() + rng.random_range(0..40) - 20, 0);
            let outcome = bench.process(FRONT, &frame);
            let counted: u64 = bench.newly_counted().iter().map(|count| count.1).sum();
            assert_eq!(outcome.frames.len() as u64 + counted, 1);
            for left in outcome.frames {
                assert_eq!(left.bytes.len(), frame.len());
                assert_eq!(left.bytes[12..14], ETHERTYPE.to_be_bytes());
                assert_ne!(left.bytes[VERSION_AND_FLAGS], LOOP_MARKER);
                for word in key.key.expose().chunks(4) {
                    let is_word = |at: &[u8]| at == word || at.iter().eq(word.iter().rev());
                    assert!(!left.bytes.windows(4).any(is_word));
                }
            }
        }
    });
}
