//! What the gateway does for a link.

use std::net::SocketAddr;
use std::time::Duration;

use planecrypt_compiler::link::{self, Link, Report, Time};

use super::*;

const CPU: u16 = 255;
const LAN: u16 = 32;
const WAN: u16 = 40;
const LIFE: Duration = Duration::from_secs(300);
const SECOND: u64 = 1_000_000_000;

/// A link between `LAN` and `WAN`, beside the bench's own two ports.
struct Linked {
    bench: Bench,
    link: Link,
}

/// A frame from `STREAM`, under `KEY` with this id.
fn sealed_under(key_id: u16, counter: u32, plain: &[u8]) -> Vec<u8> {
    let header = Header {
        key_id,
        ..Header::parse(&sealed_frame(SUITE, counter, plain)).unwrap()
    };
    crate::ascon::sealed_with(header, plain)
}

impl Linked {
    /// The simulator lets the first of two entries win, so the link's keys go in before its roles.
    fn new(target: Target, nanoseconds: u64, key_ids: &[u16]) -> Self {
        let link = Link {
            target,
            plain: LAN,
            wire: WAN,
            token: 0x0123_4567_89ab_cdef,
        };
        let mut bench = Bench::new(target);
        bench.remove(keys());
        bench.install(link.errands(CPU));
        bench.install(link.routes());
        let tallies = link.tallies(&bench.program.report.drop_reasons);
        bench.install(tallies.into_iter().map(|(_, entry)| entry));
        bench.simulation.switch.set_time(nanoseconds);
        let mut linked = Self { bench, link };
        let now = linked.time();
        for &id in key_ids {
            for job in [KeyUse::Seal, KeyUse::Open] {
                let entries = link.key(id, job, &KEY, now, now.after(LIFE));
                linked.bench.install(entries);
            }
        }
        linked.bench.install(link.roles());
        linked.bench.install(keys());
        linked.bench.install([link.departure(0, [[0; 6]; 2])]);
        linked
    }

    fn time(&mut self) -> Time {
        let (port, packet) = self.bench.send(CPU, &self.link.ask_time(77)).unwrap();
        match (port, self.link.read(&packet)) {
            (CPU, Some(Report::Time(77, time))) => time,
            other => panic!("{other:?}"),
        }
    }

    fn seal_under(&mut self, key_id: u16, turn: usize) -> Vec<Entry> {
        let lanes = link::lanes(&self.bench.program.report.recirculation_ports, 1522);
        let streams: Vec<_> = lanes.into_iter().zip((0..).map(stream_of)).collect();
        let entries = self.link.streams(key_id, turn, &streams);
        self.bench.install(entries.clone());
        let departure = self.link.departure(key_id, [[0; 6]; 2]);
        self.bench.remove([departure.clone()]);
        self.bench.install([departure]);
        entries
    }

    fn seal(&mut self, plain: &[u8]) -> Result<Vec<u8>, String> {
        let (port, frame) = self.bench.send(LAN, plain)?;
        assert_eq!(port, WAN);
        Ok(frame)
    }

    fn open(&mut self, frame: &[u8]) -> Result<Vec<u8>, String> {
        let (port, frame) = self.bench.send(WAN, frame)?;
        assert_eq!(port, LAN);
        Ok(frame)
    }

    fn is_handed_over(&mut self, port: u16, frame: &[u8]) -> Result<bool, String> {
        let (to, packet) = self.bench.send(port, frame)?;
        let expected = match port {
            WAN => Report::Arrived(frame),
            _ => Report::TooLong(frame),
        };
        Ok(to == CPU && self.link.read(&packet) == Some(expected))
    }

    /// The frames and bytes under `name`.
    fn counted(&self, name: &str) -> (u64, u64) {
        let tallies = self.link.tallies(&self.bench.program.report.drop_reasons);
        let named = tallies.iter().filter(|(tally, _)| tally.name == name);
        named.fold((0, 0), |(frames, bytes), (tally, _)| {
            let switch = &self.bench.simulation.switch;
            let count = switch.counter("link_frames", tally.index).unwrap();
            let overhead = count.packets * self.link.counted_overhead() as u64;
            let own = count.bytes.saturating_sub(overhead);
            (frames + count.packets, bytes + own)
        })
    }
}

#[test]
fn a_links_key_works_at_its_own_port_alone_and_no_other_key_does() {
    for &target in Target::ALL {
        let mut linked = Linked::new(target, 0, &[9]);
        linked.bench.install([link::sender(9, &STREAM, 3)]);
        let frame = sealed_under(9, 0, &inner(100));
        assert_eq!(linked.bench.open(&frame), Err("unknown_key".into()));
        assert_eq!(linked.open(&frame), Ok(inner(100)));
        assert_eq!(linked.open(&frame), Err("replayed".into()));
        let other = sealed_frame(SUITE, 0, &inner(100));
        assert_eq!(linked.open(&other), Err("unknown_key".into()));
        assert_eq!(linked.bench.open(&other), Ok(inner(100)));
        assert_eq!(linked.seal(&inner(100)), Err("unknown_key".into()));
        let counts = ["opened", "replayed", "unknown_key", "no_session"];
        assert_eq!(counts.map(|name| linked.counted(name).0), [1; 4]);
        assert_eq!(linked.counted("opened").1, 100);
    }
}

#[test]
fn a_key_stops_at_its_end_of_life_also_where_the_clock_goes_round() {
    for &target in Target::ALL {
        let round = if target == Target::V1model {
            1000 << 38
        } else {
            1 << 48
        };
        for start in [0, 12_345 * SECOND, round - 100 * SECOND] {
            let mut linked = Linked::new(target, start, &[9]);
            linked.bench.install([link::sender(9, &STREAM, 3)]);
            linked.seal_under(9, 0);
            for (counter, seconds) in (0..).zip([0, 150, 299, 301, 4000]) {
                let switch = &mut linked.bench.simulation.switch;
                switch.set_time(start + seconds * SECOND);
                let opened = linked.open(&sealed_under(9, counter, &inner(20)));
                let expected = (seconds > 300).then(|| "unknown_key".to_owned());
                assert_eq!(opened.err(), expected);
                assert_eq!(linked.seal(&inner(20)).err(), expected);
            }
        }
    }
}

#[test]
fn a_window_and_a_count_are_empty_for_the_next_key() {
    for &target in Target::ALL {
        let mut linked = Linked::new(target, 0, &[0, 1, 2]);
        for key_id in 0..3 {
            let sender = link::sender(key_id, &STREAM, 0);
            linked.bench.install([sender.clone()]);
            let streams = linked.seal_under(key_id, 0);
            for counter in [0, 31, 5, 8192 + 40] {
                let frame = sealed_under(key_id, counter, &inner(20));
                assert_eq!(linked.open(&frame), Ok(inner(20)));
                assert_eq!(linked.open(&frame), Err("replayed".into()));
            }
            for (len, class, counter) in [(255, 0, 0), (256, 1, 0), (14, 0, 1), (1024, 2, 0)] {
                let frame = linked.seal(&inner(len)).unwrap();
                let header = Header::parse(&frame).unwrap();
                // A count that was never used looks like one of key 0, and so skips a number.
                let counter = counter + u32::from(key_id == 0);
                assert_eq!(
                    (header.key_id, header.stream_id, header.counter),
                    (key_id, stream_of(class), counter)
                );
                assert_eq!(frame, crate::ascon::sealed_with(header, &inner(len)));
            }
            linked.bench.remove(streams.into_iter().chain([sender]));
        }
        assert_eq!(linked.counted("sealed"), (12, 3 * 1549));
    }
}

#[test]
fn datagrams_have_right_headers_and_open() {
    let families = [
        ("192.0.2.1:5188", "198.51.100.255:9", 20),
        ("[2001:db8::1]:5188", "[2001:db8:1::2]:9", 40),
    ];
    for (&target, (from, to, ip_len)) in Target::ALL
        .iter()
        .flat_map(|it| families.map(|family| (it, family)))
    {
        let [from, to] = [from, to].map(|it| it.parse::<SocketAddr>().unwrap());
        let mut linked = Linked::new(target, 0, &[7]);
        linked.bench.install(linked.link.datagrams(from, to, 0xb8));
        linked.seal_under(7, 1);
        for len in [14, 200] {
            let frame = linked.seal(&inner(len)).unwrap();
            let (ip, rest) = frame[14..].split_at(ip_len);
            let [high, low] = (rest.len() as u16).to_be_bytes();
            assert_eq!(rest[..8], [0x14, 0x44, 0, 9, high, low, 0, 0]);
            let (start, addresses) = match (from, to) {
                (SocketAddr::V4(from), SocketAddr::V4(to)) => {
                    let words = ip
                        .chunks(2)
                        .map(|it| u32::from(it[0]) << 8 | u32::from(it[1]));
                    assert_eq!(words.sum::<u32>() % 0xffff, 0);
                    assert_eq!(ip[6..10], [0x40, 0, 64, 17]);
                    let [high, low] = (20 + rest.len() as u16).to_be_bytes();
                    let addresses = [from, to].map(|it| it.ip().octets()).concat();
                    (vec![8, 0, 0x45, 0xb8, high, low], addresses)
                }
                (SocketAddr::V6(from), SocketAddr::V6(to)) => {
                    let addresses = [from, to].map(|it| it.ip().octets()).concat();
                    (
                        vec![0x86, 0xdd, 0x6b, 0x80, 0, 0, high, low, 17, 64],
                        addresses,
                    )
                }
                _ => unreachable!(),
            };
            assert!(frame[12..].starts_with(&start) && ip.ends_with(&addresses));
            check_sealed(
                &[&[0; 12], &[0x88, 0xb5][..], &rest[8..]].concat(),
                &inner(len),
            );
            assert_eq!(linked.open(&frame), Ok(inner(len)));

            let mut control = frame.clone();
            control[14 + ip_len + 8] = 0x10;
            // For IPv4 that makes a fragment, and for IPv6 another protocol.
            let mut other = frame;
            other[14 + 6] ^= 0x20;
            for frame in [control, other] {
                assert_eq!(linked.is_handed_over(WAN, &frame), Ok(true));
            }
        }
    }
}

#[test]
fn the_process_gets_other_frames_and_long_ones_at_a_limited_rate() {
    let control = [&[0xff; 12][..], &[0x88, 0xb5, 0x10], &[1; 60]].concat();
    for &target in Target::ALL {
        let mut linked = Linked::new(target, 0, &[9]);
        linked.seal_under(9, 0);
        linked.bench.install(linked.link.limit(100));
        assert!(linked.seal(&inner(100)).is_ok());
        for frame in [&control, &inner(42)].into_iter().cycle().take(255) {
            assert_eq!(linked.is_handed_over(WAN, frame), Ok(true));
        }
        let refused = linked.is_handed_over(WAN, &control);
        assert_eq!(refused, Err("cpu_limit".into()));
        assert_eq!(linked.counted("control_overrun").0, 1);
        for len in [101, 1522, 4000] {
            assert_eq!(linked.is_handed_over(LAN, &inner(len)), Ok(true));
        }
        linked.bench.simulation.switch.set_time(SECOND);
        assert_eq!(linked.is_handed_over(WAN, &control), Ok(true));
    }
}

#[test]
fn only_the_cpu_port_commands_and_only_a_links_ports_obey() {
    for &target in Target::ALL {
        let Linked { mut bench, link } = Linked::new(target, 0, &[]);
        for port in [LAN, WAN] {
            let command = link.send_by(port, &inner(60));
            assert_eq!(bench.send(CPU, &command), Ok((port, inner(60))));
            assert_eq!(bench.send(24, &command), Err("ingress".into()));
            assert_eq!(bench.send(LAN, &command), Err("unknown_key".into()));
            assert_eq!(bench.send(WAN, &command).unwrap().0, CPU);
        }
        let astray = bench.send(CPU, &link.send_by(SEALED, &inner(60)));
        assert_eq!(astray, Err("cpu_limit".into()));
        bench.install([Entry::gateway_route(CPU, 24)]);
        assert_eq!(bench.send(CPU, &inner(60)), Ok((24, inner(60))));

        let (_, report) = bench.send(WAN, &inner(60)).unwrap();
        for bit in 0..64 {
            let token = link.token ^ 1 << bit;
            assert_eq!(Link { token, ..link }.read(&report), None);
        }
    }
}
