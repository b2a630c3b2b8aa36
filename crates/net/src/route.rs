//! Asking the kernel which way a datagram would go.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use crate::netlink::{self, attribute};
use crate::sys;

// From the kernel's `linux/rtnetlink.h`.
const RTA_VIA: u16 = 18;
const RTA_IP_PROTO: u16 = 27;
const RTA_SPORT: u16 = 28;
const RTA_DPORT: u16 = 29;
const RTMSG_LEN: usize = 12;
const NDMSG_LEN: usize = 12;

/// The way to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// The index of the interface that it leaves by.
    pub interface: u32,
    /// Its MTU, as far as the kernel knows it.
    pub mtu: usize,
    /// The address that packets come from.
    pub source: Option<IpAddr>,
    /// The first router, or else the host itself.
    pub next_hop: IpAddr,
}

fn octets(ip: IpAddr) -> Vec<u8> {
    match ip {
        IpAddr::V4(ip) => ip.octets().to_vec(),
        IpAddr::V6(ip) => ip.octets().to_vec(),
    }
}

fn ip(octets: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from))
        .ok()
}

impl Route {
    /// Follows the routing rules as a datagram with these addresses and this mark would.
    #[doc(hidden)]
    pub fn find(from: SocketAddr, to: SocketAddr, mark: u32) -> io::Result<Self> {
        let (family, bits, zone) = match to {
            SocketAddr::V4(_) => (libc::AF_INET, 32, 0),
            SocketAddr::V6(to) => (libc::AF_INET6, 128, to.scope_id()),
        };
        let mut request = vec![0; RTMSG_LEN];
        (request[0], request[1]) = (family as u8, bits);
        let source = Some(from.ip().to_canonical())
            .filter(|ip| !ip.is_unspecified() && ip.is_ipv4() == to.is_ipv4());
        if let Some(source) = source {
            request[2] = bits;
            request.extend(attribute(libc::RTA_SRC, &octets(source)));
        }
        for (kind, value) in [
            (libc::RTA_DST, &octets(to.ip())[..]),
            (libc::RTA_OIF, &zone.to_ne_bytes()),
            (libc::RTA_MARK, &mark.to_ne_bytes()),
            (RTA_IP_PROTO, &[libc::IPPROTO_UDP as u8]),
            (RTA_SPORT, &from.port().to_be_bytes()),
            (RTA_DPORT, &to.port().to_be_bytes()),
        ] {
            request.extend(attribute(kind, value));
        }
        let reply = netlink::request(libc::NETLINK_ROUTE, libc::RTM_GETROUTE, &request)?;
        let value = |kind| netlink::find(reply.get(RTMSG_LEN..)?, kind);
        let interface = value(libc::RTA_OIF).and_then(netlink::number);
        // A router of the other family comes after its family's number.
        let router = value(libc::RTA_GATEWAY).or_else(|| value(RTA_VIA)?.get(2..));
        Ok(Self {
            interface: interface.ok_or(io::ErrorKind::NetworkUnreachable)?,
            mtu: marked_path_mtu(to, mark)?,
            source: source.or_else(|| ip(value(libc::RTA_PREFSRC)?)),
            next_hop: router.and_then(ip).unwrap_or(to.ip()),
        })
    }

    /// The Ethernet address of its next hop, if the kernel has learnt it.
    pub fn next_hop_mac(&self) -> Option<[u8; 6]> {
        let family = match self.next_hop {
            IpAddr::V4(_) => libc::AF_INET,
            IpAddr::V6(_) => libc::AF_INET6,
        };
        let fixed = [
            [family as u8, 0, 0, 0],
            self.interface.to_ne_bytes(),
            [0; 4],
        ];
        let address = attribute(libc::NDA_DST, &octets(self.next_hop));
        let request = [fixed.as_flattened(), &address].concat();
        let reply = netlink::request(libc::NETLINK_ROUTE, libc::RTM_GETNEIGH, &request).ok()?;
        let mac = netlink::find(reply.get(NDMSG_LEN..)?, libc::NDA_LLADDR)?;
        mac.try_into().ok()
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
