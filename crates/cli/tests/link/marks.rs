//! What the outer IP header carries: ECN, the DSCP, and a hop limit for each queue.

use std::net::SocketAddr;

use planecrypt_net::{Batch, Envelope, UdpSocket, wait_readable};
use planecrypt_testkit::program;

use crate::relay::Relay;
use crate::rig::{Carrier, Host, PATIENCE, set, until};
use crate::traffic::Probe;

const EXPEDITED: u8 = 46 << 2;
const CAPABLE: u8 = 0b10;
const CONGESTED: u8 = 0b11;

fn bind(host: &Host, address: &str, count: usize) -> Vec<UdpSocket> {
    let bind = || UdpSocket::bind_group(address.parse().unwrap(), count, 0, PATIENCE);
    host.namespace.enter(bind).unwrap()
}

fn send(socket: &UdpSocket, to: SocketAddr, class: u8, datagram: &[u8]) {
    let sent = socket.send_in(Envelope::new(None, class), to, [datagram]);
    sent.into_result().unwrap();
}

/// The next `count` datagrams: the first byte and the traffic class of each.
fn receive(socket: &UdpSocket, count: usize) -> Vec<(u8, u8)> {
    let (mut batch, mut all) = (Batch::new(16, 65_535), Vec::new());
    while all.len() < count {
        assert!(wait_readable(socket, Some(PATIENCE)).unwrap());
        socket.receive(&mut batch).unwrap();
        all.extend(batch.iter_mut().map(|it| (it.bytes[0], it.traffic_class)));
    }
    all
}

#[test]
fn the_outer_header_takes_ecn_and_the_dscp_that_is_asked_for() {
    let inner = [EXPEDITED | CAPABLE, 0, CONGESTED, CONGESTED];
    for (flags, ipv6, expected) in [
        (
            "--listen [::]:5188 --peer 192.0.2.2:5188",
            false,
            inner.map(|it| it & 3),
        ),
        ("--peer 192.0.2.2:5188 --dscp inherit", false, inner),
        (
            "--peer [fd00::2]:5188 --dscp 8",
            true,
            inner.map(|it| 8 << 2 | it & 3),
        ),
    ] {
        let Some([mut a, mut b]) = Host::pair(Carrier::Udp) else {
            return;
        };
        for host in [&a, &b].into_iter().filter(|_| ipv6) {
            set(&host.namespace, "ipv6/conf/wire/disable_ipv6", "0");
            host.run(&format!(
                "ip address add fd00::{}/64 dev wire nodad",
                host.number
            ));
        }
        b.start("--tap pc0 --listen [::]:5188");
        a.start(&format!("--tap pc0 {flags}"));
        a.ping_peer();
        until("the peer's first receipt", || {
            a.status().control_messages > 3
        });
        let (near, far) = (bind(&a, "10.77.0.1:9", 1), bind(&b, "10.77.0.2:9", 1));
        let wire = Probe::on(&b.namespace, "wire");
        // They are sealed in one batch. Each is longer than the last, so none is merged.
        a.paused(|| {
            for (index, class) in inner.into_iter().enumerate() {
                send(
                    &near[0],
                    far[0].local_address(),
                    class,
                    &vec![7; 600 + index],
                );
            }
        });
        assert_eq!(receive(&far[0], 4), inner.map(|class| (7, class)));
        let frames = wire
            .receive(0)
            .into_iter()
            .filter(|frame| (700..800).contains(&frame.len()));
        let outer = frames.map(|frame| {
            if ipv6 {
                frame[14] << 4 | frame[15] >> 4
            } else {
                frame[15]
            }
        });
        assert_eq!(outer.collect::<Vec<_>>(), expected, "{flags}");
    }
}

#[test]
fn congestion_on_the_way_marks_a_packet_or_drops_it() {
    let Some((relay, [a, mut b])) = Relay::between_hosts(Carrier::Udp, "") else {
        return;
    };
    let mac = b.run("cat /sys/class/net/pc0/address");
    a.run(&format!(
        "ip neighbour add 10.77.0.2 lladdr {} dev pc0",
        mac.trim()
    ));
    let (near, far) = (bind(&a, "10.77.0.1:9", 1), bind(&b, "10.77.0.2:9", 1));
    for (number, class) in (0..).zip([0, EXPEDITED | CAPABLE, CAPABLE]) {
        send(&near[0], far[0].local_address(), class, &[number]);
    }
    let sealed = relay.take(3);
    b.paused(|| {
        // The copy is a replay, whatever its mark.
        for (number, class) in [(0, CONGESTED), (1, CONGESTED), (2, 0), (0, CONGESTED)] {
            relay.send_marked(1, class, &sealed[number]);
        }
    });
    assert_eq!(
        receive(&far[0], 2),
        [(1, EXPEDITED | CONGESTED), (2, CAPABLE)]
    );
    until("the drops to be counted", || {
        let drops = b.status().drops;
        (drops["congested"], drops["replayed"]) == (1, 1)
    });
}

#[test]
fn a_card_does_not_merge_the_datagrams_of_two_queues() {
    let Some([a, b]) = program("ethtool").and_then(|_| Host::pair(Carrier::Udp)) else {
        return;
    };
    a.run("ethtool -K wire tx off");
    b.run("ethtool -K wire gro on");
    // The card holds each datagram for 50 ms, in the hope of another.
    let hold = "echo 50000000 > /sys/class/net/wire/gro_flush_timeout";
    assert!(b.command("sh -c").arg(hold).status().unwrap().success());
    let (near, far) = (bind(&a, "192.0.2.1:9", 2), bind(&b, "192.0.2.2:9", 2));
    for queue in [0, 0, 1, 1, 0, 1] {
        send(&near[queue], far[0].local_address(), 0, &[queue as u8; 100]);
    }
    for (queue, socket) in (0..).zip(&far) {
        assert_eq!(receive(socket, 3), [(queue, 0); 3]);
    }
}
