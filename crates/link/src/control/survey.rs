//! Following the interfaces and the route: the MTU, the address and the carrier.

use std::time::Instant;

use planecrypt_net::Interface;
use planecrypt_net::inet::FRAME_OVERHEAD;
use planecrypt_wire::link::Terms;

use super::Control;
use crate::carrier::SEAL_OVERHEAD;
use crate::counters::Reason;
use crate::error::{Error, misconfigured};
use crate::plan::MTUS;

/// Below this, the kernel takes IPv6 off an interface. UDP fragments sooner than go lower.
const IPV6_MTU: usize = 1280;
/// What fits in UDP over IPv4 on Ethernet, until the route is known.
const USUAL_UDP_LIMIT: usize = 1500 - 28 - SEAL_OVERHEAD;

/// What the last look found.
#[derive(Default)]
pub struct Survey {
    pub terms: Terms,
    pub peer_max_frame: Option<usize>,
    /// The longest frame that probes got through, if that is less than both ends take.
    pub path_limit: Option<usize>,
    /// Why nothing can leave by the sealed side.
    pub fault: Option<String>,
    /// The MTU that the TAP device was last given.
    tap_mtu: usize,
    /// The largest MTU among the other ports of its bridge.
    bridge_mtu: Option<usize>,
    /// The datagrams that have come back by the plain side.
    looped: u64,
}

impl Survey {
    /// Has the next look go through all the interfaces.
    pub fn forget_bridge(&mut self) {
        self.bridge_mtu = None;
    }
}

/// The largest MTU among the other ports of the bridge that `port` is in, or zero.
fn bridge_mtu(port: &Interface) -> usize {
    let names = port.master.and_then(|_| Interface::names().ok());
    let all = names
        .into_iter()
        .flatten()
        .filter_map(|name| Interface::by_name(&name).ok());
    let others = all.filter(|other| other.master == port.master && other.index != port.index);
    others
        .map(|other| other.mtu.min(*MTUS.end()))
        .max()
        .unwrap_or(0)
}

fn refreshed(interface: &Interface) -> Result<Interface, Error> {
    interface.refreshed().map_err(|error| match error {
        planecrypt_net::Error::NoInterface(name) => Error::Gone(name),
        other => other.into(),
    })
}

impl Control<'_> {
    pub(super) fn survey(&mut self, now: Instant) -> Result<(), Error> {
        let (link, plan) = (self.link, &self.link.plan);
        let plain = refreshed(&link.interface)?;
        let wanted = plan.mtu.map(|mtu| mtu + FRAME_OVERHEAD);
        let (limit, mac) = match &link.carrier.wire {
            Some(wire) => {
                let wire = refreshed(wire)?;
                (self.wire_limit(&wire, &plain, wanted)?, wire.mac)
            }
            None => (wanted.unwrap_or(self.udp_limit(now)), [0; 6]),
        };
        let clamp =
            |len: usize| len.clamp(MTUS.start() + FRAME_OVERHEAD, MTUS.end() + FRAME_OVERHEAD);
        self.survey.terms = Terms {
            max_frame: clamp(limit) as u16,
            mac,
        };
        self.machine.set_terms(now, self.survey.terms);

        let agreed = clamp(limit.min(self.survey.peer_max_frame.unwrap_or(limit)));
        let max_frame = agreed.min(self.survey.path_limit.unwrap_or(agreed));
        let (old_max_frame, old_mac) = {
            let keys = link.keys();
            (keys.max_frame, keys.own_mac)
        };
        if (max_frame, mac) != (old_max_frame, old_mac) {
            link.publish(|keys| (keys.max_frame, keys.own_mac) = (max_frame, mac));
        }
        if plan.tap {
            // The link cuts a frame that is too long, but a bridge would drop it without a word.
            let bridged = *self
                .survey
                .bridge_mtu
                .get_or_insert_with(|| bridge_mtu(&plain));
            let least = IPV6_MTU.min(agreed - FRAME_OVERHEAD).max(bridged);
            let mtu = (max_frame - FRAME_OVERHEAD).max(least);
            if std::mem::replace(&mut self.survey.tap_mtu, mtu) != mtu && plain.mtu != mtu {
                plain.set_mtu(mtu)?;
            }
        }
        Ok(())
    }

    fn wire_limit(
        &mut self,
        wire: &Interface,
        plain: &Interface,
        wanted: Option<usize>,
    ) -> Result<usize, Error> {
        let name = &wire.name;
        // Either may be the bridge itself.
        if wire.master.unwrap_or(wire.index) == plain.master.unwrap_or(plain.index) {
            let port = if wire.master.is_some() { wire } else { plain };
            return Err(misconfigured!(
                "{} and {name} are in one bridge, which would pass plaintext to the sealed side: \
                 run `ip link set {} nomaster`",
                plain.name,
                port.name
            ));
        }
        let fault = match (wire.up, wire.carrier) {
            (false, _) => Some(format!("{name} is down: run `ip link set {name} up`")),
            (true, false) => Some(format!(
                "{name} has no carrier: check its cable and the far end"
            )),
            (true, true) => None,
        };
        self.set_fault(fault, &format!("{name} has a carrier again"));

        let limit = self.link.carrier.wire_limit(wire.mtu);
        let needed = wanted.unwrap_or(MTUS.start() + FRAME_OVERHEAD);
        let starting = self.survey.terms == Terms::default();
        if starting && limit < needed {
            return Err(misconfigured!(
                "an MTU of {} needs one of {1} on the wire: run `ip link set {name} mtu {1}`",
                needed - FRAME_OVERHEAD,
                needed + SEAL_OVERHEAD
            ));
        }
        Ok(limit.min(wanted.unwrap_or(limit)))
    }

    fn set_fault(&mut self, fault: Option<String>, mended: &str) {
        if fault != self.survey.fault {
            (self.log)(fault.as_deref().unwrap_or(mended));
            self.survey.fault = fault;
        }
    }

    /// The longest plain frame that fits in one packet to the peer. It also looks for a loop.
    fn udp_limit(&mut self, now: Instant) -> usize {
        let link = self.link;
        let peer = link.keys().peer.or(self.machine.target(now));
        let route = peer.and_then(|peer| link.carrier.route(peer));
        let leads_inside =
            link.plan.tap && route.is_some_and(|it| it.interface == link.interface.index);

        // A firewall may send datagrams another way than the routes say, so a link that works has
        // no loop unless some come back.
        let counts = link
            .queues
            .iter()
            .map(|queue| queue.counters.dropped(Reason::Loop).get());
        let looped = counts.sum();
        let has_looped = std::mem::replace(&mut self.survey.looped, looped) != looped;
        let is_suspect = self.machine.is_seeking(now) || self.survey.fault.is_some();
        let fault = (has_looped || leads_inside && is_suspect).then(|| {
            format!(
                "routing loop: the route to the peer leads into {} itself; give the peer a route \
                 of its own, or use --fwmark and a routing rule",
                link.plan.name
            )
        });
        self.set_fault(fault, "the routing loop has ended");

        // While there is no route, the last answer stands.
        let last = Some(self.survey.terms.max_frame.into()).filter(|&len| len > 0);
        let is_ipv6 = peer
            .and_then(|peer| peer.remote())
            .is_some_and(|it| it.is_ipv6());
        let headers = 8 + if is_ipv6 { 40 } else { 20 };
        route
            .filter(|_| !leads_inside)
            .map(|route| route.mtu.saturating_sub(headers + SEAL_OVERHEAD))
            .or(last)
            .unwrap_or(USUAL_UDP_LIMIT)
            .max(IPV6_MTU + FRAME_OVERHEAD)
    }
}
