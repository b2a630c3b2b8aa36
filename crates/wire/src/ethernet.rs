//! The Ethernet header.

use std::ops::Range;

/// The destination address.
pub const DESTINATION: Range<usize> = 0..6;
/// The source address.
pub const SOURCE: Range<usize> = 6..12;
/// The type of what follows.
pub const ETHERTYPE: Range<usize> = 12..14;
/// The bytes in the header.
pub const HEADER_LEN: usize = 14;
/// Ethernet's number among the link types of capture files.
pub const LINK_TYPE: u16 = 1;

/// A hardware address.
pub type Address = [u8; 6];

/// The frame's ethertype, unless the frame is too short to have one.
#[inline]
pub fn ethertype(frame: &[u8]) -> Option<u16> {
    (frame.len() >= HEADER_LEN).then(|| u16::from_be_bytes(crate::read(frame, ETHERTYPE)))
}
