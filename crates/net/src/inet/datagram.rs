//! Putting a datagram into a frame, for a sender that bypasses the kernel's stack.

use std::net::{IpAddr, SocketAddr};

use super::layout::{Layout, UDP, UDP_LEN, set_word};
use super::too_big::HOP_LIMIT;

/// An Ethernet frame that holds `payload` in UDP, with its checksums. `macs` are the destination and
/// the source. Routers may fragment it. There is none if the families differ or it is too long.
pub fn udp_frame(
    macs: [[u8; 6]; 2],
    from: SocketAddr,
    to: SocketAddr,
    class: u8,
    payload: &[u8],
) -> Option<Vec<u8>> {
    let len = u16::try_from(UDP_LEN + payload.len()).ok()?;
    let network = match (from.ip(), to.ip()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => {
            let [high, low] = len.checked_add(20)?.to_be_bytes();
            let start = [0x45, class, high, low, 0, 0, 0, 0, HOP_LIMIT, UDP, 0, 0];
            [&[0x08, 0][..], &start, &from.octets(), &to.octets()].concat()
        }
        (IpAddr::V6(from), IpAddr::V6(to)) => {
            let ([high, low], first) = (len.to_be_bytes(), 0x60 | class >> 4);
            let start = [first, class << 4, 0, 0, high, low, UDP, HOP_LIMIT];
            [&[0x86, 0xdd][..], &start, &from.octets(), &to.octets()].concat()
        }
        _ => return None,
    };
    let udp = [from.port(), to.port(), len, 0].map(u16::to_be_bytes);
    let mut frame = [macs.as_flattened(), &network, udp.as_flattened(), payload].concat();
    let (layout, end) = (Layout::parse(&frame)?, frame.len());
    layout.set_network_end(&mut frame, end);
    let sum = layout.pseudo_header(&frame, end);
    let checksum = sum.bytes(&frame[layout.transport..]).finish_nonzero();
    set_word(&mut frame, layout.checksum(), checksum);
    Some(frame)
}
