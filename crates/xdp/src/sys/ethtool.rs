//! An interface's offloads and queues. Each answer is `None` if the driver does not say.

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;

// From the kernel's `linux/ethtool.h`.
const GET_TX_CHECKSUM: u32 = 0x16;
const GET_FLAGS: u32 = 0x25;
const GET_GRO: u32 = 0x2b;
const GET_CHANNELS: u32 = 0x3c;
const FLAG_RX_VLAN: u32 = 1 << 8;

pub fn offloads_checksums(interface: &str) -> Option<bool> {
    ask(interface, GET_TX_CHECKSUM).map(|[_, value, ..]| value != 0)
}

pub fn strips_vlan_tags(interface: &str) -> Option<bool> {
    ask(interface, GET_FLAGS).map(|[_, flags, ..]| flags & FLAG_RX_VLAN != 0)
}

pub fn has_gro(interface: &str) -> Option<bool> {
    ask(interface, GET_GRO).map(|[_, value, ..]| value != 0)
}

pub fn receive_queues(interface: &str) -> Option<u32> {
    ask(interface, GET_CHANNELS).map(|[.., receive, _, _, combined]| receive + combined)
}

/// The longest of the structures is `ethtool_channels`, of nine words.
fn ask(interface: &str, command: u32) -> Option<[u32; 9]> {
    let socket = UnixDatagram::unbound().ok()?;
    let mut words = [command, 0, 0, 0, 0, 0, 0, 0, 0];
    let name = interface.as_bytes();
    let mut request = libc::ifreq {
        ifr_name: std::array::from_fn(|at| name.get(at).map_or(0, |&byte| byte as _)),
        ifr_ifru: libc::__c_anonymous_ifr_ifru {
            ifru_data: words.as_mut_ptr().cast(),
        },
    };
    // SAFETY: none of this module's commands writes more than `words` holds.
    let result =
        unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut request) };
    super::check(result).ok().map(|_| words)
}
