//! Two sites that a link joins, and a tap on the wire between its ends.
//!
//! ```text
//! site 1 ─ pc0  end 1  wire ─ side1  middle  side2 ─ wire  end 2  pc0 ─ site 2
//! ```

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use planecrypt_net::inet::udp_payload;
use planecrypt_net::wait_readable;
use planecrypt_testkit::{Namespace, program};
use planecrypt_wire::{ethernet, link, sealed};

use super::end::{End, Kind};
use crate::rig::{quiet_namespace, set, until};
use crate::traffic::{Probe, frame, number_of};

/// The Ethernet address of each site's host.
pub const SITE_MACS: [[u8; 6]; 2] = [*b"\x02site1", *b"\x02site2"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    /// With room for a full frame.
    Ethernet,
    /// Through a router, with an MTU of 1500: full frames are too long.
    Udp4,
    /// On one segment, with room for a full frame.
    Udp6,
}

impl Carrier {
    /// The address of end `number`, and its peer's.
    pub fn addresses(self, number: u8) -> Option<[SocketAddr; 2]> {
        let address = |n| match self {
            Self::Ethernet => None,
            Self::Udp4 => format!("198.18.{n}.2:5188").parse().ok(),
            Self::Udp6 => format!("[2001:db8::{n}]:5188").parse().ok(),
        };
        Some([address(number)?, address(3 - number)?])
    }

    pub fn router(self, number: u8) -> Option<IpAddr> {
        (self == Self::Udp4).then(|| [198, 18, number, 1].into())
    }

    pub fn mtu(self) -> usize {
        if self == Self::Udp4 { 1500 } else { 1620 }
    }
}

/// What follows the Ethernet or the UDP header, if `frame` is the link's.
pub fn payload(frame: &[u8]) -> Option<&[u8]> {
    match ethernet::ethertype(frame)? {
        sealed::ETHERTYPE => Some(&frame[ethernet::HEADER_LEN..]),
        _ => udp_payload(frame),
    }
}

/// Everything is indexed by side: 0 or 1.
pub struct Sites {
    pub ends: [End; 2],
    pub hosts: [Namespace; 2],
    pub middle: Namespace,
    /// On each site's host.
    lans: [Probe; 2],
    /// On the middle's port that faces each end.
    taps: [Probe; 2],
    /// All that each end has put on the wire.
    pub captured: [Vec<Vec<u8>>; 2],
    /// The numbered frames that have been sent, and those that have come out.
    sent: usize,
    delivered: HashSet<usize>,
}

impl Sites {
    /// Lays the cables. No link runs yet.
    pub fn new(kinds: [Kind; 2], carrier: Carrier) -> Option<Self> {
        program("ethtool")?;
        let ends = [End::new(kinds[0], 1)?, End::new(kinds[1], 2)?];
        let (hosts, middle) = ([quiet_namespace()?, quiet_namespace()?], quiet_namespace()?);
        if carrier == Carrier::Udp4 {
            set(&middle, "ipv4/ip_forward", "1");
        } else {
            middle.run("ip link add br0 up type bridge mcast_snooping 0");
        }
        for ((end, site), mac) in ends.iter().zip(&hosts).zip(SITE_MACS) {
            let (end, n, mtu) = (&end.host, end.host.number, carrier.mtu());
            let mac = mac.map(|byte| format!("{byte:02x}")).join(":");
            site.connect("eth0", &end.namespace, "pc0");
            site.run(&format!("ip link set eth0 address {mac}"));
            site.run(&format!("ip address add 10.77.0.{n}/24 dev eth0"));
            end.namespace.connect("wire", &middle, &format!("side{n}"));
            end.run(&format!("ip link set wire mtu {mtu}"));
            middle.run(&match carrier.router(n) {
                Some(router) => format!("ip address add {router}/24 dev side{n}"),
                None => format!("ip link set side{n} mtu {mtu} master br0"),
            });
            // What a veth needs to stand in for a cable.
            site.run("ethtool -K eth0 gro on tx off txvlan off");
            middle.run(&format!("ethtool -K side{n} gro on tx off"));
            end.run("ethtool -K wire tx off");
        }
        Some(Self {
            lans: hosts.each_ref().map(|host| Probe::on(host, "eth0")),
            taps: ["side1", "side2"].map(|name| Probe::on(&middle, name)),
            ends,
            hosts,
            middle,
            captured: Default::default(),
            sent: 0,
            delivered: HashSet::new(),
        })
    }

    /// Two sites whose link is up.
    pub fn linked(kinds: [Kind; 2], carrier: Carrier, flags: &str) -> Option<Self> {
        let mut sites = Self::new(kinds, carrier)?;
        for end in &mut sites.ends {
            let sides = end.prepare(carrier);
            end.host.start(&format!("{sides} {flags}"));
        }
        sites.ends.iter().for_each(|end| end.host.wait_up());
        Some(sites)
    }

    /// Numbered frames that have not been sent before.
    fn fresh(&mut self, count: usize) -> std::ops::Range<usize> {
        self.sent += count;
        self.sent - count..self.sent
    }

    /// Takes what has come out at the sites. A numbered frame must be intact, and new.
    pub fn collect(&mut self) {
        for bytes in self.lans.iter().flat_map(|lan| lan.receive(0)) {
            if let Some(number) = number_of(&bytes) {
                assert!(bytes == frame(number), "frame {number} differs");
                assert!(self.delivered.insert(number), "frame {number} came twice");
            }
        }
        for (tap, captured) in self.taps.iter().zip(&mut self.captured) {
            captured.extend(tap.receive(0));
        }
    }

    /// Sends `count` frames each way, and every one must arrive.
    pub fn exchange(&mut self, count: usize) {
        let first = self.sent;
        for side in 0..2 {
            let numbers = self.fresh(count);
            self.lans[side].send(numbers.map(frame));
        }
        until("every frame to cross", || {
            self.collect();
            (first..self.sent).all(|number| self.delivered.contains(&number))
        });
    }

    /// Sends frames each way until one gets through.
    pub fn wait_for_traffic(&mut self) {
        for side in 0..2 {
            let first = self.sent;
            until("a frame to cross", || {
                let numbers = self.fresh(1);
                self.lans[side].send(numbers.map(frame));
                wait_readable(&self.lans[1 - side].0, Some(Duration::from_millis(40))).unwrap();
                self.collect();
                (first..self.sent).any(|number| self.delivered.contains(&number))
            });
        }
    }

    /// Crashes a part of one end, and has both sites send while it is away.
    pub fn crash(&mut self, side: usize, part: super::end::Part) {
        let numbers = [self.fresh(3), self.fresh(3)];
        self.ends[side].crash(part, || {
            for (lan, numbers) in self.lans.iter().zip(numbers) {
                lan.send(numbers.map(frame));
            }
        });
    }

    /// The last `count` sealed frames that went to `side`.
    pub fn last_sent_to(&mut self, side: usize, count: usize) -> Vec<Vec<u8>> {
        self.collect();
        let is_sealed = |frame: &&Vec<u8>| payload(frame).is_some_and(|it| !link::is_control(it));
        let sealed = self.captured[1 - side].iter().rev().filter(is_sealed);
        let frames: Vec<_> = sealed.take(count).cloned().collect();
        assert_eq!(frames.len(), count);
        frames
    }

    /// Sends `frames` to `side` again. It must count each as dropped.
    pub fn replay(&mut self, side: usize, frames: &[Vec<u8>]) {
        let refused = || -> u64 {
            let drops = self.ends[side].host.status().drops;
            let reasons = ["replayed", "too_old", "unknown_key", "bad_tag"];
            reasons.iter().map(|&reason| drops[reason]).sum()
        };
        let before = refused();
        let own = self.captured[side].iter().rfind(|it| payload(it).is_some());
        let own = &own.unwrap()[ethernet::SOURCE];
        // A router changes the addresses, which no tag covers.
        self.taps[side].send(frames.iter().map(|frame| [own, &frame[6..]].concat()));
        until("the replays to be refused", || {
            refused() >= before + frames.len() as u64
        });
        self.exchange(1);
    }
}
