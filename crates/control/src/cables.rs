//! A host's two interfaces to a switch: frames go in by one, and come back by the other.

use std::time::{Duration, Instant};

use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket};
use planecrypt_p4sim::limits::FRAME_BYTES;

use crate::Error;

/// A host's way into a switch and its way back, which may be the same interface.
pub struct Cables {
    into: Cable,
    back: Option<Cable>,
    /// How long an answer may take.
    pub(crate) patience: Duration,
}

struct Cable {
    name: String,
    socket: PacketSocket,
    batch: Batch,
}

impl Cables {
    /// Opens the interfaces, which needs `CAP_NET_RAW`.
    pub fn open(send: &str, receive: &str, patience: Duration) -> Result<Self, Error> {
        Ok(Self {
            into: Cable::open(send)?,
            back: (receive != send)
                .then(|| Cable::open(receive))
                .transpose()?,
            patience,
        })
    }

    /// Sends a frame, and waits for one that `is_answer` picks.
    pub(crate) fn exchange(
        &mut self,
        frame: &[u8],
        is_answer: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<u8>>, Error> {
        self.send(frame)?;
        self.receive(self.patience, is_answer)
    }

    /// Swaps the way in and the way back, if there are two.
    pub(crate) fn reverse_if(&mut self, is_wanted: bool) {
        if let Some(back) = self.back.as_mut().filter(|_| is_wanted) {
            std::mem::swap(&mut self.into, back);
        }
    }

    /// Like [`Self::exchange`], for an answer that returns the way that the frame went.
    pub(crate) fn bounce(
        &mut self,
        frame: &[u8],
        is_answer: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<u8>>, Error> {
        self.send(frame)?;
        self.into.receive(self.patience, is_answer)
    }

    pub(crate) fn send(&self, frame: &[u8]) -> Result<(), Error> {
        let Cable { name, socket, .. } = &self.into;
        let failed =
            |error| Error::Request(format!("cannot send {} B on {name}: {error}", frame.len()));
        socket.send([frame]).into_result().map_err(failed)
    }

    pub(crate) fn receive(
        &mut self,
        time: Duration,
        is_answer: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<u8>>, Error> {
        self.back
            .as_mut()
            .unwrap_or(&mut self.into)
            .receive(time, is_answer)
    }
}

impl Cable {
    fn open(name: &str) -> Result<Self, Error> {
        let options = PacketOptions {
            promiscuous: true,
            ..PacketOptions::default()
        };
        Ok(Self {
            name: name.to_owned(),
            socket: PacketSocket::open(&Interface::by_name(name)?, options)?,
            batch: Batch::new(1, FRAME_BYTES),
        })
    }

    fn receive(
        &mut self,
        time: Duration,
        is_answer: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<u8>>, Error> {
        let (name, deadline) = (&self.name, Instant::now() + time);
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let received = self.socket.receive_timeout(&mut self.batch, left);
            received
                .map_err(|error| Error::Request(format!("cannot receive on {name}: {error}")))?;
            if let Some(frame) = self.batch.frames().find(|frame| is_answer(frame)) {
                return Ok(Some(frame.to_vec()));
            }
        }
        Ok(None)
    }
}
