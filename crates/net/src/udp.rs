//! UDP datagrams, many to a system call, with the kernel's segmentation and merging.

use std::io::{self, IoSlice};
use std::iter::Peekable;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use arrayvec::ArrayVec;
use libc::{IPPROTO_IP, IPPROTO_IPV6, SOL_SOCKET, SOL_UDP};

use crate::batch::{Batch, Entry, Sent};
use crate::error::{Doing, Error};
use crate::message::{self, Outgoing, Patience};
use crate::steering;
use crate::sys::{self, Plain, set_option};

const BUFFER_BYTES: usize = 8 << 20;
/// The kernel's limits on one segmented send.
const MAX_SEGMENTS: usize = 64;
const MAX_PAYLOAD: usize = 65_507;

/// A UDP socket. It lets routers and the kernel fragment, so a narrow path is slow but not dead.
pub struct UdpSocket {
    fd: OwnedFd,
    address: SocketAddr,
    send_timeout: Duration,
}

impl UdpSocket {
    /// Binds `count` sockets to one address. They share the arriving datagrams by the byte at
    /// offset `steer_by`. A send waits up to `send_timeout` for room.
    pub fn bind_group(
        address: SocketAddr,
        count: usize,
        steer_by: usize,
        send_timeout: Duration,
    ) -> Result<Vec<Self>, Error> {
        let bind_all = || {
            if count == 1 {
                return Ok(vec![Self::bind(address, false, send_timeout)?]);
            }
            // A group would join another process's on the same port. A lone socket is refused.
            let address = std::net::UdpSocket::bind(address)?.local_addr()?;
            let sockets = (0..count)
                .map(|_| Self::bind(address, true, send_timeout))
                .collect::<io::Result<Vec<_>>>()?;
            if let Some(first) = sockets.first() {
                let option = libc::SO_ATTACH_REUSEPORT_CBPF;
                steering::attach(first, SOL_SOCKET, option, steer_by, count)?;
            }
            Ok(sockets)
        };
        bind_all().doing_with("CAP_NET_BIND_SERVICE", format!("listen on UDP {address}"))
    }

    fn bind(address: SocketAddr, shared: bool, send_timeout: Duration) -> io::Result<Self> {
        let ipv6 = address.is_ipv6();
        let fd = sys::socket(
            if ipv6 { libc::AF_INET6 } else { libc::AF_INET },
            libc::SOCK_DGRAM,
            0,
        )?;
        sys::set_buffers(&fd, BUFFER_BYTES)?;
        set_option(&fd, SOL_SOCKET, libc::SO_REUSEPORT, &i32::from(shared))?;
        set_option(&fd, SOL_UDP, libc::UDP_GRO, &1)?;
        set_option(
            &fd,
            IPPROTO_IP,
            libc::IP_MTU_DISCOVER,
            &libc::IP_PMTUDISC_DONT,
        )?;
        if ipv6 {
            set_option(&fd, IPPROTO_IPV6, libc::IPV6_V6ONLY, &0)?;
        }
        sys::bind(&fd, encode(address, ipv6).as_slice())?;
        let socket = std::net::UdpSocket::from(fd);
        Ok(Self {
            address: socket.local_addr()?,
            fd: socket.into(),
            send_timeout,
        })
    }

    /// The address that it is bound to.
    pub fn local_address(&self) -> SocketAddr {
        self.address
    }

    /// Fills `batch` with the datagrams that are waiting. The kernel merges up to 64 KiB of them
    /// into one of the batch's frames, which should be that long; they come out apart.
    pub fn receive(&self, batch: &mut Batch) -> io::Result<usize> {
        message::receive(
            self.as_fd(),
            batch,
            Batch::HEADROOM,
            |message, _, entries| {
                let size = message
                    .control::<i32>(SOL_UDP, libc::UDP_GRO)
                    .map_or(message.len, |size| size as usize)
                    .max(1);
                let (source, end) = (decode(message.address), message.start + message.len);
                entries.extend(
                    (message.start..end.max(message.start + 1))
                        .step_by(size)
                        .map(|start| Entry {
                            range: start..end.min(start + size),
                            source,
                            truncated: message.truncated && start + size >= end,
                            ..Entry::default()
                        }),
                );
            },
        )
    }

    /// Sends any number of datagrams, in order. A run of equal lengths takes one system call.
    pub fn send<'a>(&self, to: SocketAddr, datagrams: impl IntoIterator<Item = &'a [u8]>) -> Sent {
        let address = &encode(to, self.address.is_ipv6());
        let mut patience = Patience::new(self.send_timeout);
        let mut transmit = |parts: &[IoSlice], control: &[u8]| {
            let mut outcome = Ok(());
            let message = [Outgoing {
                parts,
                address,
                control,
            }]
            .into_iter();
            message::send(self.as_fd(), message, &mut patience, |_, result| {
                outcome = result
            });
            outcome
        };
        let mut datagrams = datagrams.into_iter().peekable();
        let mut sent = Sent::default();
        loop {
            let run = take_run(&mut datagrams);
            match run.as_slice() {
                [] => return sent,
                [_] => sent.record(1, transmit(&run, &[])),
                [first, ..] => match transmit(&run, &segment_control(first.len())) {
                    Err(error) if cannot_segment(&error) => {
                        run.chunks(1)
                            .for_each(|one| sent.record(1, transmit(one, &[])));
                    }
                    result => sent.record(run.len(), result),
                },
            }
        }
    }

    /// How often the kernel has dropped a datagram, or a merged run of them, for this socket.
    pub fn drops(&self) -> io::Result<u64> {
        let counts: [u32; 9] = sys::option(self, SOL_SOCKET, libc::SO_MEMINFO)?;
        Ok(counts[libc::SK_MEMINFO_DROPS as usize].into())
    }
}

impl AsFd for UdpSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

/// The MTU of the route to `peer`, as far as the kernel knows it. Nothing is sent.
pub fn path_mtu(peer: SocketAddr) -> io::Result<usize> {
    let (any, level, name) = match peer {
        SocketAddr::V4(_) => (
            IpAddr::from(Ipv4Addr::UNSPECIFIED),
            IPPROTO_IP,
            libc::IP_MTU,
        ),
        SocketAddr::V6(_) => (
            IpAddr::from(Ipv6Addr::UNSPECIFIED),
            IPPROTO_IPV6,
            libc::IPV6_MTU,
        ),
    };
    let socket = std::net::UdpSocket::bind((any, 0))?;
    socket.connect(peer)?;
    sys::option::<u32>(&socket, level, name).map(|mtu| mtu as usize)
}

/// The leading datagrams that one send can take: all of one size, but for a shorter last one.
fn take_run<'a>(
    datagrams: &mut Peekable<impl Iterator<Item = &'a [u8]>>,
) -> ArrayVec<IoSlice<'a>, MAX_SEGMENTS> {
    let mut run = ArrayVec::new();
    let Some(first) = datagrams.next() else {
        return run;
    };
    run.push(IoSlice::new(first));
    let size = first.len();
    while !run.is_full()
        && let Some(next) = datagrams.next_if(|next| {
            (1..=size).contains(&next.len()) && run.len() * size + next.len() <= MAX_PAYLOAD
        })
    {
        run.push(IoSlice::new(next));
        if next.len() < size {
            break;
        }
    }
    run
}

/// Whether the device cannot segment, or the path is narrower than a datagram.
fn cannot_segment(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::EIO | libc::EINVAL | libc::EMSGSIZE)
    )
}

/// A `UDP_SEGMENT` control message.
fn segment_control(size: usize) -> ArrayVec<u8, 24> {
    let len = size_of::<libc::cmsghdr>() + size_of::<u16>();
    let header = len
        .to_ne_bytes()
        .into_iter()
        .chain(SOL_UDP.to_ne_bytes())
        .chain(libc::UDP_SEGMENT.to_ne_bytes());
    header.chain((size as u16).to_ne_bytes()).collect()
}

/// A `sockaddr_in`, or a `sockaddr_in6` if the address or the socket is IPv6.
fn encode(address: SocketAddr, ipv6: bool) -> ArrayVec<u8, 28> {
    let start = |family: i32| {
        (family as u16)
            .to_ne_bytes()
            .into_iter()
            .chain(address.port().to_be_bytes())
    };
    let long = |ip: Ipv6Addr, scope: u32| {
        start(libc::AF_INET6)
            .chain([0; 4])
            .chain(ip.octets())
            .chain(scope.to_ne_bytes())
            .collect()
    };
    match address {
        SocketAddr::V4(v4) if ipv6 => long(v4.ip().to_ipv6_mapped(), 0),
        SocketAddr::V4(v4) => start(libc::AF_INET)
            .chain(v4.ip().octets())
            .chain([0; 8])
            .collect(),
        SocketAddr::V6(v6) => long(*v6.ip(), v6.scope_id()),
    }
}

fn decode(address: &[u8]) -> Option<SocketAddr> {
    let v4 = libc::sockaddr_in::read(address)?;
    let port = u16::from_be(v4.sin_port);
    if i32::from(v4.sin_family) == libc::AF_INET {
        return Some((v4.sin_addr.s_addr.to_ne_bytes(), port).into());
    }
    let v6 = libc::sockaddr_in6::read(address)?;
    let ip = Ipv6Addr::from(v6.sin6_addr.s6_addr);
    Some(match ip.to_ipv4_mapped() {
        Some(ip) => (ip, port).into(),
        None => SocketAddrV6::new(ip, port, 0, v6.sin6_scope_id).into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_where_the_kernel_could_not_cut_it() {
        let run = |lengths: &[usize]| {
            take_run(&mut lengths.iter().map(|&len| &[0; 1472][..len]).peekable()).len()
        };
        assert_eq!(run(&[100, 100, 60, 60]), 3);
        assert_eq!(run(&[100, 101]), 1);
        assert_eq!(run(&[100, 0]), 1);
        assert_eq!(run(&[100; 70]), 64);
        assert_eq!(run(&[1472; 50]), 44);
    }

    #[test]
    fn addresses_survive_encoding() {
        for (text, ipv6) in [
            ("192.0.2.1:7", false),
            ("192.0.2.1:7", true),
            ("[fe80::1%3]:900", true),
        ] {
            let address = text.parse().unwrap();
            assert_eq!(decode(&encode(address, ipv6)), Some(address));
        }
    }
}
