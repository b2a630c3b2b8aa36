//! A bump in the wire: two unwitting hosts with an MTU of 1500, and the link between them.

use std::net::UdpSocket;

use planecrypt_testkit::{Namespace, program};

use crate::rig::{Carrier, Host, PATIENCE, ping, quiet_namespace, set};
use crate::traffic::{Probe, frame, transfer};

fn bumped(flags: &str) -> Option<([Namespace; 2], [Host; 2])> {
    let mut bumps = Host::pair(Carrier::Xdp)?;
    let hosts = bumps.each_mut().map(|bump| {
        let host = quiet_namespace().unwrap();
        host.connect("eth0", &bump.namespace, "pc0");
        host.run(&format!(
            "ip address add 10.77.0.{}/24 dev eth0",
            bump.number
        ));
        bump.start(&format!("--plain pc0 --wire wire {flags}"));
        host
    });
    bumps.iter().for_each(Host::wait_up);
    Some((hosts, bumps))
}

#[test]
fn tcp_crosses_with_each_offload_and_with_none() {
    let Some(([left, right], bumps)) = program("ethtool").and_then(|_| bumped("--queues 2")) else {
        return;
    };
    // A veth pair hands over TSO frames with unfinished checksums.
    transfer(&left, &right, "10.77.0.2", 20, drop);
    // Full-size frames, finished; and the far device must finish what the link merged.
    left.run("ethtool -K eth0 tx off");
    bumps[1].run("ethtool -K pc0 tx off");
    transfer(&left, &right, "10.77.0.2", 5, drop);
    bumps[0].run("ethtool -K pc0 gro on");
    transfer(&left, &right, "10.77.0.2", 20, drop);
    let drops = bumps[0].status().drops;
    assert_eq!((drops["too_big"], drops["bad_offload"]), (0, 0));
}

#[test]
fn long_packets_are_fragmented_or_their_sender_is_told() {
    let Some(([left, right], _bumps)) = bumped("") else {
        return;
    };
    ping(&left, "-Mdont -s1472 10.77.0.2");
    assert!(!left.run("ip route get 10.77.0.2").contains("mtu"));
    ping(&left, "-Mwant -s1472 10.77.0.2");
    assert!(left.run("ip route get 10.77.0.2").contains("mtu 1446"));

    for (number, host) in [(1, &left), (2, &right)] {
        set(host, "ipv6/conf/eth0/disable_ipv6", "0");
        host.run(&format!("ip address add fd77::{number}/64 dev eth0 nodad"));
    }
    transfer(&left, &right, "fd77::2", 5, drop);
    ping(&left, "-Mwant -s1452 fd77::2");
    assert!(left.run("ip route get fd77::2").contains("mtu 1446"));
}

#[test]
fn vlan_tags_and_unfinished_checksums_are_made_good() {
    let Some(([left, right], _bumps)) = bumped("") else {
        return;
    };
    let probes = [&left, &right].map(|host| Probe::on(host, "eth0"));
    for tags in [
        &[0x81, 0, 0xa0, 7][..],
        &[0x81, 0, 0, 0],
        &[0x88, 0xa8, 0, 9, 0x81, 0, 0, 7],
    ] {
        let tagged = [[&frame(1)[..12], tags, &frame(1)[12..]].concat()];
        probes[0].send(&tagged);
        assert_eq!(probes[1].receive(1), tagged);
    }

    let receiver = right.enter(|| UdpSocket::bind("10.77.0.2:9")).unwrap();
    receiver.set_read_timeout(Some(PATIENCE)).unwrap();
    left.enter(|| UdpSocket::bind("10.77.0.1:9")?.send_to(b"odd", "10.77.0.2:9"))
        .unwrap();
    let mut datagram = [0; 3];
    receiver.recv(&mut datagram).unwrap();
    assert_eq!(&datagram, b"odd");
}
