//! An interface that carries a client's in-band requests to a switch.

use std::io;
use std::time::{Duration, Instant};

use planecrypt_in_band::Transport;
use planecrypt_net::{Batch, Error, Interface, PacketOptions, PacketSocket};
use planecrypt_wire::sealed;

/// A [`Transport`] over a packet socket.
pub struct Wire {
    socket: PacketSocket,
    batch: Batch,
    timeout: Duration,
    sent: Instant,
}

impl Wire {
    /// `timeout` is how long a reply may take.
    pub fn open(interface: &Interface, timeout: Duration) -> Result<Self, Error> {
        let options = PacketOptions {
            ethertype: Some(sealed::ETHERTYPE),
            ..Default::default()
        };
        Ok(Self {
            socket: PacketSocket::open(interface, options)?,
            batch: Batch::new(1, 1514),
            timeout,
            sent: Instant::now(),
        })
    }
}

impl Transport for Wire {
    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        self.sent = Instant::now();
        self.socket.send([frame]).into_result()
    }

    fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(left) = self.timeout.checked_sub(self.sent.elapsed()) {
            if self.socket.receive_timeout(&mut self.batch, left)? > 0 {
                return Ok(self.batch.frames().next().map(<[u8]>::to_vec));
            }
        }
        Ok(None)
    }
}
