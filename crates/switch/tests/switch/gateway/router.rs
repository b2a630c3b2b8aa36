//! The example: a router whose routes and access list also see what was sealed.

use planecrypt_compiler::Match;

use super::*;

const LAN: [u16; 2] = [PLAIN, 32];
const NEXT_HOP: [u8; 12] = [2, 0, 0, 0, 0, 9, 2, 0, 0, 0, 0, 8];

/// A UDP packet for 10.`network`.0.1.
fn packet(network: u8, port: u16, ttl: u8, id: u16) -> Vec<u8> {
    let mut frame = inner(400);
    let [a, b] = id.to_be_bytes();
    frame[14..34].copy_from_slice(&[
        0x45, 0, 1, 130, a, b, 0x40, 0, ttl, 17, 0, 0, 10, 9, 0, 1, 10, network, 0, 1,
    ]);
    frame[36..38].copy_from_slice(&port.to_be_bytes());
    let words = frame[14..34].as_chunks().0.iter();
    let sum: u32 = words.map(|&word| u32::from(u16::from_be_bytes(word))).sum();
    let sum = (sum - 1) % 0xffff + 1;
    frame[24..26].copy_from_slice(&(!sum as u16).to_be_bytes());
    frame
}

fn routed(network: u8, port: u16, id: u16) -> Vec<u8> {
    [&NEXT_HOP, &packet(network, port, 63, id)[12..]].concat()
}

fn router(target: Target) -> Bench {
    let mut program = generate(&Spec::new(Function::Gateway(SUITE), target)).unwrap();
    assert_eq!(program.files[1].path, "router.p4");
    program.files.swap(0, 1);
    let mut bench = Bench::unrouted(program);
    bench.install(Entry::gateway_port(LAN[1], Role::Plain));
    let entry = |table: &str, matches, action: &str, args| Entry {
        table: table.into(),
        matches,
        action: action.into(),
        args,
    };
    for (network, port) in [(1, LAN[0]), (2, LAN[1]), (3, SEALED)] {
        let prefix = Match::Ternary {
            value: 0x0a00_0000 | network << 16,
            mask: 0xffff_0000,
        };
        let args = vec![port.into(), 0x0200_0000_0009, 0x0200_0000_0008];
        bench.install([entry("routes", vec![prefix], "route", args)]);
    }
    let mut telnet = vec![Match::Any; 4];
    telnet.extend([Match::Exact(1), Match::Exact(23)]);
    bench.install([entry("access_list", telnet, "deny", Vec::new())]);
    bench
}

#[test]
fn a_packet_meets_the_same_routes_and_access_list_sealed_or_not() {
    for &target in Target::ALL {
        let mut bench = router(target);
        let packets = [
            (packet(1, 53, 64, 0), Some((LAN[0], routed(1, 53, 0)))),
            (packet(2, 53, 64, 0), Some((LAN[1], routed(2, 53, 0)))),
            (packet(2, 23, 64, 0), None),
            (packet(2, 53, 1, 0), None),
            (packet(4, 53, 64, 0), None),
        ];
        for (counter, (packet, expected)) in (0..).zip(packets) {
            assert_eq!(bench.send(PLAIN, &packet).ok(), expected);
            assert_eq!(
                bench
                    .send(SEALED, &sealed_frame(SUITE, counter, &packet))
                    .ok(),
                expected
            );
        }
        check_sealed(
            &bench.seal(&packet(3, 53, 64, 0)).unwrap(),
            &routed(3, 53, 0),
        );
        assert!(bench.seal(&packet(3, 23, 64, 0)).is_err());
    }
}

#[test]
fn the_checksum_is_right_where_its_sum_goes_round() {
    let mut bench = router(Target::Tofino);
    let near = (0..=u16::MAX).filter(|&id| {
        matches!(
            packet(2, 53, 64, id)[24..26],
            [0xfe | 0xff | 0, 0 | 1 | 0xfe | 0xff]
        )
    });
    let near: Vec<_> = near.collect();
    assert!(near.len() > 8);
    for id in near {
        assert_eq!(
            bench.send(PLAIN, &packet(2, 53, 64, id)),
            Ok((LAN[1], routed(2, 53, id)))
        );
    }
}
