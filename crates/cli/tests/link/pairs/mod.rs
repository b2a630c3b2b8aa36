//! Each pair of data planes, on each carrier, through all that a link promises.

pub mod end;
mod reports;
pub mod sites;
pub mod switch;

use planecrypt_link::State;
use planecrypt_wire::ethernet;

use self::end::Kind::{self, Bmv2, Cpu, Released, Switch, Xdp};
use self::sites::{Carrier, SITE_MACS, Sites, payload};
use crate::rig::{ping, until};
use crate::traffic::{frame, transfer_in};

/// Frames drive the rekeying, so that a key's age never depends on the machine's speed.
const REKEY_FRAMES: usize = 24;

fn carries_arp_ping_and_tcp(sites: &Sites, carrier: Carrier) {
    let load = sites.ends.iter().map(|end| end.kind.load()).min().unwrap();
    for (side, address) in [(0, "10.77.0.2"), (1, "10.77.0.1")] {
        let (from, to) = (&sites.hosts[side], &sites.hosts[1 - side]);
        from.run("ip neighbour flush all");
        transfer_in(load, from, to, address, 1, drop);
        if carrier.mtu() > 1500 {
            ping(from, &format!("-Mdo -s1472 {address}"));
        } else {
            ping(from, &format!("-Mdont -s1472 {address}"));
            ping(from, &format!("-Mwant -s1472 {address}"));
            let route = from.run(&format!("ip route get {address}"));
            assert!(route.contains("mtu 1418"), "{route}");
        }
    }
}

pub fn rekeys_without_loss(sites: &mut Sites) {
    let handshakes = |sites: &Sites| sites.ends.each_ref().map(|it| it.host.status().handshakes);
    let before = handshakes(sites);
    until("three rekeys", || {
        sites.exchange(REKEY_FRAMES / 3);
        (handshakes(sites).iter().zip(before)).all(|(&now, before)| now >= before + 3)
    });
}

fn heals_and_refuses_old_frames(sites: &mut Sites) {
    for side in 0..2 {
        sites.exchange(4);
        let frames = sites.last_sent_to(side, 4);
        sites.replay(side, &frames);
        for &part in sites.ends[side].kind.parts() {
            sites.exchange(4);
            let old = [0, 1].map(|side| sites.last_sent_to(side, 4));
            sites.crash(side, part);
            sites.wait_for_traffic();
            (0..2).for_each(|side| sites.replay(side, &old[side]));
        }
    }
}

fn shows_no_plaintext(sites: &mut Sites) {
    const ARP: u16 = 0x0806;
    const IPV6: u16 = 0x86dd;

    sites.collect();
    // Each frame of a site has one of these addresses, and any of its packets one of the others.
    let macs = [
        SITE_MACS[0],
        SITE_MACS[1],
        *frame(0)[6..].first_chunk().unwrap(),
    ];
    let ips = [[10, 77, 0, 1, 10, 77], [10, 77, 0, 2, 10, 77]];
    for bytes in sites.captured.iter().flatten() {
        let is_telling = |window: &[u8]| {
            macs.iter()
                .chain(&ips)
                .any(|it| it[0] == window[0] && it == window)
        };
        assert!(!bytes.windows(6).any(is_telling), "{bytes:02x?}");
        let finds_neighbours = matches!(ethernet::ethertype(bytes), Some(ARP | IPV6));
        // A host whose link is away refuses its datagrams.
        let is_icmp = bytes[12..].starts_with(&[8, 0]) && bytes[23] == 1;
        assert!(
            payload(bytes).is_some() || finds_neighbours || is_icmp,
            "{bytes:02x?}"
        );
    }
}

fn keeps_every_promise(kinds: [Kind; 2], carrier: Carrier) {
    let flags = format!("--rekey-frames {REKEY_FRAMES}");
    let Some(mut sites) = Sites::linked(kinds, carrier, &flags) else {
        return;
    };
    rekeys_without_loss(&mut sites);
    heals_and_refuses_old_frames(&mut sites);
    carries_arp_ping_and_tcp(&sites, carrier);
    shows_no_plaintext(&mut sites);
    for end in &sites.ends {
        assert_eq!(end.host.status().state, State::Up);
    }
}

macro_rules! pairs {
    ($($name:ident: $kinds:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn on_ethernet() {
                keeps_every_promise($kinds, Carrier::Ethernet);
            }

            #[test]
            fn over_ipv4() {
                keeps_every_promise($kinds, Carrier::Udp4);
            }

            #[test]
            fn over_ipv6() {
                keeps_every_promise($kinds, Carrier::Udp6);
            }
        }
    )*};
}

pairs! {
    cpu_and_cpu: [Cpu, Cpu],
    cpu_and_xdp: [Cpu, Xdp],
    xdp_and_xdp: [Xdp, Xdp],
    cpu_and_switch: [Cpu, Switch],
    xdp_and_switch: [Xdp, Switch],
    switch_and_switch: [Switch, Switch],
    bmv2_and_bmv2: [Bmv2, Bmv2],
    released_and_cpu: [Released, Cpu],
    released_and_xdp: [Released, Xdp],
}
