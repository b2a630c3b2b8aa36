//! A link's two programs, on frames of the test's.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use planecrypt_engine::{Opener, SealKey, Secret};
use planecrypt_net::inet::udp_frame;
use planecrypt_primitives::{Aead, Kernel};
use planecrypt_wire::checksum::Sum;
use planecrypt_wire::{ethernet, link, sealed};

use super::sealing::{SUITES, key, seal_on_cpu};
use super::{available, damaged, dropped, frames, on_cpu, sent};
use crate::layout::{CONTROL_BURST, CONTROL_RATE, KEY_SLOTS};
use crate::link::{MAX_KEYS, Outer, Programs, suites};
use crate::{Verdict, keys, windows};

const MACS: [ethernet::Address; 2] = [[2; 6], [4; 6]];
const CLASS: u8 = 46 << 2;
const MAX_FRAME: usize = 9018;
const STREAMS: [[u8; 12]; 1] = [[9; 12]];

type Udp = Option<[SocketAddr; 2]>;

fn carriers() -> [Udp; 3] {
    let udp = |ends: [&str; 2]| Some(ends.map(|end| end.parse().unwrap()));
    [
        None,
        udp(["192.0.2.1:7", "192.0.2.2:9"]),
        udp(["[2001:db8::1]:7", "[2001:db8::2]:9"]),
    ]
}

fn later() -> Instant {
    Instant::now() + Duration::from_secs(3600)
}

fn load(udp: Udp) -> Option<Programs> {
    let mut programs = available(Programs::load(udp.map(|[own, _]| own.port()), 3))?;
    let outer = Outer {
        macs: MACS,
        udp,
        class: CLASS,
    };
    programs.set_path(Some(outer), MAX_FRAME).unwrap();
    Some(programs)
}

/// A frame from the peer that holds `payload`.
fn from_peer(udp: Udp, payload: &[u8]) -> Vec<u8> {
    match udp {
        Some([own, peer]) => udp_frame([MACS[1], MACS[0]], peer, own, 0, payload).unwrap(),
        None => [&MACS[1][..], &MACS[0], &[0x88, 0xb5], payload].concat(),
    }
}

fn sealed_by_peer(udp: Udp, key: &SealKey, frame: &[u8]) -> Vec<u8> {
    let sealed = seal_on_cpu(key.clone(), &[frame.into()]).remove(0);
    from_peer(udp, &sealed[ethernet::HEADER_LEN..])
}

#[test]
fn frames_cross_to_and_from_a_cpu_on_each_carrier_in_each_suite() {
    let plain = frames((14..=80).chain([1514, 1518, 3000, MAX_FRAME]));
    for udp in carriers() {
        let Some(mut programs) = load(udp) else {
            return;
        };
        for key in suites().map(key) {
            programs.send_under(&key, &STREAMS, later()).unwrap();
            programs.receive_under(&key, later()).unwrap();
            let mut opener = Opener::new(Kernel::best());
            opener.insert(key.clone());
            let [sealing, opening] = programs.both();
            for (counter, frame) in (0..).zip(&plain) {
                let mut outer = sent(sealing, frame);
                let payload = outer[outer.len() - frame.len() - 40..].to_vec();
                let bare = [MACS.as_flattened(), &[0x88, 0xb5], &payload].concat();
                let header = sealed::Header::parse(&bare).unwrap();
                assert_eq!((header.stream_id, header.counter), (STREAMS[0], counter));
                assert_eq!(on_cpu(&bare, |it| opener.open(it)).as_ref(), Ok(frame));

                let wrap = |[own, peer]: [_; 2]| udp_frame(MACS, own, peer, CLASS, &payload);
                let mut expected = udp.and_then(wrap).unwrap_or(bare);
                if udp.is_some_and(|[own, _]| own.is_ipv4()) {
                    assert!(Sum::default().bytes(&outer[14..34]).verifies());
                    // The id and the header's checksum differ, and UDP's is left out.
                    for field in [18..20, 24..26] {
                        outer[field.clone()].fill(0);
                        expected[field].fill(0);
                    }
                    expected[40..42].fill(0);
                }
                assert_eq!(outer, expected);

                let arriving = sealed_by_peer(udp, &key, frame);
                assert_eq!(&sent(opening, &arriving), frame);
                assert_eq!(opening.run(&arriving).unwrap(), dropped("replayed"));
            }
        }
        let bytes = suites().count() * plain.iter().map(Vec::len).sum::<usize>();
        let tallies = programs.tallies().unwrap();
        assert_eq!(tallies.map(|it| it.plain_bytes), [bytes as u64; 2]);
    }
}

#[test]
fn a_damaged_frame_is_never_opened_and_other_traffic_goes_to_the_host() {
    let (key, plain) = (key(SUITES[1]), frames([60]).remove(0));
    for udp in carriers() {
        let Some(mut programs) = load(udp) else {
            return;
        };
        programs.receive_under(&key, later()).unwrap();
        let [_, opening] = programs.both();
        let good = sealed_by_peer(udp, &key, &plain);
        let outer = ..good.len() - plain.len() - 40;
        for frame in damaged(&good).filter(|it| it.len() < good.len() || it[outer] == good[outer]) {
            let verdict = opening.run(&frame).unwrap();
            assert!(!matches!(verdict, Verdict::Sent(_)), "{frame:?}");
        }
        assert_eq!(opening.run(&plain).unwrap(), Verdict::ToHost);
        if let Some([own, peer]) = udp {
            let payload = &good[outer.end..];
            for other in [(own.ip(), 8), (peer.ip(), own.port())] {
                let frame = from_peer(Some([other.into(), peer]), payload);
                assert_eq!(opening.run(&frame).unwrap(), Verdict::ToHost);
            }
            if own.is_ipv4() {
                let mut first_fragment = from_peer(udp, &[link::FIRST_BYTE; 64]);
                first_fragment[20] = 0x20;
                assert_eq!(opening.run(&first_fragment).unwrap(), dropped("fragment"));
            }
        }
        assert_eq!(sent(opening, &good), plain);
    }
}

#[test]
fn a_key_stops_at_the_end_of_its_life_with_no_word_from_the_process() {
    let Some(mut programs) = load(None) else {
        return;
    };
    let (key, plain) = (key(SUITES[0]), frames([60]).remove(0));
    assert_eq!(
        programs.both()[0].run(&plain).unwrap(),
        dropped("no_session")
    );
    let until = Instant::now() + Duration::from_millis(200);
    programs.receive_under(&key, until).unwrap();
    programs.send_under(&key, &STREAMS, until).unwrap();
    // The kernel's deadline is later by no more than these calls took.
    let latest = Instant::now() + Duration::from_millis(200);
    let [sealing, opening] = programs.both();
    loop {
        let is_over = latest < Instant::now();
        let arriving = sealed_by_peer(None, &key, &plain);
        let verdicts = [sealing.run(&plain), opening.run(&arriving)].map(Result::unwrap);
        if is_over {
            return assert_eq!(verdicts, [dropped("no_session"), dropped("unknown_key")]);
        } else if Instant::now() + Duration::from_millis(100) < until {
            assert!(verdicts.iter().all(|it| matches!(it, Verdict::Sent(_))));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn slots_and_ids_are_used_again_and_nothing_of_a_retired_key_stays() {
    let Some(mut programs) = load(None) else {
        return;
    };
    let plain = frames([60]).remove(0);
    let numbered = |number: usize| SealKey {
        suite: Aead::ChaCha20Poly1305,
        id: (number % (MAX_KEYS + 1)) as u16,
        key: Secret::new(&[number as u8; 32]).derive(&[]).0,
    };
    // Every key has the same stream and counter, so a window that outlived its key would show.
    let mut arrivals = Vec::new();
    for number in 0..MAX_KEYS + 4 {
        let key = numbered(number);
        if let Some(old) = number.checked_sub(MAX_KEYS) {
            programs.retire(|id| id == numbered(old).id).unwrap();
        }
        programs.receive_under(&key, later()).unwrap();
        programs.send_under(&key, &STREAMS, later()).unwrap();
        let [sealing, opening] = programs.both();
        arrivals.push(sent(sealing, &plain));
        assert_eq!(sent(opening, &arrivals[number]), plain);
        for (old, frame) in arrivals.iter().enumerate() {
            let verdict = opening.run(frame).unwrap();
            assert!(matches!(verdict, Verdict::Dropped(_)));
            assert_eq!(verdict == dropped("replayed"), old + MAX_KEYS > number);
        }
    }
    programs.forget().unwrap();
    let [sealing, opening] = programs.both();
    assert_eq!(
        windows::installed(&opening.maps, 0).unwrap().keys().count(),
        0
    );
    for maps in [&sealing.maps, &opening.maps] {
        assert!((0..KEY_SLOTS).all(|slot| keys::installed(maps, slot).unwrap().words == [0; 16]));
    }
}

#[test]
fn the_process_gets_long_frames_and_hears_of_a_worn_key() {
    let Some(mut programs) = load(None) else {
        return;
    };
    programs
        .send_under(&key(SUITES[0]), &STREAMS, later())
        .unwrap();
    let [short, long] = frames([60, MAX_FRAME + 1]).try_into().unwrap();
    for count in 1..=3 {
        sent(programs.both()[0], &short);
        let rings = planecrypt_net::wait_readable(programs.doorbell(), Some(Duration::ZERO));
        assert_eq!(
            [rings.unwrap(), programs.is_worn().unwrap()],
            [count == 3; 2]
        );
    }
    assert_eq!(
        programs.both()[0].run(&long).unwrap(),
        dropped("handed_over")
    );
    assert_eq!(programs.next_long_frame(), Some(long));
    assert_eq!(programs.next_long_frame(), None);
    programs.set_path(None, MAX_FRAME).unwrap();
    assert_eq!(programs.both()[0].run(&short).unwrap(), dropped("no_route"));
}

#[test]
fn a_strangers_flood_of_control_messages_is_limited_and_leaves_the_peer_its_share() {
    const FLOOD: u32 = 200_000;
    for udp in carriers() {
        let Some(mut programs) = load(udp) else {
            return;
        };
        let [_, opening] = programs.both();
        let message = from_peer(udp, &[link::FIRST_BYTE; 64]);
        let mut forged = message.clone();
        // A byte of the source address.
        forged[udp.map_or(11, |_| 28)] ^= 1;
        let start = Instant::now();
        opening.time(&forged, FLOOD).unwrap();
        let allowed = CONTROL_BURST + 1 + CONTROL_RATE * start.elapsed().as_millis() as u64 / 1000;
        let counters = opening.counters().unwrap();
        let passed = counters.get("to_host");
        assert!((CONTROL_BURST..=allowed).contains(&passed), "{passed}");
        assert_eq!(passed + counters.get("control_overrun"), u64::from(FLOOD));
        for _ in 0..CONTROL_BURST {
            assert_eq!(opening.run(&message).unwrap(), Verdict::ToHost);
        }
    }
}
