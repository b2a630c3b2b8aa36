//! The work of a network card on frames: checksums, cutting and merging.

mod cut;
mod datagram;
pub mod ecn;
mod layout;
mod merge;
mod neighbour;
#[cfg(test)]
mod tests;
mod too_big;

pub use cut::{Sink, Unfit, fit};
pub use datagram::{datagram_for, forbid_fragments, udp_frame};
pub use layout::{VLAN_TAG_LEN, is_udp_to, udp_payload};
pub use merge::Merged;
pub use neighbour::{Heard, Station};
pub use too_big::{follows_path_mtu, too_big};

/// What a frame holds beyond its MTU: an Ethernet header and a VLAN tag.
pub const FRAME_OVERHEAD: usize = layout::ETHERNET_LEN + VLAN_TAG_LEN;
