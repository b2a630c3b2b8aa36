//! Settings that have been checked, with their defaults filled in.

use std::fmt::Debug;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use planecrypt_primitives::Aead;

use crate::error::{Error, misconfigured};
use crate::{Config, WireSocket};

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
        peer: Option<SocketAddr>,
    },
}

pub struct Plan {
    pub key: PathBuf,
    /// The plain side's interface, which names the link.
    pub name: String,
    pub tap: bool,
    pub sealed: Sealed,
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
        Ok(Self {
            key: config.key.ok_or_else(|| {
                misconfigured!("give --key KEYFILE; `planecrypt keygen` makes one")
            })?,
            name,
            tap,
            sealed,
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

fn udp(listen: Option<SocketAddr>, peer: &str) -> Result<Sealed, Error> {
    let found = peer
        .to_socket_addrs()
        .map_err(|cause| misconfigured!("--peer {peer} is not a known ADDR:PORT: {cause}"))?;
    // `[::]` takes both families.
    let reachable = |peer: &SocketAddr| {
        listen.is_none_or(|listen| {
            listen.is_ipv4() == peer.is_ipv4() || listen.ip() == Ipv6Addr::UNSPECIFIED
        })
    };
    let address = found.into_iter().find(reachable).ok_or_else(|| {
        misconfigured!("--peer {peer} and --listen must both be IPv4 or both be IPv6")
    })?;
    if address.port() == 0 || address.ip().is_unspecified() || address.ip().is_multicast() {
        return Err(misconfigured!(
            "--peer {peer} is not the address and port of one host"
        ));
    }
    let any: IpAddr = if address.is_ipv4() {
        Ipv4Addr::UNSPECIFIED.into()
    } else {
        Ipv6Addr::UNSPECIFIED.into()
    };
    Ok(Sealed::Udp {
        listen: listen.unwrap_or((any, 0).into()),
        peer: Some(address),
    })
}
