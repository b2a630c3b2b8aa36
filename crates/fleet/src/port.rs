//! Where attestation frames come from and go to: an interface, or a queue in memory.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket};
use planecrypt_wire::attest::{ETHERTYPE, Mac};

use crate::stop::lock;

/// How long a loop waits for frames before it looks at anything else.
pub(crate) const POLL: Duration = Duration::from_millis(100);
const BATCH_FRAMES: usize = 256;
const BUFFER_BYTES: usize = 64 << 20;
const PRESENCE_CHECK: Duration = Duration::from_secs(2);

/// One end of an Ethernet link, which may lose frames.
pub trait Port: Send + Sync {
    /// Its address.
    fn mac(&self) -> Mac;

    /// Sends frames. Those that cannot be sent are lost, as they might be further on.
    fn send(&self, frames: &mut dyn Iterator<Item = &[u8]>);

    /// Waits up to `timeout` for frames, and gives one batch of them to `handle`.
    fn receive(&self, timeout: Duration, handle: &mut dyn FnMut(&mut [&mut [u8]])) -> Result<()>;

    /// How many frames are known to have been lost at this port.
    fn lost(&self) -> u64;
}

/// A network interface.
pub struct WirePort {
    interface: Interface,
    socket: PacketSocket,
    /// The receive buffers, and when the interface was last seen to exist.
    receiver: Mutex<(Batch, Instant)>,
    unsent: AtomicU64,
}

impl WirePort {
    /// Opens `interface`. A port that stands for other hosts must be `promiscuous`.
    pub fn open(interface: &str, promiscuous: bool) -> Result<Self> {
        let interface = Interface::by_name(interface)?;
        let options = PacketOptions {
            ethertype: Some(ETHERTYPE),
            promiscuous,
            buffer_bytes: BUFFER_BYTES,
            ..PacketOptions::default()
        };
        Ok(Self {
            socket: PacketSocket::open(&interface, options)?,
            receiver: Mutex::new((Batch::new(BATCH_FRAMES, interface.mtu + 18), Instant::now())),
            interface,
            unsent: AtomicU64::new(0),
        })
    }
}

impl Port for WirePort {
    fn mac(&self) -> Mac {
        self.interface.mac
    }

    fn send(&self, frames: &mut dyn Iterator<Item = &[u8]>) {
        let sent = self.socket.send(frames);
        self.unsent
            .fetch_add((sent.full + sent.failed) as u64, Relaxed);
    }

    fn receive(&self, timeout: Duration, handle: &mut dyn FnMut(&mut [&mut [u8]])) -> Result<()> {
        let (batch, seen) = &mut *lock(&self.receiver);
        let count = match self.socket.receive_timeout(batch, timeout) {
            Err(error) if error.kind() == std::io::ErrorKind::NetworkDown => 0,
            result => {
                result.with_context(|| format!("cannot receive on {}", self.interface.name))?
            }
        };
        if count > 0 {
            handle(
                &mut batch
                    .iter_mut()
                    .map(|frame| frame.bytes)
                    .collect::<Vec<_>>(),
            );
        } else if seen.elapsed() > PRESENCE_CHECK {
            // A link that is down may come back, but a socket does not follow a deleted one.
            self.interface.refreshed()?;
            *seen = Instant::now();
        }
        Ok(())
    }

    fn lost(&self) -> u64 {
        self.unsent.load(Relaxed) + self.socket.drops().unwrap_or(0)
    }
}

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
        let received = lock(&self.receiver).recv_timeout(timeout);
        match received {
            Ok(mut frames) => {
                handle(&mut frames.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>())
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(timeout),
        }
        Ok(())
    }

    fn lost(&self) -> u64 {
        0
    }
}
