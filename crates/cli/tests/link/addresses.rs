//! Hosts with several addresses, zones and names.

use std::fs;

use planecrypt_testkit::program;

use crate::rig::{BINARY, Carrier, Host, set};

#[test]
fn answers_come_from_the_address_that_was_called() {
    for listen in ["0.0.0.0", "[::]"] {
        let Some((router, [mut a, mut b])) = Host::routed() else {
            return;
        };
        b.run("ip address add 198.18.2.3/24 dev wire");
        // As a stateful firewall would, the router drops what comes from the other address.
        router.run("ip rule add from 198.18.2.2 blackhole");
        b.start(&format!("--tap pc0 --listen {listen}:5188"));
        a.start("--tap pc0 --peer 198.18.2.3:5188");
        a.ping_peer();
    }
}

#[test]
fn an_end_whose_address_changes_sends_from_the_new_one() {
    let Some((_router, [mut a, mut b])) = Host::routed() else {
        return;
    };
    b.start("--tap pc0 --listen 0.0.0.0:5188");
    a.start("--tap pc0 --peer 198.18.2.2:5188");
    a.ping_peer();
    set(&a.namespace, "ipv4/conf/wire/promote_secondaries", "1");
    a.run("ip address add 198.18.1.3/24 dev wire");
    a.run("ip address delete 198.18.1.2/24 dev wire");
    a.ping_peer();
    assert!(b.status().peer.unwrap().starts_with("198.18.1.3:"));
    assert_eq!(a.status().drops["sealed_refused"], 0);
}

#[test]
fn a_zone_may_be_a_name() {
    let Some([mut a, mut b]) = Host::pair(Carrier::Packet) else {
        return;
    };
    for host in [&a, &b] {
        set(&host.namespace, "ipv6/conf/wire/disable_ipv6", "0");
        host.run(&format!(
            "ip address add fe80::{}/64 dev wire nodad",
            host.number
        ));
    }
    b.start("--tap pc0 --listen [fe80::2%wire]:5188");
    a.start("--tap pc0 --peer [fe80::2%wire]:5188");
    a.ping_peer();
}

#[test]
fn a_name_may_come_late_have_dead_addresses_and_change() {
    let Some([mut a, mut b]) = program("unshare").and_then(|_| Host::pair(Carrier::Udp)) else {
        return;
    };
    // The link sees these files, and no name server.
    let hosts = a.path("hosts");
    fs::write(&hosts, "").unwrap();
    fs::write(a.path("nsswitch"), "hosts: files\n").unwrap();
    let script = "mount --bind hosts /etc/hosts; mount --bind nsswitch /etc/nsswitch.conf; \
                  exec \"$0\" link up --key key --tap pc0 --peer far.test:5188";
    let mut command = a.command("unshare --mount sh -ec");
    command.args([script, BINARY]).env("RESOLV_MULTI", "on");
    a.spawn(command);
    a.run("ip address add 10.77.0.1/24 dev pc0");
    a.wait_for_problem("cannot look up far.test:5188");

    b.start("--tap pc0 --listen 192.0.2.2:5188");
    b.run("ip address add 192.0.2.3/24 dev wire");
    fs::write(
        &hosts,
        "192.0.2.3 far.test\nfd00::2 far.test\n192.0.2.2 far.test\n",
    )
    .unwrap();
    a.ping_peer();
    assert_eq!(a.status().peer.unwrap(), "192.0.2.2:5188");

    b.signal(libc::SIGTERM);
    b.wait_for_exit();
    b.run("ip address add 192.0.2.4/24 dev wire");
    b.start("--tap pc0 --listen 192.0.2.4:5188");
    fs::write(&hosts, "192.0.2.4 far.test\n").unwrap();
    b.wait_up();
    // With its address, the far end's TAP device has changed its own.
    a.run("ip neighbour flush dev pc0");
    a.ping_peer();
}
