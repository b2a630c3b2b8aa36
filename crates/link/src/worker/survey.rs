//! Following the interfaces and the route: the MTU, the address and the carrier.

use planecrypt_net::Interface;
use planecrypt_net::inet::FRAME_OVERHEAD;

use super::shared::Shared;
use crate::Error;
use crate::carrier::SEAL_OVERHEAD;
use crate::counters::Reason;
use crate::host::{datagram_limit, keep_apart, refreshed, require_room, wire_fault};
use crate::plan::MTUS;
use crate::plane::{Address, Path, Survey};

/// Below this, the kernel takes IPv6 off an interface. UDP fragments sooner than go lower.
const IPV6_MTU: usize = 1280;
/// Ethernet's, until the route is known.
const USUAL_MTU: usize = 1500;

/// What the last look found.
#[derive(Default)]
pub struct Surveyor {
    pub last: Survey,
    /// The MTU that the TAP device was last given.
    tap_mtu: usize,
    /// The largest MTU among the other ports of its bridge.
    bridge_mtu: Option<usize>,
    /// The datagrams that have come back by the plain side.
    looped: u64,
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

impl Surveyor {
    /// Has the next look go through all the interfaces.
    pub fn forget_bridge(&mut self) {
        self.bridge_mtu = None;
    }

    pub fn survey(
        &mut self,
        link: &Shared,
        peer: Option<Address>,
        is_seeking: bool,
    ) -> Result<Survey, Error> {
        let plain = refreshed(&link.interface)?;
        self.last = match &link.carrier.wire {
            Some(wire) => {
                let wire = refreshed(wire)?;
                keep_apart(&plain, &wire)?;
                let max_frame = link.carrier.wire_limit(wire.mtu);
                let is_starting = self.last.max_frame == 0;
                if is_starting {
                    require_room(&link.plan, &wire, max_frame, SEAL_OVERHEAD)?;
                }
                Survey {
                    max_frame: max_frame.max(1),
                    mac: wire.mac,
                    fault: wire_fault(&wire),
                }
            }
            None => self.survey_udp(link, peer, is_seeking),
        };
        Ok(self.last.clone())
    }

    /// Finds the longest plain frame that fits in one packet to the peer, and looks for a loop.
    fn survey_udp(&mut self, link: &Shared, peer: Option<Address>, is_seeking: bool) -> Survey {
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
        let has_looped = std::mem::replace(&mut self.looped, looped) != looped;
        let is_suspect = is_seeking || self.last.fault.is_some();
        let fault = (has_looped || leads_inside && is_suspect).then(|| {
            format!(
                "routing loop: the route to the peer leads into {} itself; give the peer a route \
                 of its own, or use --fwmark and a routing rule",
                link.plan.name
            )
        });

        // While there is no route, the last answer stands.
        let limit = route
            .filter(|_| !leads_inside)
            .map(|route| datagram_limit(route.mtu, peer))
            .or(Some(self.last.max_frame).filter(|&len| len > 0))
            .unwrap_or(datagram_limit(USUAL_MTU, None))
            .max(IPV6_MTU + FRAME_OVERHEAD);
        Survey {
            max_frame: link.plan.wanted_frame().unwrap_or(limit),
            fault,
            ..Survey::default()
        }
    }

    /// Sets a TAP device's MTU, and the first time brings it up.
    pub fn fit_tap(&mut self, tap: &Interface, path: &Path) -> Result<(), Error> {
        let tap = refreshed(tap)?;
        // The link cuts a frame that is too long, but a bridge would drop it without a word.
        let bridged = *self.bridge_mtu.get_or_insert_with(|| bridge_mtu(&tap));
        let least = IPV6_MTU
            .min(path.agreed_frame - FRAME_OVERHEAD)
            .max(bridged);
        let mtu = (path.max_frame - FRAME_OVERHEAD).max(least);
        let before = std::mem::replace(&mut self.tap_mtu, mtu);
        if before != mtu && tap.mtu != mtu {
            tap.set_mtu(mtu)?;
        }
        if before == 0 {
            tap.set_up()?;
        }
        Ok(())
    }
}
