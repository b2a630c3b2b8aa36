//! A link in memory.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::Result;
use planecrypt_fleet::Port;
use planecrypt_wire::attest::Mac;

/// One end of a link inside the process, which needs no privilege and loses nothing.
pub struct MemoryPort {
    mac: Mac,
    sender: Sender<Vec<Vec<u8>>>,
    receiver: Mutex<Receiver<Vec<Vec<u8>>>>,
}

impl MemoryPort {
    /// Both ends of a link.
    pub fn pair() -> [Self; 2] {
        let ((to_a, at_a), (to_b, at_b)) = (channel(), channel());
        [(1, to_b, at_a), (2, to_a, at_b)].map(|(number, sender, receiver)| Self {
            mac: [2, 0xff, 0, 0, 0, number],
            sender,
            receiver: Mutex::new(receiver),
        })
    }
}

impl Port for MemoryPort {
    fn mac(&self) -> Mac {
        self.mac
    }

    fn send(&self, frames: &mut dyn Iterator<Item = &[u8]>) {
        let frames: Vec<_> = frames.map(<[u8]>::to_vec).collect();
        if !frames.is_empty() {
            // With the other end gone this is a cable that leads nowhere.
            let _ = self.sender.send(frames);
        }
    }

    fn receive(&self, timeout: Duration, handle: &mut dyn FnMut(&mut [&mut [u8]])) -> Result<()> {
        let received = self.receiver.lock().unwrap().recv_timeout(timeout);
        match received {
            Ok(mut frames) => {
                handle(&mut frames.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>())
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(timeout),
        }
        Ok(())
    }
}
