//! Settings that have been checked, with their defaults filled in.

use std::fmt::Debug;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use planecrypt_net::inet::ecn;
use planecrypt_primitives::Aead;

use crate::address::{Peer, reaches};
use crate::error::{Error, misconfigured};
use crate::{Config, Dscp, WireSocket};

/// From the least that IPv4 hosts must take to the usual jumbo frame.
pub const MTUS: RangeInclusive<usize> = 576..=9000;
const QUEUES: RangeInclusive<usize> = 1..=64;
const REKEY_AFTER: RangeInclusive<Duration> =
    Duration::from_millis(100)..=Duration::from_secs(86_400);
/// A stream's counter never wraps, so a worker keeps its stream id, and with it its peer's queue.
const REKEY_FRAMES: RangeInclusive<u64> = 1..=1 << 31;

pub enum Sealed {
    Wire {
        name: String,
        socket: WireSocket,
    },
    Udp {
        listen: SocketAddr,
        peer: Option<Peer>,
    },
}

pub struct Plan {
    pub key: PathBuf,
    /// The plain side's interface, which names the link.
    pub name: String,
    pub tap: bool,
    pub sealed: Sealed,
    pub fwmark: Option<u32>,
    /// The bits that every datagram's traffic class has.
    pub fixed_class: u8,
    /// The bits that it takes from the packet within, apart from ECN's.
    pub inherited_class: u8,
    pub suite: Aead,
    pub queues: usize,
    pub mtu: Option<usize>,
    pub offloads: bool,
    pub rekey_after: Duration,
    pub rekey_frames: u64,
    pub key_log: Option<PathBuf>,
    pub metrics: Option<SocketAddr>,
}

impl Plan {
    pub fn new(config: Config) -> Result<Self, Error> {
        let (name, tap) = match (config.tap, config.plain) {
            (Some(name), None) => (name, true),
            (None, Some(name)) => (name, false),
            _ => {
                return Err(misconfigured!(
                    "give one plain side: --tap NAME or --plain IFACE"
                ));
            }
        };
        let sealed = match (config.wire, config.listen, config.peer) {
            (Some(wire), ..) if wire == name => {
                return Err(misconfigured!(
                    "{name} cannot be both the plain side and the sealed side"
                ));
            }
            (Some(_), None, None) if config.fwmark.is_some() || config.dscp.is_some() => {
                return Err(misconfigured!(
                    "--fwmark and --dscp go with --listen or --peer"
                ));
            }
            (Some(name), None, None) => Sealed::Wire {
                name,
                socket: config.socket.unwrap_or_default(),
            },
            (None, ..) if config.socket.is_some() => {
                return Err(misconfigured!("--socket goes with --wire"));
            }
            (None, Some(listen), None) => Sealed::Udp { listen, peer: None },
            (None, listen, Some(peer)) => udp(listen, &peer)?,
            _ => {
                return Err(misconfigured!(
                    "give one sealed side: --wire IFACE, or --listen ADDR:PORT and --peer ADDR:PORT"
                ));
            }
        };
        let (fixed_class, inherited_class) = match config.dscp {
            None => (0, 0),
            Some(Dscp::Inherit) => (0, !ecn::MASK),
            Some(Dscp::Fixed(dscp)) => (within("--dscp", Some(dscp), 0..=63)?.unwrap_or(0) << 2, 0),
        };
        Ok(Self {
            key: config.key.ok_or_else(|| {
                misconfigured!("give --key KEYFILE; `planecrypt keygen` makes one")
            })?,
            name,
            tap,
            sealed,
            fwmark: config.fwmark,
            fixed_class,
            inherited_class,
            suite: config.suite.unwrap_or(Aead::ChaCha20Poly1305),
            queues: within("--queues", config.queues, QUEUES)?.unwrap_or(1),
            mtu: within("--mtu", config.mtu, MTUS)?,
            offloads: config.offloads.unwrap_or(true),
            rekey_after: within("--rekey-after", config.rekey_after, REKEY_AFTER)?
                .unwrap_or(Duration::from_secs(120)),
            rekey_frames: within("--rekey-frames", config.rekey_frames, REKEY_FRAMES)?
                .unwrap_or(1 << 30),
            key_log: config.key_log,
            metrics: config.metrics,
        })
    }
}

fn within<T: PartialOrd + Debug>(
    name: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<Option<T>, Error> {
    match value {
        Some(value) if !range.contains(&value) => Err(misconfigured!(
            "{name} must be from {:?} to {:?}, not {value:?}",
            range.start(),
            range.end()
        )),
        _ => Ok(value),
    }
}

fn udp(listen: Option<SocketAddr>, text: &str) -> Result<Sealed, Error> {
    let peer = Peer::parse(text)?;
    let any: IpAddr = match peer {
        Peer::Address(peer) if listen.is_some_and(|listen| !reaches(listen, peer)) => {
            return Err(misconfigured!(
                "--peer {text} and --listen must both be IPv4 or both be IPv6"
            ));
        }
        Peer::Address(SocketAddr::V6(_)) => Ipv6Addr::UNSPECIFIED.into(),
        // A name may have addresses of both families, and a kernel may lack IPv6.
        Peer::Name(_) if UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)).is_ok() => {
            Ipv6Addr::UNSPECIFIED.into()
        }
        _ => Ipv4Addr::UNSPECIFIED.into(),
    };
    Ok(Sealed::Udp {
        listen: listen.unwrap_or((any, 0).into()),
        peer: Some(peer),
    })
}
