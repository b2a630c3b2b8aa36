//! What a host's kernel would do for the sealed side: headers, and finding the next hop.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use planecrypt_link::plane::{Address, SwitchSetup, outer_header};
use planecrypt_net::inet::{Station, datagram_for, forbid_fragments, udp_frame};
use planecrypt_wire::{ethernet, sealed};

/// How often the next hop is asked for: while it or the peer is silent, and otherwise.
const SEEKING_GAP: Duration = Duration::from_millis(400);
const REFRESH: Duration = Duration::from_secs(30);
/// After this long, a silent next hop is reported.
const UNANSWERED: Duration = Duration::from_secs(2);
const MOST_NEIGHBOURS: usize = 256;

pub struct Wire {
    pub mac: ethernet::Address,
    listen: Option<SocketAddr>,
    via: Option<IpAddr>,
    class: u8,
    /// Where frames for each address go: to a neighbour, or back the way that a caller's came.
    hops: HashMap<IpAddr, ethernet::Address>,
    sought: Option<Search>,
}

struct Search {
    hop: IpAddr,
    began: Instant,
    asked: Instant,
}

/// What a frame from the wire is.
pub enum Arrival<'a> {
    /// All that follows the headers of one for the link.
    Payload(Address, &'a [u8]),
    /// ARP or neighbour discovery, with the answer to send.
    Neighbour(Option<Vec<u8>>),
    Other,
}

impl Wire {
    pub fn new(setup: &SwitchSetup) -> Self {
        Self {
            mac: [0; 6],
            listen: setup.listen,
            via: setup.via,
            class: setup.traffic_class,
            hops: HashMap::new(),
            sought: None,
        }
    }

    fn station(&self) -> Option<Station> {
        let (mac, ip) = (self.mac, self.listen?.ip());
        Some(Station { mac, ip })
    }

    fn hop(&self, peer: Address) -> Option<IpAddr> {
        self.via.or(peer.remote().map(|it| it.ip()))
    }

    /// The destination and the source of a frame for `peer`, once they are known.
    pub fn macs(&self, peer: Address) -> Option<[ethernet::Address; 2]> {
        match peer {
            Address::Ethernet(mac) => Some([mac, self.mac]),
            Address::Udp { .. } => Some([*self.hops.get(&self.hop(peer)?)?, self.mac]),
        }
    }

    /// Like the switch's own datagrams, this one may not be fragmented: it may be a probe.
    pub fn frame(&self, to: Address, payload: &[u8]) -> Option<Vec<u8>> {
        let macs = self.macs(to)?;
        let Some(remote) = to.remote() else {
            return Some([&outer_header(macs[0], macs[1]), payload].concat());
        };
        let mut frame = udp_frame(macs, self.listen?, remote, self.class, payload)?;
        forbid_fragments(&mut frame);
        Some(frame)
    }

    /// A question for the next hop to `peer`, if one is due.
    pub fn solicit(&mut self, peer: Address, is_seeking: bool) -> Option<Vec<u8>> {
        let (now, hop) = (Instant::now(), self.hop(peer)?);
        let is_urgent = is_seeking || !self.hops.contains_key(&hop);
        let gap = if is_urgent { SEEKING_GAP } else { REFRESH };
        let last = self.sought.as_ref().filter(|it| it.hop == hop);
        if last.is_some_and(|last| now < last.asked + gap) {
            return None;
        }
        let (began, asked) = (last.map_or(now, |last| last.began), now);
        self.sought = Some(Search { hop, began, asked });
        self.station()?.solicit(hop)
    }

    /// Why nothing can be sent to `peer`.
    pub fn fault(&self, peer: Address) -> Option<String> {
        let Search { hop, began, .. } = self.sought.as_ref()?;
        (self.macs(peer).is_none() && began.elapsed() >= UNANSWERED).then(|| {
            format!(
                "{hop} does not answer on the wire port: check the cable, and if a router leads to \
                 the peer, name it with --via"
            )
        })
    }

    pub fn read<'a>(&mut self, frame: &'a [u8]) -> Arrival<'a> {
        let Some(&source) = frame.get(ethernet::SOURCE).and_then(<[u8]>::first_chunk) else {
            return Arrival::Other;
        };
        let (Some(listen), Some(station)) = (self.listen, self.station()) else {
            return match ethernet::ethertype(frame) {
                Some(sealed::ETHERTYPE) => {
                    Arrival::Payload(Address::Ethernet(source), &frame[ethernet::HEADER_LEN..])
                }
                _ => Arrival::Other,
            };
        };
        if let Some((remote, payload)) = datagram_for(listen, frame) {
            // Anyone can write a source address, so this does not replace what is known.
            if self.via.is_none() && !self.hops.contains_key(&remote.ip()) {
                self.learn(remote.ip(), source);
            }
            Arrival::Payload(Address::udp(remote), payload)
        } else if let Some(heard) = station.hear(frame) {
            if self.is_sought(heard.neighbour.ip) {
                self.learn(heard.neighbour.ip, heard.neighbour.mac);
            }
            Arrival::Neighbour(heard.answer)
        } else {
            Arrival::Other
        }
    }

    fn is_sought(&self, ip: IpAddr) -> bool {
        self.sought.as_ref().is_some_and(|it| it.hop == ip)
    }

    fn learn(&mut self, ip: IpAddr, mac: ethernet::Address) {
        if self.hops.len() >= MOST_NEIGHBOURS {
            let sought = self.sought.as_ref().map(|it| it.hop);
            self.hops.retain(|ip, _| Some(*ip) == sought);
        }
        self.hops.insert(ip, mac);
    }
}
