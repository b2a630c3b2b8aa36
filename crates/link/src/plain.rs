//! The plain side: a TAP device, or an existing interface.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use planecrypt_engine::Secret;
use planecrypt_net::{Batch, Interface, Offload, PacketOptions, PacketSocket, Tap};

use crate::Error;
use crate::address::Peer;
use crate::carrier::SEND_TIMEOUT;
use crate::plan::{Plan, Sealed};

/// The longest IP packet, under an Ethernet header and VLAN tags.
const MAX_FRAME: usize = 65_535 + 128;
/// The most frames that one turn reads from a TAP device.
const TAP_FRAMES: usize = 64;

/// One queue of the plain side.
pub enum Plain {
    Tap(Tap),
    Interface(PacketSocket),
}

impl Plain {
    /// Opens every queue. A TAP device is left down.
    pub fn open(plan: &Plan, secret: &Secret) -> Result<(Interface, Vec<Self>), Error> {
        let existing = Interface::by_name(&plan.name);
        if !plan.tap {
            let interface = existing?;
            let options = PacketOptions {
                promiscuous: true,
                offloads: true,
                send_timeout: SEND_TIMEOUT,
                ..PacketOptions::default()
            };
            let sockets = PacketSocket::open_group(&interface, options, plan.queues, None)?;
            return Ok((
                interface,
                sockets.into_iter().map(Self::Interface).collect(),
            ));
        }
        let queues = Tap::open(&plan.name, plan.queues, plan.offloads)?;
        let interface = Interface::by_name(&plan.name)?;
        if existing.is_err() {
            interface.set_mac(lasting_mac(plan, secret)?)?;
        }
        Ok((interface, queues.into_iter().map(Self::Tap).collect()))
    }

    pub fn batch(&self) -> Batch {
        match self {
            Self::Tap(_) => Batch::new(3, MAX_FRAME),
            Self::Interface(_) => Batch::new(32, MAX_FRAME),
        }
    }

    pub fn receive(&self, batch: &mut Batch) -> io::Result<usize> {
        match self {
            Self::Tap(tap) => tap.receive(batch, TAP_FRAMES),
            Self::Interface(socket) => socket.receive(batch),
        }
    }

    pub fn send<'a>(
        &self,
        offload: Offload,
        parts: impl IntoIterator<Item = &'a [u8]>,
    ) -> io::Result<()> {
        match self {
            Self::Tap(tap) => tap.send(offload, parts),
            Self::Interface(socket) => socket.send_offloaded(offload, parts),
        }
    }

    pub fn takes_merged_udp(&self) -> bool {
        matches!(self, Self::Tap(tap) if tap.segments_udp())
    }

    /// What the kernel dropped for this queue alone. A TAP device counts for all its queues.
    pub fn drops(&self) -> u64 {
        match self {
            Self::Tap(_) => 0,
            Self::Interface(socket) => socket.drops().unwrap_or_default(),
        }
    }
}

impl AsFd for Plain {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Tap(tap) => tap.as_fd(),
            Self::Interface(socket) => socket.as_fd(),
        }
    }
}

/// An address that differs between the ends and survives a restart, as the neighbours' caches do.
fn lasting_mac(plan: &Plan, secret: &Secret) -> Result<[u8; 6], Error> {
    let place = match &plan.sealed {
        Sealed::Wire { name, .. } => hex::encode(Interface::by_name(name)?.mac),
        Sealed::Udp {
            listen,
            peer: Some(Peer::Address(peer)),
        } => format!("{listen} {peer}"),
        Sealed::Udp {
            listen,
            peer: Some(Peer::Name(peer)),
        } => format!("{listen} {peer}"),
        Sealed::Udp { listen, peer: None } => listen.to_string(),
    };
    // Two ends that meet through a relay may have the very same settings.
    let machine = std::fs::read_to_string("/etc/machine-id").unwrap_or_default();
    let (bytes, _) = secret.derive(&["link", "address", &plan.name, &place, &machine]);
    let mut mac = std::array::from_fn(|at| bytes.expose()[at]);
    // Unicast, and locally administered.
    mac[0] = mac[0] & !1 | 2;
    Ok(mac)
}
