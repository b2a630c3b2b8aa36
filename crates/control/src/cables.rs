//! A host's two interfaces to a switch: frames go in by one, and come back by the other.

use std::time::{Duration, Instant};

use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket};
use planecrypt_p4sim::limits::FRAME_BYTES;

use crate::Error;

/// A host's way into a switch and its way back, which may be the same interface.
pub struct Cables {
    into: (String, PacketSocket),
    back: (String, PacketSocket),
    batch: Batch,
    /// How long an answer may take.
    pub(crate) patience: Duration,
}

impl Cables {
    /// Opens the interfaces, which needs `CAP_NET_RAW`.
    pub fn open(send: &str, receive: &str, patience: Duration) -> Result<Self, Error> {
        let open = |name: &str, promiscuous| {
            let options = PacketOptions {
                promiscuous,
                ..PacketOptions::default()
            };
            Ok::<_, Error>((
                name.to_owned(),
                PacketSocket::open(&Interface::by_name(name)?, options)?,
            ))
        };
        Ok(Self {
            into: open(send, false)?,
            back: open(receive, true)?,
            batch: Batch::new(1, FRAME_BYTES),
            patience,
        })
    }

    /// Sends a frame, and waits for one that `is_answer` picks.
    pub fn exchange(
        &mut self,
        frame: &[u8],
        is_answer: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<u8>>, Error> {
        self.send(frame)?;
        self.receive(self.patience, is_answer)
    }

    pub(crate) fn send(&self, frame: &[u8]) -> Result<(), Error> {
        let (name, socket) = &self.into;
        let failed =
            |error| Error::Request(format!("cannot send {} B on {name}: {error}", frame.len()));
        socket.send([frame]).into_result().map_err(failed)
    }

    pub(crate) fn receive(
        &mut self,
        time: Duration,
        is_answer: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<u8>>, Error> {
        let ((name, socket), deadline) = (&self.back, Instant::now() + time);
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let received = socket.receive_timeout(&mut self.batch, left);
            received
                .map_err(|error| Error::Request(format!("cannot receive on {name}: {error}")))?;
            if let Some(frame) = self.batch.frames().find(|frame| is_answer(frame)) {
                return Ok(Some(frame.to_vec()));
            }
        }
        Ok(None)
    }
}
