//! Looking at a host's interfaces, for the data planes that run on one.

use std::time::Duration;

use planecrypt_net::inet::FRAME_OVERHEAD;
use planecrypt_net::{Interface, InterfaceEvents, wait_readable};

use crate::carrier::SEAL_OVERHEAD;
use crate::error::{Error, misconfigured};
use crate::plan::{Plan, least_frame};
use crate::plane::Address;

pub fn refreshed(interface: &Interface) -> Result<Interface, Error> {
    interface.refreshed().map_err(|error| match error {
        planecrypt_net::Error::NoInterface(name) => Error::Gone(name),
        other => other.into(),
    })
}

/// Whether any interface has changed since the last call.
pub fn has_changed(events: &InterfaceEvents) -> bool {
    let has_changed = wait_readable(events, Some(Duration::ZERO)).unwrap_or_default();
    if has_changed {
        events.reset();
    }
    has_changed
}

/// Refuses two sides that a bridge joins.
pub fn keep_apart(plain: &Interface, wire: &Interface) -> Result<(), Error> {
    // Either may be the bridge itself.
    if wire.master.unwrap_or(wire.index) != plain.master.unwrap_or(plain.index) {
        return Ok(());
    }
    let port = if wire.master.is_some() { wire } else { plain };
    Err(misconfigured!(
        "{} and {} are in one bridge, which would pass plaintext to the sealed side: run \
         `ip link set {} nomaster`",
        plain.name,
        wire.name,
        port.name
    ))
}

/// Refuses a wire that would carry no plain frame longer than `limit`, if the plan needs one.
/// The carrier adds `overhead` to each.
pub fn require_room(
    plan: &Plan,
    wire: &Interface,
    limit: usize,
    overhead: usize,
) -> Result<(), Error> {
    let needed = least_frame(plan.mtu);
    if limit >= needed {
        return Ok(());
    }
    Err(misconfigured!(
        "an MTU of {} needs one of {1} on the wire: run `ip link set {2} mtu {1}`",
        needed - FRAME_OVERHEAD,
        needed + overhead,
        wire.name
    ))
}

/// Why nothing can leave by `wire`.
pub fn wire_fault(wire: &Interface) -> Option<String> {
    let name = &wire.name;
    match (wire.up, wire.carrier) {
        (false, _) => Some(format!("{name} is down: run `ip link set {name} up`")),
        (true, false) => Some(format!(
            "{name} has no carrier: check its cable and the far end"
        )),
        (true, true) => None,
    }
}

/// The longest plain frame that fits in one packet of `mtu` bytes to `peer`, over UDP.
pub fn datagram_limit(mtu: usize, peer: Option<Address>) -> usize {
    let is_ipv6 = peer
        .and_then(Address::remote)
        .is_some_and(|it| it.is_ipv6());
    mtu.saturating_sub(if is_ipv6 { 40 } else { 20 } + 8 + SEAL_OVERHEAD)
}
