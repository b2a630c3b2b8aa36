//! Raw Ethernet frames through `AF_XDP`, past the kernel's network stack.

mod redirect;
mod ring;
mod socket;

pub use redirect::{Redirect, Share};
pub use socket::XdpSocket;
