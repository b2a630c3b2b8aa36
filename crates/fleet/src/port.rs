//! Where attestation frames come from and go to.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket};
use planecrypt_wire::attest::{ETHERTYPE, Mac};

use crate::stop::lock;

/// How long a loop waits for frames before it looks at anything else.
pub(crate) const POLL: Duration = Duration::from_millis(100);
const BATCH_FRAMES: usize = 256;
const BUFFER_BYTES: usize = 64 << 20;
/// More than a socket's buffer holds, yet a flood cannot keep a reader for ever.
const MAX_DRAINED_BATCHES: usize = 1024;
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
    fn lost(&self) -> u64 {
        0
    }
}

/// Waits up to `timeout` for frames, and gives `handle` all that are waiting.
pub(crate) fn drain(
    port: &dyn Port,
    mut timeout: Duration,
    mut handle: impl FnMut(&mut [&mut [u8]]),
) -> Result<()> {
    for _ in 0..MAX_DRAINED_BATCHES {
        let mut empty = true;
        port.receive(timeout, &mut |frames| {
            empty = false;
            handle(frames);
        })?;
        if empty {
            break;
        }
        timeout = Duration::ZERO;
    }
    Ok(())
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
