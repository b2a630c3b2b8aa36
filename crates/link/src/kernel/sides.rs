//! The two interfaces under XDP, and the way from one of them to the peer.

use std::net::SocketAddr;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, UnixListener};

use planecrypt_net::{Interface, Route, connect_to_own_user};
use planecrypt_xdp::link::{Outer, Ports, Programs, is_left_on};

use crate::address::Peer;
use crate::carrier::{Carrier, SEAL_OVERHEAD};
use crate::error::{Error, misconfigured};
use crate::host::{datagram_limit, keep_apart, refreshed, require_room, wire_fault};
use crate::plan::{Plan, Sealed};
use crate::plane::{Address, Survey};

pub struct Sides {
    /// Both as they were at the last look.
    pub plain: Interface,
    pub wire: Interface,
    generic: bool,
    /// While these are held, no other link takes the programs for a dead process's.
    _claims: [Option<UnixListener>; 2],
    /// Whether the last look found that the programs' frames would all be lost.
    loses_frames: bool,
    /// The last that was known.
    outer: Option<Outer>,
}

fn claim(interface: &Interface) -> Result<Option<UnixListener>, Error> {
    let name = format!("planecrypt/xdp-link/{}", interface.index);
    let address = net::SocketAddr::from_abstract_name(&name);
    match address.and_then(|address| UnixListener::bind_addr(&address)) {
        Err(_) if connect_to_own_user(&name).is_ok() => {
            Err(Error::AlreadyRunning(interface.name.clone()))
        }
        // Another user can hold the name, but not run a link.
        bound => Ok(bound.ok()),
    }
}

/// Refuses to run workers behind a program that would take their frames.
pub fn refuse_leftovers(plan: &Plan) -> Result<(), Error> {
    let wire = match &plan.sealed {
        Sealed::Wire { name, .. } => Some(name),
        Sealed::Udp { .. } => None,
    };
    match wire
        .into_iter()
        .chain([&plan.name])
        .find(|it| is_left_on(it))
    {
        Some(name) => Err(misconfigured!(
            "{name} has the program of a link in XDP: stop that link, or if it was killed, run \
             `planecrypt xdp detach` on each of its interfaces"
        )),
        None => Ok(()),
    }
}

/// The interface that the route to the peer's address leaves by.
fn routed_wire(plan: &Plan) -> Option<Interface> {
    let Sealed::Udp {
        listen,
        peer: Some(Peer::Address(peer)),
    } = plan.sealed
    else {
        return None;
    };
    let route = Route::find(listen, peer, plan.fwmark.unwrap_or(0)).ok()?;
    let mut all = (Interface::names().ok()?.into_iter()).flat_map(|it| Interface::by_name(&it));
    all.find(|interface| interface.index == route.interface)
}

impl Sides {
    pub fn claim(plan: &Plan, wire: Option<&str>, generic: bool) -> Result<Self, Error> {
        let plain = Interface::by_name(&plan.name)?;
        let wire = match wire {
            Some(name) => Interface::by_name(name)?,
            None => routed_wire(plan)
                .filter(|wire| wire.index != plain.index)
                .ok_or_else(|| {
                    misconfigured!("give --wire IFACE: the interface that the datagrams use")
                })?,
        };
        keep_apart(&plain, &wire)?;
        let limit = match plan.sealed {
            Sealed::Wire { .. } => wire.mtu.saturating_sub(SEAL_OVERHEAD),
            Sealed::Udp {
                peer: Some(Peer::Address(peer)),
                ..
            } => datagram_limit(wire.mtu, Some(Address::udp(peer))),
            Sealed::Udp { .. } => datagram_limit(wire.mtu, None),
        };
        require_room(plan, &wire, limit, wire.mtu - limit)?;
        Ok(Self {
            _claims: [claim(&plain)?, claim(&wire)?],
            plain,
            wire,
            generic,
            loses_frames: false,
            outer: None,
        })
    }

    pub fn refresh(&mut self) -> Result<(), Error> {
        (self.plain, self.wire) = (refreshed(&self.plain)?, refreshed(&self.wire)?);
        keep_apart(&self.plain, &self.wire)
    }

    pub fn ports(&self) -> Result<Ports, Error> {
        let (plain, wire) = (&self.plain.name, &self.wire.name);
        Ok(Ports::look_up(plain, wire, self.generic)?)
    }

    /// Takes the programs off, unless they are all that keeps a bridge from passing plaintext.
    pub fn release(&self, programs: &Programs, ports: &Ports) -> Result<(), Error> {
        if let (Ok(plain), Ok(wire)) = (self.plain.refreshed(), self.wire.refreshed())
            && keep_apart(&plain, &wire).is_err()
        {
            return Ok(());
        }
        Ok(programs.detach(ports)?)
    }

    pub fn survey(&mut self, carrier: &Carrier, ports: &Ports, peer: Option<Address>) -> Survey {
        let (wire, route) = (&self.wire, peer.and_then(|peer| carrier.route(peer)));
        let astray = route.filter(|it| it.interface != wire.index).map(|_| {
            format!(
                "the route to the peer does not leave by {}: mend it, or give --wire the interface \
                 that it does",
                wire.name
            )
        });
        let loss = astray.or_else(|| ports.fault());
        self.loses_frames = loss.is_some();
        let (max_frame, mac) = match carrier.wire {
            Some(_) => (carrier.wire_limit(wire.mtu), wire.mac),
            None => {
                let mtu = route.map_or(wire.mtu, |route| route.mtu.min(wire.mtu));
                (datagram_limit(mtu, peer), [0; 6])
            }
        };
        Survey {
            max_frame,
            mac,
            fault: wire_fault(wire).or(loss),
        }
    }

    /// Whether the programs' frames to `peer` would all be lost. If they would at the last look, it
    /// looks again: the far end of a veth pair changes without an event.
    pub fn is_blocked(&mut self, carrier: &Carrier, peer: Address) -> bool {
        if self.loses_frames
            && let Ok(ports) = self.ports()
        {
            self.survey(carrier, &ports, Some(peer));
        }
        self.loses_frames
    }

    /// The headers that lead to `peer`. The kernel knows its next hop from our control messages.
    /// While it does not, the last answer for that peer stands.
    pub fn outer(&mut self, carrier: &Carrier, peer: Address, class: u8) -> Option<Outer> {
        let own = self.wire.mac;
        let found = match peer {
            Address::Ethernet(mac) => Some((mac, None)),
            Address::Udp { remote, .. } => carrier.route(peer).and_then(|route| {
                let local = SocketAddr::new(route.source?, carrier.port);
                Some((route.next_hop_mac()?, Some([local, remote])))
            }),
        };
        let last = (self.outer).filter(|last| last.udp.map(|[_, to]| to) == peer.remote());
        let outer = |(mac, udp)| Outer {
            macs: [mac, own],
            udp,
            class,
        };
        self.outer = found.map(outer).or(last);
        self.outer
    }
}
