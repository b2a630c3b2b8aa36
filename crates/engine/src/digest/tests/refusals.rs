use planecrypt_testkit::{bytes, rng};

use super::*;
use crate::digest::Refusal::*;
use crate::digest::Verdict::{Digested, Dropped, Passed};

fn edited(mut frame: Vec<u8>, offset: usize, bytes: &[u8]) -> Vec<u8> {
    frame[offset..][..bytes.len()].copy_from_slice(bytes);
    frame
}

#[test]
fn a_change_to_any_payload_bit_is_found() {
    for placement in [Placement::Trailer, Placement::Field(5)] {
        let (_, frame) = one(
            &sha256(Operation::Write, placement),
            &carrying(&[7; 50]).frame(),
        );
        for bit in 42 * 8..frame.len() * 8 {
            let frame = edited(frame.clone(), bit / 8, &[frame[bit / 8] ^ 1 << (bit % 8)]);
            let checker = sha256(Operation::Check, placement);
            assert_eq!(verdict(&checker, &frame), Dropped(BadDigest));
        }
    }
}

#[test]
fn a_frame_cut_anywhere_is_truncated() {
    for ipv6 in [false, true] {
        let sample = Sample {
            ipv6,
            vlans: 2,
            options: 3,
            ..carrying(b"whole")
        };
        let (_, frame) = one(&writer(), &sample.frame());
        for len in 0..frame.len() {
            assert_eq!(verdict(&writer(), &frame[..len]), Dropped(Truncated));
            assert_eq!(verdict(&checker(), &frame[..len]), Dropped(Truncated));
        }
    }
}

#[test]
fn contradictions_and_excesses_are_malformed() {
    let v4 = carrying(b"12345678");
    let v6 = Sample { ipv6: true, ..v4 };
    let frames = [
        edited(v4.frame(), 14, &[0x55]),
        edited(v4.frame(), 14, &[0x44]),
        edited(v4.frame(), 16, &[0, 27]),
        edited(v4.frame(), 38, &[0, 15]),
        edited(v4.frame(), 38, &[0, 17]),
        edited(v6.frame(), 14, &[0x40]),
        edited(v6.frame(), 18, &[0, 0]),
        Sample { vlans: 3, ..v4 }.frame(),
        Sample { padding: 65, ..v4 }.frame(),
        Sample { options: 5, ..v6 }.frame(),
    ];
    for (index, frame) in frames.iter().enumerate() {
        assert_eq!(verdict(&writer(), frame), Dropped(Malformed), "{index}");
    }
}

#[test]
fn other_protocols_pass() {
    let v4 = carrying(b"12345678");
    let arp = edited(v4.frame(), 12, &[8, 6]);
    let offloaded_tcp = edited(edited(v4.frame(), 23, &[6]), 16, &[0, 0]);
    let icmpv6 = edited(
        Sample {
            ipv6: true,
            options: 1,
            ..v4
        }
        .frame(),
        54,
        &[58],
    );
    for frame in [arp, offloaded_tcp, icmpv6] {
        assert_eq!(verdict(&checker(), &frame), Passed);
    }
}

#[test]
fn fragments_are_dropped_if_a_rule_picks_them() {
    let v4 = |field: [u8; 2]| edited(carrying(&[0; 40]).frame(), 20, &field);
    let v6 = |field: [u8; 2]| {
        let frame = Sample {
            ipv6: true,
            options: 1,
            ..carrying(&[0; 40])
        }
        .frame();
        edited(edited(frame, 20, &[44]), 56, &field)
    };
    let by = |rule: &str| writer().with_rules(vec![rule.parse().unwrap()]);
    let cases = [
        (v4([0x40, 0]), v4([0x20, 0]), v4([0, 9]), "src=192.0.2.1"),
        (v6([0, 0]), v6([0, 1]), v6([0, 72]), "src=2001:db8::1"),
    ];
    for (whole, first, later, address) in cases {
        assert_eq!(verdict(&writer(), &whole), Digested);
        for fragment in [&first, &later] {
            assert_eq!(verdict(&checker(), fragment), Dropped(Fragment));
            assert_eq!(verdict(&by(address), fragment), Dropped(Fragment));
            assert_eq!(verdict(&by("sport=1"), fragment), Passed);
            assert_eq!(verdict(&writer().passing_fragments(true), fragment), Passed);
        }
        assert_eq!(verdict(&by("sport=5000"), &first), Dropped(Fragment));
        assert_eq!(verdict(&by("sport=5000"), &later), Passed);
    }
}

#[test]
fn padding_cannot_finish_the_headers_of_a_first_fragment() {
    let checker = checker().with_rules(vec!["dport=6000".parse().unwrap()]);
    let frame = planecrypt_testkit::first_fragment_with_false_padding();
    assert_eq!(verdict(&checker, &frame), Dropped(Malformed));
}

#[test]
fn a_digest_must_fit() {
    let sized = |ipv6, len| {
        Sample {
            ipv6,
            ..carrying(&vec![1; len])
        }
        .frame()
    };
    assert_eq!(verdict(&checker(), &sized(false, 31)), Dropped(TooShort));
    for offset in [9, 41, u16::MAX] {
        let writer = sha256(Operation::Write, Placement::Field(offset));
        assert_eq!(verdict(&writer, &sized(false, 40)), Dropped(TooShort));
    }
    let limits = [
        (writer().with_mtu(1500), false, 1440),
        (writer().with_mtu(1500), true, 1420),
        (writer(), false, 65_475),
        (writer(), true, 65_495),
    ];
    for (writer, ipv6, len) in limits {
        assert_eq!(verdict(&writer, &sized(ipv6, len)), Digested);
        assert_eq!(verdict(&writer, &sized(ipv6, len + 1)), Dropped(TooLong));
    }

    let mut buffer = [vec![0; 16], sized(false, 0), vec![0; 15]].concat();
    let mut verdicts = Vec::new();
    writer().apply(&mut [Frame::new(&mut buffer, 16..58)], |_, it| {
        verdicts.push(it)
    });
    assert_eq!(verdicts, [Dropped(NoRoom)]);
}

#[test]
fn whatever_is_written_is_accepted_however_odd_its_headers() {
    let mut rng = rng(3);
    let damaged = (0..20_000).map(|index| {
        let (ipv6, options) = (index % 2 == 1, index % 3);
        let frame = Sample {
            ipv6,
            options,
            vlans: 1,
            ..carrying(&[9; 45])
        }
        .frame();
        let random = bytes(&mut rng, 2);
        edited(frame, 12 + usize::from(random[0]) % 70, &random[1..])
    });
    let written: Vec<_> = (apply(&writer(), 1, &damaged.collect::<Vec<_>>()).into_iter())
        .filter_map(|(verdict, frame)| (verdict == Digested).then_some(frame))
        .collect();
    assert!((10_000..19_000).contains(&written.len()));
    assert!(
        apply(&checker(), 1, &written)
            .iter()
            .all(|it| it.0 == Digested)
    );
}
