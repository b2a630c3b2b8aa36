//! Following the interfaces and the route: the MTU, the address and the carrier.

use std::time::Instant;

use planecrypt_net::Interface;
use planecrypt_wire::link::Terms;

use super::Control;
use crate::carrier::{SEAL_OVERHEAD, udp_limit};
use crate::error::{Error, misconfigured};
use crate::inet::FRAME_OVERHEAD;
use crate::plan::{MTUS, Sealed};
use crate::session::Address;

/// Below this, the kernel takes IPv6 off an interface. UDP fragments sooner than go lower.
const IPV6_MTU: usize = 1280;
/// What fits in UDP over IPv4 on Ethernet, until the route is known.
const USUAL_UDP_LIMIT: usize = 1500 - 28 - SEAL_OVERHEAD;

/// What the last look found.
#[derive(Default)]
pub struct Survey {
    pub terms: Terms,
    pub peer_max_frame: Option<usize>,
    /// Why nothing can pass on the wire.
    pub wire_fault: Option<String>,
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
            None => (wanted.unwrap_or_else(|| self.udp_limit()), [0; 6]),
        };
        let clamp =
            |len: usize| len.clamp(MTUS.start() + FRAME_OVERHEAD, MTUS.end() + FRAME_OVERHEAD);
        self.survey.terms = Terms {
            max_frame: clamp(limit) as u16,
            mac,
        };
        self.machine.set_terms(now, self.survey.terms);

        let max_frame = clamp(limit.min(self.survey.peer_max_frame.unwrap_or(limit)));
        let (old_max_frame, old_mac) = {
            let keys = link.keys();
            (keys.max_frame, keys.own_mac)
        };
        if (max_frame, mac) != (old_max_frame, old_mac) {
            link.publish(|keys| (keys.max_frame, keys.own_mac) = (max_frame, mac));
        }
        let mtu = max_frame - FRAME_OVERHEAD;
        if plan.tap && max_frame != old_max_frame && plain.mtu != mtu {
            plain.set_mtu(mtu)?;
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
        if fault != self.survey.wire_fault {
            (self.log)(
                fault
                    .as_ref()
                    .unwrap_or(&format!("{name} has a carrier again")),
            );
            self.survey.wire_fault = fault;
        }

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

    fn udp_limit(&self) -> usize {
        let peer = match (&self.link.plan.sealed, self.link.keys().peer) {
            (
                Sealed::Udp {
                    peer: Some(peer), ..
                },
                _,
            ) => Some(*peer),
            (_, Some(Address::Udp(peer))) => Some(peer),
            _ => None,
        };
        // While there is no route, the last answer stands.
        let last = Some(self.survey.terms.max_frame.into()).filter(|&len| len > 0);
        peer.and_then(udp_limit)
            .or(last)
            .unwrap_or(USUAL_UDP_LIMIT)
            .max(IPV6_MTU + FRAME_OVERHEAD)
    }
}
