//! Carrying congestion marks through a tunnel (RFC 6040).

use planecrypt_wire::checksum::Sum;

use super::layout::{Layout, set_word, word};

/// The bits of a traffic class that ECN has. The other six are the DSCP.
pub const MASK: u8 = 0b11;
const NOT_CAPABLE: u8 = 0b00;
const CAPABLE_1: u8 = 0b01;
const CAPABLE_0: u8 = 0b10;
const CONGESTED: u8 = 0b11;

/// The traffic class of the IP packet in `frame`, or zero if there is none.
#[inline]
pub fn traffic_class(frame: &[u8]) -> u8 {
    Layout::parse_network(frame).map_or(0, |layout| {
        (word(frame, layout.network) >> shift(&layout)) as u8
    })
}

/// Where the traffic class is in the first word of the IP header.
#[inline]
fn shift(layout: &Layout) -> u32 {
    if layout.ipv6 { 4 } else { 0 }
}

/// Whether an outer header of this class can have any effect on the packet within.
#[inline]
pub fn is_marked(outer: u8) -> bool {
    matches!(outer & MASK, CAPABLE_1 | CONGESTED)
}

/// What a tunnel's far end does with a frame.
#[derive(Debug, PartialEq, Eq)]
pub enum Arrival {
    Unchanged,
    /// It passes this on in its place.
    Marked(Vec<u8>),
    /// The frame met congestion, and loss is the only sign of that which its sender knows.
    Dropped,
}

/// Applies to `frame` the traffic class that its outer header arrived with.
pub fn arrive(frame: &[u8], outer: u8) -> Arrival {
    const IPV4_CHECKSUM: usize = 10;

    let mark = outer & MASK;
    let layout = match (traffic_class(frame) & MASK, mark) {
        (NOT_CAPABLE, CONGESTED) => return Arrival::Dropped,
        (CAPABLE_0 | CAPABLE_1, CONGESTED) | (CAPABLE_0, CAPABLE_1) => Layout::parse_network(frame),
        _ => None,
    };
    layout.map_or(Arrival::Unchanged, |layout| {
        let (mut frame, shift) = (frame.to_vec(), shift(&layout));
        let old = word(&frame, layout.network);
        let new = old & !(u16::from(MASK) << shift) | u16::from(mark) << shift;
        set_word(&mut frame, layout.network, new);
        if !layout.ipv6 {
            // Updated as in RFC 1624, so that a damaged header stays damaged.
            let field = layout.network + IPV4_CHECKSUM;
            let sum = Sum::default()
                .word(!word(&frame, field))
                .word(!old)
                .word(new);
            set_word(&mut frame, field, sum.finish());
        }
        Arrival::Marked(frame)
    })
}
