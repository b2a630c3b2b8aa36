//! What goes wrong with real interfaces.

use std::time::Instant;

use planecrypt_wire::{ethernet, sealed};

use crate::rig::{Carrier, Host, until};
use crate::traffic::{Probe, frame, transfer};

#[test]
fn a_link_survives_a_flapping_carrier() {
    for carrier in [Carrier::Udp, Carrier::Xdp, Carrier::Packet] {
        let Some([a, b]) = Host::linked(carrier, "") else {
            return;
        };
        transfer(&a.namespace, &b.namespace, "10.77.0.2", 30, |megabyte| {
            if let Some(host) = [(5, &a), (15, &b)]
                .iter()
                .find(|(when, _)| *when == megabyte)
            {
                host.1.run("ip link set wire down");
                if carrier != Carrier::Udp {
                    until("the advice", || {
                        host.1.log().contains("run `ip link set wire up`")
                    });
                }
                host.1.run("ip link set wire up");
            }
        });
        a.run("ip link set pc0 down");
        a.run("ip link set pc0 up");
        b.ping_peer();
    }
}

#[test]
fn full_rings_drop_frames_and_count_them() {
    for carrier in [Carrier::Xdp, Carrier::Packet] {
        let Some([mut a, mut b]) = Host::linked(carrier, "") else {
            return;
        };
        let input = Probe::on(&a.namespace, "pc0");
        let frames = vec![[frame(0), vec![0; 1300]].concat(); 500];
        let offer = || drop(input.0.send(frames.iter().map(Vec::as_slice)));
        let wait_until_counted = |a: &Host, batches: u64| {
            until("the sender's counters to balance", || {
                let status = a.status();
                status.sealed_frames + status.drops["plain_overrun"] + status.drops["sealed_full"]
                    >= batches * frames.len() as u64
            });
        };

        a.paused(|| (0..6).for_each(|_| offer()));
        wait_until_counted(&a, 6);
        let start = Instant::now();
        b.paused(|| {
            for batches in 7..=46 {
                offer();
                wait_until_counted(&a, batches);
            }
        });

        assert!(a.status().drops["plain_overrun"] > 0);
        until("the receiver's counters to balance", || {
            let (sealed, status) = (a.status().sealed_frames, b.status());
            // Keepalives and initiations may be among those that found no room.
            let control = 20 + 3 * start.elapsed().as_secs();
            let counted = status.opened_frames + status.drops["sealed_overrun"];
            (sealed..sealed + control).contains(&counted)
        });
        assert!(b.status().drops["sealed_overrun"] > 0);
        a.ping_peer();
    }
}

#[test]
fn a_slow_wire_drops_frames_and_counts_them() {
    let Some([mut a, _b]) = Host::linked(Carrier::Packet, "") else {
        return;
    };
    a.run("tc qdisc add dev wire root tbf rate 1mbit burst 5k limit 5k");
    let input = Probe::on(&a.namespace, "pc0");
    a.paused(|| input.send((0..400).map(frame)));
    until("the counters to balance", || {
        a.status().sealed_frames + a.status().drops["sealed_full"] >= 400
    });
    assert!(a.status().drops["sealed_full"] > 0);
    a.ping_peer();
}

#[test]
fn no_plaintext_leaves_before_a_handshake_or_after_a_fault() {
    let Some([mut a, mut b]) = Host::pair(Carrier::Packet) else {
        return;
    };
    let wire = Probe::on(&b.namespace, "wire");
    a.start("--tap pc0 --wire wire");
    let input = Probe::on(&a.namespace, "pc0");
    let secret = vec![[&frame(0)[..14], &b"top secret ".repeat(9)].concat(); 100];
    input.send(&secret);
    until("frames to be dropped for want of a key", || {
        a.status().drops["no_session"] > 0
    });
    assert_eq!(a.status().sealed_frames, 0);

    b.start("--tap pc0 --wire wire --socket packet");
    a.ping_peer();
    input.send(&secret);
    b.signal(libc::SIGKILL);
    b.wait_for_exit();
    input.send(&secret);
    for frame in wire.receive(200) {
        assert_eq!(ethernet::ethertype(&frame), Some(sealed::ETHERTYPE));
        assert!(!frame.windows(6).any(|word| word == b"secret"));
    }
}

#[test]
fn a_tap_made_beforehand_keeps_its_address_through_a_crash() {
    let Some([mut a, mut b]) = Host::pair(Carrier::Xdp) else {
        return;
    };
    a.run("ip tuntap add pc0 mode tap");
    a.start("--tap pc0 --wire wire --queues 2");
    b.start("--tap pc0 --wire wire");
    a.ping_peer();
    assert!(a.log().contains("without multi_queue"));
    a.signal(libc::SIGKILL);
    a.wait_for_exit();
    assert!(a.run("ip route get 10.77.0.2").contains("dev pc0"));
    until("the program to go", || {
        !a.run("ip link show wire").contains("xdp")
    });
    a.spawn(a.command("planecrypt link up --key key --tap pc0 --wire wire"));
    b.ping_peer();
}

#[test]
fn a_link_routed_into_itself_does_not_loop() {
    let Some([a, _b]) = Host::linked(Carrier::Udp, "") else {
        return;
    };
    a.run("ip neighbour add 10.77.0.9 lladdr 02:00:00:00:00:09 dev pc0");
    a.run("ip route add 192.0.2.2 via 10.77.0.9");
    Probe::on(&a.namespace, "pc0").send([frame(0)]);
    until("the loop to be cut", || a.status().drops["loop"] > 0);
    assert!(a.status().sealed_frames < 10);
    until("the loop to be named", || a.log().contains("routing loop"));
}

#[test]
fn a_link_ends_when_an_interface_goes() {
    for interface in ["wire", "pc0"] {
        let Some([mut a, _b]) = Host::linked(Carrier::Xdp, "") else {
            return;
        };
        a.run(&format!("ip link delete {interface}"));
        assert_eq!(a.wait_for_exit().code(), Some(2));
        assert!(
            a.log()
                .contains(&format!("the interface {interface} has gone"))
        );
    }
}
