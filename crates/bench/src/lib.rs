//! Times functions over batches of packets: ours, and on the same terms anyone else's.

mod kernels;
mod packets;
mod race;

pub use kernels::{Work, ours};
pub use packets::{AD, KEY, Packet, Packets, Size};
pub use race::{Contender, Failed, race};
