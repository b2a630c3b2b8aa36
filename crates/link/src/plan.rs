//! Settings that have been checked, with their defaults filled in.

use std::fmt::Debug;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use planecrypt_net::inet::{FRAME_OVERHEAD, ecn};
use planecrypt_primitives::Aead;

use crate::address::{Peer, one_host, reaches};
use crate::error::{Error, misconfigured};
use crate::plane::SwitchSetup;
use crate::{Config, Dscp, Engine, WireSocket};

/// From the least that IPv4 hosts must take to the usual jumbo frame.
pub const MTUS: RangeInclusive<usize> = 576..=9000;
const QUEUES: RangeInclusive<usize> = 1..=64;
const REKEY_AFTER: RangeInclusive<Duration> =
    Duration::from_millis(100)..=Duration::from_secs(86_400);
/// A stream's counter never wraps, so a worker keeps its stream id, and with it its peer's queue.
const REKEY_FRAMES: RangeInclusive<u64> = 1..=1 << 31;
/// A name must fit in the address of a socket, after a prefix.
const NAME_LEN: usize = 80;

/// Where frames are sealed.
#[cfg_attr(not(feature = "xdp"), allow(dead_code))]
pub enum Place {
    Cpu,
    Xdp {
        /// Over UDP, the route may choose it.
        wire: Option<String>,
        generic: bool,
    },
    Switch(SwitchSetup),
}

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
    pub place: Place,
    /// What the link is called. On a host, that is the plain side's interface.
    pub name: String,
    pub tap: bool,
    pub sealed: Sealed,
    pub fwmark: Option<u32>,
    /// The bits that every datagram's traffic class has.
    pub fixed_class: u8,
    /// The bits that it takes from the packet within, apart from ECN's.
    pub inherited_class: u8,
    pub suite: Option<Aead>,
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
        refuse_strays(&config)?;
        let is_xdp = config.engine == Some(Engine::Xdp);
        let (name, tap) = match (config.tap, config.plain, &config.switch) {
            (Some(name), None, None) => (name, true),
            (None, Some(name), None) => (name, false),
            (None, None, Some(folder)) => (name_on(folder, config.plain_port, config.name)?, false),
            _ => {
                return Err(misconfigured!(
                    "give one plain side: --tap NAME, --plain IFACE, or --switch DIR and \
                     --plain-port N"
                ));
            }
        };
        if config.wire.as_ref() == Some(&name) {
            return Err(misconfigured!(
                "{name} cannot be both the plain side and the sealed side"
            ));
        }
        let raw_wire = match &config.switch {
            Some(_) => config.wire_port.map(|port| format!("port {port}")),
            None => config.wire.clone(),
        };
        let has_both = is_xdp || config.switch.is_some();
        let sealed = match (raw_wire, config.listen, config.peer) {
            (Some(_), None, None) if config.fwmark.is_some() || config.dscp.is_some() => {
                return Err(misconfigured!(
                    "--fwmark and --dscp go with --listen or --peer"
                ));
            }
            (Some(name), None, None) => Sealed::Wire {
                name,
                socket: match is_xdp {
                    true => WireSocket::Packet,
                    false => config.socket.unwrap_or_default(),
                },
            },
            (None, ..) if config.socket.is_some() => {
                return Err(misconfigured!("--socket goes with --wire"));
            }
            (wire, Some(listen), None) if wire.is_none() || has_both => {
                Sealed::Udp { listen, peer: None }
            }
            (wire, listen, Some(peer)) if wire.is_none() || has_both => udp(listen, &peer)?,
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
        let mtu = within("--mtu", config.mtu, MTUS)?;
        let rekey_frames =
            within("--rekey-frames", config.rekey_frames, REKEY_FRAMES)?.unwrap_or(1 << 30);
        let place = match (config.switch, config.plain_port.zip(config.wire_port)) {
            (Some(folder), Some((plain_port, wire_port))) => Place::Switch(SwitchSetup {
                folder,
                plain_port,
                wire_port,
                listen: config.listen,
                via: config.via,
                traffic_class: fixed_class,
                least_frame: least_frame(mtu),
                rekey_frames,
            }),
            _ if is_xdp => Place::Xdp {
                wire: config.wire,
                generic: config.generic.unwrap_or_default(),
            },
            _ => Place::Cpu,
        };
        Ok(Self {
            key: config.key.ok_or_else(|| {
                misconfigured!("give --key KEYFILE; `planecrypt keygen` makes one")
            })?,
            place,
            name,
            tap,
            sealed,
            fwmark: config.fwmark,
            fixed_class,
            inherited_class,
            suite: config.suite,
            queues: within("--queues", config.queues, QUEUES)?.unwrap_or(1),
            mtu,
            offloads: config.offloads.unwrap_or(true),
            rekey_after: within("--rekey-after", config.rekey_after, REKEY_AFTER)?
                .unwrap_or(Duration::from_secs(120)),
            rekey_frames,
            key_log: config.key_log,
            metrics: config.metrics,
        })
    }

    /// The longest plain frame, if the user has given an MTU.
    pub fn wanted_frame(&self) -> Option<usize> {
        self.mtu.map(|mtu| mtu + FRAME_OVERHEAD)
    }
}

/// The longest plain frame that a data plane has to carry, with this `--mtu` or none.
pub fn least_frame(mtu: Option<usize>) -> usize {
    mtu.unwrap_or(*MTUS.start()) + FRAME_OVERHEAD
}

/// Refuses a setting that the chosen data plane would have to ignore, or lacks.
fn refuse_strays(config: &Config) -> Result<(), Error> {
    let (is_switch, is_xdp) = (config.switch.is_some(), config.engine == Some(Engine::Xdp));
    let is_cpu = !is_switch && !is_xdp;
    let (cpu, switch) = (("--engine cpu", is_cpu), ("--switch", is_switch));
    let host = ("a host, not with --switch", !is_switch);
    let settings = [
        ("--engine", config.engine.is_some(), host),
        ("--wire", config.wire.is_some(), host),
        ("--fwmark", config.fwmark.is_some(), host),
        ("--tap", config.tap.is_some(), cpu),
        ("--socket", config.socket.is_some(), cpu),
        ("--queues", config.queues.is_some(), cpu),
        ("--no-offloads", config.offloads == Some(false), cpu),
        ("--dscp inherit", config.dscp == Some(Dscp::Inherit), cpu),
        (
            "--generic",
            config.generic == Some(true),
            ("--engine xdp", is_xdp),
        ),
        ("--plain-port", config.plain_port.is_some(), switch),
        ("--wire-port", config.wire_port.is_some(), switch),
        ("--name", config.name.is_some(), switch),
        ("--via", config.via.is_some(), switch),
        (
            "--via",
            config.via.is_some(),
            ("--listen", config.listen.is_some()),
        ),
    ];
    for (setting, is_given, (home, is_there)) in settings {
        if is_given && !is_there {
            return Err(misconfigured!("{setting} goes with {home}"));
        }
    }
    let is_udp = config.listen.is_some() || config.peer.is_some();
    let is_one_address = |it: SocketAddr| one_host(it).is_some();
    match config.plain_port.zip(config.wire_port) {
        _ if !is_switch => Ok(()),
        None => Err(misconfigured!(
            "--switch needs --plain-port N and --wire-port N"
        )),
        Some((plain, wire)) if plain == wire => Err(misconfigured!(
            "port {plain} cannot be both the plain side and the sealed side"
        )),
        _ if is_udp && !config.listen.is_some_and(is_one_address) => Err(misconfigured!(
            "over UDP, a switch needs an address and a port of its own: give --listen ADDR:PORT"
        )),
        _ => Ok(()),
    }
}

/// The name of a link on a switch: `given`, or else the end of `FOLDER:PORT`.
fn name_on(folder: &Path, port: Option<u32>, given: Option<String>) -> Result<String, Error> {
    let name = given.unwrap_or_else(|| {
        let (folder, port) = (folder.components().as_path(), port.unwrap_or_default());
        let whole = format!("{}:{port}", folder.display());
        let start = whole.ceil_char_boundary(whole.len().saturating_sub(NAME_LEN));
        whole[start..].into()
    });
    if name.is_empty() || name.len() > NAME_LEN || name.contains(char::is_control) {
        return Err(misconfigured!(
            "a link's name has 1 to {NAME_LEN} bytes and no control character, unlike {name:?}: \
             give another with --name"
        ));
    }
    Ok(name)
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
