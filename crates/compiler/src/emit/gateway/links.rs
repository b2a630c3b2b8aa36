//! The sizes and layouts that a link's tables share with its process.

use planecrypt_wire::{ethernet, sealed};

use super::LOOP_LEN;
pub use super::advance::MEASURE_PLAIN;
use super::advance::WHOLE;
use crate::Target;
use crate::emit::template::Context;
use crate::gateway::CLASS_ENDS;
use crate::link::{BUDGETS, HOP_LIMIT, IPV4_LEN, TALLIES, TURNS, UDP_LEN};
use crate::target::PORTS;

/// The length of `pc_loop_h`, and where its ticket, its port and the halves of a token are.
pub const HEADER_LEN: usize = 21;
pub const TICKET_AT: usize = 8;
pub const PORT_AT: usize = 18;
pub const TOKEN_AT: [usize; 2] = [4, 14];

/// The number of a lap in which a frame is whole.
pub fn lap(name: &str) -> u8 {
    let number = WHOLE.iter().position(|lap| *lap == name);
    number.unwrap_or_else(|| panic!("{name} is no lap")) as u8
}

/// What a switch adds to a plain frame's length, in a pass with only the loop's own headers.
pub fn overhead(target: Target) -> usize {
    LOOP_LEN + if target.chip().is_some() { 4 } else { 0 }
}

pub fn describe(context: &mut Context, target: Target) {
    let (tick, period, now) = match target.chip() {
        Some(_) => ("65.5 µs", 4096, "PC_NOW(prsr_md)"),
        None => ("1.024 ms", 256, "PC_NOW(std_md)"),
    };
    context.set("tick", tick);
    context.set("period_ticks", period);
    context.set("now", now);
    let ports = usize::from(PORTS);
    context.set("budgets", ports * BUDGETS);
    context.set("link_counters", ports * TALLIES);
    context.set("link_counts", ports * TURNS * CLASS_ENDS.len());
    let udp_overhead = UDP_LEN + sealed::HEADER_LEN - ethernet::HEADER_LEN;
    context.set("udp_overhead", udp_overhead);
    context.set("ipv4_overhead", IPV4_LEN + udp_overhead);
    context.set("hop_limit", HOP_LIMIT);
}
