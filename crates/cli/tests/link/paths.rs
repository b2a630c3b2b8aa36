//! Bridges, routes, and paths that drop packets in silence.

use planecrypt_link::State;
use planecrypt_testkit::program;

use crate::rig::{Carrier, Host, ping, quiet_namespace, set, until};
use crate::traffic::transfer;

#[test]
fn a_bridge_passes_its_full_frames_to_the_link() {
    let Some(gateways) = program("ethtool").and_then(|_| Host::linked(Carrier::Udp, "")) else {
        return;
    };
    let has_mtu = |gateway: &Host, mtu: usize| {
        until("the MTU to follow", || {
            gateway
                .run("ip link show pc0")
                .contains(&format!("mtu {mtu} "))
        });
    };
    let [left, right] = gateways.each_ref().map(|gateway| {
        let host = quiet_namespace().unwrap();
        host.connect("eth0", &gateway.namespace, "lan");
        host.run(&format!(
            "ip address add 10.88.0.{}/24 dev eth0",
            gateway.number
        ));
        // A bridge lets a merged frame through at any length.
        host.run("ethtool -K eth0 tx off");
        gateway.run("ip link add br0 up type bridge");
        gateway.run("ip link set pc0 master br0");
        gateway.run("ip link set lan master br0");
        has_mtu(gateway, 1500);
        host
    });
    transfer(&left, &right, "10.88.0.2", 1, drop);
    ping(&left, "-Mwant -s1472 10.88.0.2");
    assert!(left.run("ip route get 10.88.0.2").contains("mtu 1418"));
    assert_eq!(gateways[0].status().mtu, 1414);

    gateways[0].run("ip link set pc0 nomaster");
    has_mtu(&gateways[0], 1414);
}

#[test]
fn a_path_that_drops_long_packets_in_silence_is_measured() {
    // A veth takes four bytes more than its MTU. The device keeps an MTU that IPv6 can use.
    for (narrow, mtu, device_mtu) in [(1396, 1314, 1314), (1096, 1014, 1280)] {
        let Some((router, [mut a, mut b])) = program("ethtool").and_then(|_| Host::routed()) else {
            return;
        };
        router.run(&format!("ip link set side1 mtu {narrow}"));
        a.run("ethtool -K wire tx off");
        b.start("--tap pc0 --listen 0.0.0.0:5188");
        a.start("--tap pc0 --peer 198.18.2.2:5188");
        until("the limit to be found", || {
            a.log().contains("drops long packets")
        });
        assert_eq!(a.status().mtu, mtu);
        assert!(
            a.run("ip link show pc0")
                .contains(&format!("mtu {device_mtu} "))
        );
        transfer(&a.namespace, &b.namespace, "10.77.0.2", 1, drop);
    }
}

#[test]
fn the_default_route_may_lead_into_a_marked_link() {
    let Some((_router, [mut a, mut b])) = Host::routed() else {
        return;
    };
    b.start("--tap pc0 --listen 0.0.0.0:5188");
    b.run("ip address add 203.0.113.9/32 dev lo");
    a.run("ip tuntap add pc0 mode tap multi_queue");
    a.run("ip address add 10.77.0.1/24 dev pc0");
    a.run("ip link set pc0 up");
    set(&a.namespace, "ipv4/conf/all/rp_filter", "2");
    a.run("ip route add default via 10.77.0.2 table 5188");
    a.run("ip rule add not fwmark 5188 table 5188");
    a.run("ip rule add table main suppress_prefixlength 0");

    a.start("--tap pc0 --peer 198.18.2.2:5188");
    a.wait_for_problem("routing loop");
    a.signal(libc::SIGTERM);
    a.wait_for_exit();

    a.start("--tap pc0 --peer 198.18.2.2:5188 --fwmark 0x1444 --queues 2");
    transfer(&a.namespace, &b.namespace, "203.0.113.9", 1, drop);
    assert_eq!((a.status().mtu, a.status().drops["loop"]), (1414, 0));
    assert!(!a.log().contains("loop"));
}

#[test]
fn an_end_that_is_not_heard_is_not_up() {
    let Some((router, [mut a, mut b])) = Host::routed() else {
        return;
    };
    b.start("--tap pc0 --listen 0.0.0.0:5188");
    a.start("--tap pc0 --peer 198.18.2.2:5188");
    a.ping_peer();
    router.run("ip rule add iif side1 blackhole");
    a.wait_for_problem("one way only");
    assert_eq!(a.status().state, State::Down);
    router.run("ip rule delete iif side1 blackhole");
    a.wait_up();
    assert_eq!(a.status().problem, None);
}
