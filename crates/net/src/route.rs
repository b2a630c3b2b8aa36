//! Asking the kernel which way a datagram would go.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use crate::netlink::{self, attribute};
use crate::sys;

// From the kernel's `linux/rtnetlink.h`.
const RTA_IP_PROTO: u16 = 27;
const RTA_SPORT: u16 = 28;
const RTA_DPORT: u16 = 29;
const RTMSG_LEN: usize = 12;

/// The way to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// The index of the interface that it leaves by.
    pub interface: u32,
    /// Its MTU, as far as the kernel knows it.
    pub mtu: usize,
}

impl Route {
    /// Follows the routing rules as a datagram with these addresses and this mark would.
    pub(crate) fn find(from: SocketAddr, to: SocketAddr, mark: u32) -> io::Result<Self> {
        let octets = |address: SocketAddr| match address.ip() {
            IpAddr::V4(ip) => ip.octets().to_vec(),
            IpAddr::V6(ip) => ip.octets().to_vec(),
        };
        let (family, bits, zone) = match to {
            SocketAddr::V4(_) => (libc::AF_INET, 32, 0),
            SocketAddr::V6(to) => (libc::AF_INET6, 128, to.scope_id()),
        };
        let mut request = vec![0; RTMSG_LEN];
        (request[0], request[1]) = (family as u8, bits);
        if !from.ip().is_unspecified() && from.is_ipv4() == to.is_ipv4() {
            request[2] = bits;
            request.extend(attribute(libc::RTA_SRC, &octets(from)));
        }
        for (kind, value) in [
            (libc::RTA_DST, &octets(to)[..]),
            (libc::RTA_OIF, &zone.to_ne_bytes()),
            (libc::RTA_MARK, &mark.to_ne_bytes()),
            (RTA_IP_PROTO, &[libc::IPPROTO_UDP as u8]),
            (RTA_SPORT, &from.port().to_be_bytes()),
            (RTA_DPORT, &to.port().to_be_bytes()),
        ] {
            request.extend(attribute(kind, value));
        }
        let reply = netlink::request(libc::NETLINK_ROUTE, libc::RTM_GETROUTE, &request)?;
        let interface = reply
            .get(RTMSG_LEN..)
            .and_then(|attributes| netlink::number(netlink::find(attributes, libc::RTA_OIF)?))
            .ok_or(io::ErrorKind::NetworkUnreachable)?;
        Ok(Self {
            interface,
            mtu: marked_path_mtu(to, mark)?,
        })
    }
}

/// The MTU of the route to `peer`, as far as the kernel knows it. Nothing is sent.
pub fn path_mtu(peer: SocketAddr) -> io::Result<usize> {
    marked_path_mtu(peer, 0)
}

fn marked_path_mtu(peer: SocketAddr, mark: u32) -> io::Result<usize> {
    let (any, level, name): (IpAddr, _, _) = match peer {
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED.into(), libc::IPPROTO_IP, libc::IP_MTU),
        SocketAddr::V6(_) => (
            Ipv6Addr::UNSPECIFIED.into(),
            libc::IPPROTO_IPV6,
            libc::IPV6_MTU,
        ),
    };
    let socket = UdpSocket::bind((any, 0))?;
    // Even a mark of zero takes a capability.
    if mark != 0 {
        sys::set_option(&socket, libc::SOL_SOCKET, libc::SO_MARK, &mark)?;
    }
    socket.connect(peer)?;
    sys::option::<u32>(&socket, level, name).map(|mtu| mtu as usize)
}
