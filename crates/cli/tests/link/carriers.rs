//! Ordinary traffic over each carrier and each suite.

use std::sync::Arc;

use planecrypt_primitives::Aead;

use crate::rig::{Carrier, Host, PATIENCE, ping, quiet_namespace, set, until};
use crate::traffic::{Probe, frame, sorted, transfer};

fn carries_everything(carrier: Carrier, name: &str, mtu: usize) {
    let Some([a, mut b]) = Host::linked(carrier, "--rekey-frames 40000") else {
        return;
    };
    assert_eq!((a.status().carrier.as_str(), a.status().mtu), (name, mtu));
    assert!(a.run("ip link show pc0").contains(&format!("mtu {mtu} ")));

    ping(&a.namespace, &format!("-Mdo -s{} 10.77.0.2", mtu - 28));
    let mac = |host: &Host| host.run("cat /sys/class/net/pc0/address");
    let mac_before = mac(&b);
    assert!(
        a.run("ip neighbour show 10.77.0.2")
            .contains(mac_before.trim())
    );
    assert_ne!(mac(&a), mac_before);

    for host in [&a, &b] {
        set(&host.namespace, "ipv6/conf/pc0/disable_ipv6", "0");
        host.run(&format!(
            "ip address add fd77::{}/64 dev pc0 nodad",
            host.number
        ));
    }
    ping(&a.namespace, "fd77::2");
    transfer(&b.namespace, &a.namespace, "fd77::1", 10, drop);

    // The receiver's process is killed in the middle, and its TAP device goes with it.
    let receiver = Arc::clone(&b.namespace);
    transfer(&a.namespace, &receiver, "10.77.0.2", 1000, |megabyte| {
        if megabyte == 500 {
            assert!(b.status().handshakes > 2);
            assert_eq!(
                a.status().drops["unknown_key"] + b.status().drops["unknown_key"],
                0
            );
            b.kill_and_restart();
        }
    });
    assert_eq!(mac(&b), mac_before);
    assert_eq!(b.status().carrier, name);
    assert!(a.status().handshakes > b.status().handshakes && b.status().handshakes > 2);
    assert_eq!(a.status().drops["bad_tag"] + b.status().drops["bad_tag"], 0);
}

#[test]
fn udp_carries_everything() {
    carries_everything(Carrier::Udp, "udp", 1414);
}

#[test]
fn af_xdp_carries_everything() {
    carries_everything(Carrier::Xdp, "af_xdp", 1442);
}

#[test]
fn af_packet_carries_everything() {
    carries_everything(Carrier::Packet, "af_packet", 1442);
}

#[test]
fn every_suite_carries_tcp() {
    for suite in Aead::NAMES {
        let Some([a, b]) = Host::linked(Carrier::Udp, &format!("--suite {suite}")) else {
            return;
        };
        transfer(&a.namespace, &b.namespace, "10.77.0.2", 2, drop);
        assert_eq!(b.status().suite, *suite);
    }
}

#[test]
fn rekeying_by_time_loses_no_frame_on_any_queue() {
    for carrier in [Carrier::Udp, Carrier::Xdp, Carrier::Packet] {
        let Some(hosts) = Host::linked(carrier, "--rekey-after 100ms --queues 2") else {
            return;
        };
        let [a, b] = hosts
            .each_ref()
            .map(|host| Probe::on(&host.namespace, "pc0"));
        let frames: Vec<_> = (0..100).map(frame).collect();
        let enough = hosts[0].status().handshakes + 4;
        until("four rekeys", || {
            for (from, to) in [(&a, &b), (&b, &a)] {
                from.send(&frames);
                assert!(sorted(to.receive(frames.len())) == frames, "{carrier:?}");
            }
            hosts[0].status().handshakes >= enough
        });
    }
}

#[test]
fn flows_spread_over_the_queues() {
    for carrier in [Carrier::Udp, Carrier::Xdp, Carrier::Packet] {
        let Some([a, b]) = Host::linked(carrier, "--queues 3") else {
            return;
        };
        until("every queue to carry a flow", || {
            transfer(&a.namespace, &b.namespace, "10.77.0.2", 1, drop);
            let (sent, received) = (a.status().queues, b.status().queues);
            sent.iter()
                .zip(received)
                .all(|(sent, received)| sent.sealed_frames > 500 && received.opened_frames > 500)
        });
    }
}

#[test]
fn a_path_that_narrows_in_the_middle_does_not_hang_tcp() {
    let (Some(mut a), Some(mut b)) = (Host::new(1), Host::new(2)) else {
        return;
    };
    let routers = [(); 2].map(|()| quiet_namespace().unwrap());
    routers[0].connect("middle", &routers[1], "middle");
    for (host, router) in [&a, &b].into_iter().zip(&routers) {
        let (n, other) = (host.number, 3 - host.number);
        host.namespace.connect("wire", router, "edge");
        host.run(&format!("ip address add 198.18.{n}.2/24 dev wire"));
        host.run(&format!("ip route add 198.18.0.0/16 via 198.18.{n}.1"));
        router.run(&format!("ip address add 198.18.{n}.1/24 dev edge"));
        router.run(&format!("ip address add 198.18.0.{n}/24 dev middle"));
        router.run(&format!(
            "ip route add 198.18.{other}.0/24 via 198.18.0.{other}"
        ));
        router.run("ip link set middle mtu 1100");
        set(router, "ipv4/ip_forward", "1");
    }
    // One end only listens, as it would for a peer behind a NAT.
    a.start("--tap pc0 --peer 198.18.2.2:5188");
    b.start("--tap pc0 --listen [::]:5188");
    transfer(&a.namespace, &b.namespace, "10.77.0.2", 5, drop);
    transfer(&b.namespace, &a.namespace, "10.77.0.1", 5, drop);
}

#[test]
fn udp_runs_over_ipv6_and_without_offloads() {
    let Some(mut hosts) = Host::pair(Carrier::Packet) else {
        return;
    };
    for host in &mut hosts {
        let (n, other) = (host.number, 3 - host.number);
        set(&host.namespace, "ipv6/conf/wire/disable_ipv6", "0");
        host.run(&format!("ip address add fd00::{n}/64 dev wire nodad"));
        host.start(&format!(
            "--tap pc0 --no-offloads --listen [::]:5188 --peer [fd00::{other}]:5188"
        ));
    }
    hosts.iter().for_each(Host::wait_up);
    transfer(
        &hosts[0].namespace,
        &hosts[1].namespace,
        "10.77.0.2",
        5,
        drop,
    );
    assert_eq!(hosts[0].status().mtu, 1394);
}

#[test]
fn the_mtu_follows_the_narrower_end() {
    let Some(mut hosts) = Host::pair(Carrier::Xdp) else {
        return;
    };
    for host in &hosts {
        host.run("ip link set wire mtu 9000");
    }
    hosts
        .iter_mut()
        .for_each(|host| host.start("--tap pc0 --wire wire"));
    let [a, b] = &hosts;
    assert!(a.log().contains("using AF_PACKET in place of AF_XDP"));
    transfer(&a.namespace, &b.namespace, "10.77.0.2", 5, drop);
    assert_eq!(a.status().mtu, 8942);

    b.run("ip link set wire mtu 1400");
    until("the other end's MTU to follow", || {
        a.run("ip link show pc0").contains("mtu 1342 ")
    });
    transfer(&a.namespace, &b.namespace, "10.77.0.2", 5, drop);
}

#[test]
fn merged_datagrams_arrive_apart() {
    let Some([a, b]) = Host::linked(Carrier::Udp, "") else {
        return;
    };
    a.ping_peer();
    let address = "10.77.0.2:9".parse().unwrap();
    let receiver = b
        .namespace
        .enter(|| std::net::UdpSocket::bind(address))
        .unwrap();
    receiver.set_read_timeout(Some(PATIENCE)).unwrap();
    let bind =
        || planecrypt_net::UdpSocket::bind_group("10.77.0.1:9".parse().unwrap(), 1, 0, PATIENCE);
    let datagrams: Vec<_> = (0..40)
        .map(|n| vec![n; if n == 39 { 9 } else { 300 }])
        .collect();
    a.namespace.enter(bind).unwrap()[0]
        .send(address, datagrams.iter().map(Vec::as_slice))
        .into_result()
        .unwrap();
    let mut buffer = [0; 2000];
    for datagram in datagrams {
        let len = receiver.recv(&mut buffer).unwrap();
        assert_eq!(buffer[..len], datagram);
    }
}
