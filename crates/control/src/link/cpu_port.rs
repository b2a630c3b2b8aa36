//! The process's end of a switch's CPU port. Every link of the switch gets all that comes by it.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket};
use planecrypt_p4sim::limits::FRAME_BYTES;
use planecrypt_wire::sealed::ETHERTYPE;

use super::relay::Relayed;
use crate::{Deployment, Error};

const SEND_TIMEOUT: Duration = Duration::from_millis(10);

pub enum CpuPort {
    Interface(PacketSocket, Batch),
    /// Packet-in and packet-out.
    Relayed(Relayed),
}

impl CpuPort {
    pub fn open(deployment: &Deployment) -> Result<Self, Error> {
        let plan = deployment.plan();
        let Some(name) = &plan.cpu_interface else {
            return Relayed::start(&deployment.folder().path, &plan.endpoint).map(Self::Relayed);
        };
        let options = PacketOptions {
            ethertype: Some(ETHERTYPE),
            promiscuous: true,
            send_timeout: SEND_TIMEOUT,
            ..PacketOptions::default()
        };
        let socket = PacketSocket::open(&Interface::by_name(name)?, options)?;
        Ok(Self::Interface(socket, Batch::new(1, FRAME_BYTES)))
    }

    /// What to wait on. There is nothing while the relay is away.
    pub fn socket(&self) -> Option<BorrowedFd<'_>> {
        match self {
            Self::Interface(socket, _) => Some(socket.as_fd()),
            Self::Relayed(relay) => relay.socket(),
        }
    }

    pub fn send(&mut self, packet: &[u8]) -> bool {
        match self {
            Self::Interface(socket, _) => socket.send([packet]).into_result().is_ok(),
            Self::Relayed(relay) => relay.send(packet),
        }
    }

    /// The next packet, if one is waiting.
    pub fn receive(&mut self) -> Option<Vec<u8>> {
        match self {
            Self::Interface(socket, batch) => {
                socket.receive(batch).ok()?;
                batch.frames().next().map(<[u8]>::to_vec)
            }
            Self::Relayed(relay) => relay.receive(),
        }
    }
}
