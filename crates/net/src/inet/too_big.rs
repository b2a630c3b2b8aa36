//! The ICMP message that tells a sender to use shorter packets (RFC 1191 and RFC 8201).

use planecrypt_wire::checksum::Sum;

use super::layout::{DONT_FRAGMENT, IPV4_FRAGMENT, IPV6_LEN, Layout, set_word, word};

const ICMP: u8 = 1;
pub(super) const ICMPV6: u8 = 58;
pub(super) const HOP_LIMIT: u8 = 64;
/// How much of the packet goes back: within the least MTU of either version.
const QUOTED: usize = 512;

/// Whether the sender of `frame` expects to be told when a packet is too long.
pub fn follows_path_mtu(frame: &[u8]) -> bool {
    Layout::parse(frame).is_some_and(|layout| {
        layout.ipv6 || word(frame, layout.network + IPV4_FRAGMENT) & DONT_FRAGMENT != 0
    })
}

/// The answer to a unicast IP `frame` that is longer than `max_len`. The link has no address of
/// its own, so it answers in the name of the frame's destination.
pub fn too_big(frame: &[u8], max_len: usize) -> Option<Vec<u8>> {
    let layout = Layout::parse(frame)?;
    if (frame[0] | frame[6]) & 1 != 0 {
        return None;
    }
    let [high, low] = u16::try_from(max_len.checked_sub(layout.network)?)
        .ok()?
        .to_be_bytes();
    let (network, icmp): (&[u8], _) = if layout.ipv6 {
        (
            &[0x60, 0, 0, 0, 0, 0, ICMPV6, HOP_LIMIT],
            [2, 0, 0, 0, 0, 0, high, low],
        )
    } else {
        (
            &[0x45, 0, 0, 0, 0, 0, 0, 0, HOP_LIMIT, ICMP, 0, 0],
            [3, 4, 0, 0, 0, 0, high, low],
        )
    };
    let quoted = &frame[layout.network..layout.end.min(layout.network + QUOTED)];
    let link = [&frame[6..12], &frame[..6], &frame[12..layout.network]].concat();
    let mut reply = [
        &link,
        network,
        &frame[layout.destination()],
        &frame[layout.source()],
        &icmp,
        quoted,
    ]
    .concat();

    let end = reply.len();
    let (length_field, length) = if layout.ipv6 {
        (4, end - link.len() - IPV6_LEN)
    } else {
        (2, end - link.len())
    };
    set_word(&mut reply, link.len() + length_field, length as u16);
    let layout = Layout::parse(&reply)?;
    layout.set_network_end(&mut reply, end);
    let pseudo_header = if layout.ipv6 {
        layout.pseudo_header(&reply, end)
    } else {
        Sum::default()
    };
    let checksum = pseudo_header.bytes(&reply[layout.transport..]).finish();
    set_word(&mut reply, layout.transport + 2, checksum);
    Some(reply)
}
