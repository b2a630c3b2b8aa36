//! The programs' counters, under the link's names.

use planecrypt_engine::Reason as _;
use planecrypt_xdp::link::Programs;

use crate::carrier::Carrier;
use crate::counters::Reason;
use crate::plane::Counts;

/// Adds what the programs have counted, and what the socket had no room for.
pub fn add_kernels(programs: &Programs, carrier: &Carrier, counts: &mut Counts) {
    counts.add_drops(Reason::SealedOverrun.name(), carrier.queues[0].drops());
    // Reading a map that we hold fails only for want of memory.
    let Ok([sealing, opening]) = programs.tallies() else {
        return;
    };
    counts.sealed_frames += sealing.counters.get("processed");
    counts.sealed_bytes += sealing.plain_bytes;
    for (name, frames) in sealing.counters.dropped() {
        let reason = match &*name {
            // The control thread counts what it makes of these.
            "handed_over" => continue,
            "no_session" | "no_nonce" => Reason::NoSession,
            "too_long" => Reason::TooBig,
            "plain_overrun" | "busy" => Reason::PlainOverrun,
            _ => Reason::SealedRefused,
        };
        counts.add_drops(reason.name(), frames);
    }

    // What went to the host is counted at the socket, if it is the link's.
    counts.arrived_frames += opening.counters.total() - opening.counters.get("to_host");
    counts.opened_frames += opening.counters.get("processed");
    counts.opened_bytes += opening.plain_bytes;
    for (name, frames) in opening.counters.dropped() {
        let same = Reason::ALL.iter().find(|reason| reason.name() == name);
        let reason = match &*name {
            "too_long" | "no_room" => Reason::PlainRefused.name(),
            "fragment" | "busy" | "too_many_streams" => &name,
            _ => same.unwrap_or(&Reason::Malformed).name(),
        };
        counts.add_drops(reason, frames);
    }
}
