//! An `AF_XDP` socket on one queue of an interface.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::{null, null_mut};
use std::time::Duration;

use libc::{SOL_XDP, xdp_desc};

use super::ring::{Mapping, Ring};
use crate::Interface;
use crate::batch::{Batch, Entry, Sent};
use crate::error::{Doing, Error};
use crate::message::Patience;
use crate::sys::{self, Plain, check, set_option};

const RECEIVE_FRAMES: u32 = 4096;
const SEND_FRAMES: u32 = 1024;
/// The kernel hands a chunk back before it says that it has read that chunk's entry in the ring
/// that we fill. With room for every chunk twice over, such a ring is never full.
const FILL_ENTRIES: u32 = 2 * RECEIVE_FRAMES;
const SEND_ENTRIES: u32 = 2 * SEND_FRAMES;
/// What the kernel keeps before a received frame, and the Ethernet header with two VLAN tags.
const CHUNK_OVERHEAD: usize = 256 + 22;
/// The kernel frees a queue some time after its last socket closed: seconds, on a busy machine.
const BUSY_TIMEOUT: Duration = Duration::from_secs(15);
const DEFAULT_SEND_TIMEOUT: Duration = Duration::from_millis(10);

/// Sends on one queue of an interface, and receives what an XDP program redirects to it.
///
/// Put its descriptor in the program's `XSKMAP` under the queue's number, or use a
/// [`Redirect`](super::Redirect). It is zero-copy in the driver wherever the driver allows.
pub struct XdpSocket {
    fd: OwnedFd,
    fill: Ring<u64>,
    received: Ring<xdp_desc>,
    to_send: Ring<xdp_desc>,
    completed: Ring<u64>,
    /// Chunks for sending that the kernel does not hold.
    free: Vec<u64>,
    /// Chunks on their way from `received` back to `fill`.
    spent: Vec<u64>,
    chunks: Mapping,
    chunk_len: usize,
    zero_copy: bool,
    send_timeout: Duration,
}

impl XdpSocket {
    /// The largest MTU of an interface whose frames fit a chunk.
    pub const MAX_MTU: usize = 4096 - CHUNK_OVERHEAD;

    /// Binds a socket to a queue. It locks 10 MiB of memory, or 20 MiB above an MTU of 1770.
    pub fn bind(interface: &Interface, queue: u32) -> Result<Self, Error> {
        interface.require_ethernet()?;
        let action = format!(
            "open an AF_XDP socket on queue {queue} of {}",
            interface.name
        );
        if interface.mtu > Self::MAX_MTU {
            return Err(io::Error::other(format!(
                "its MTU is above {}",
                Self::MAX_MTU
            )))
            .doing(action);
        }
        let fd = sys::socket(libc::AF_XDP, libc::SOCK_RAW, 0).doing_with("CAP_NET_RAW", &action)?;
        let chunk_len = (interface.mtu + CHUNK_OVERHEAD)
            .next_power_of_two()
            .max(2048);
        let mut socket = match Self::with_rings(fd, chunk_len) {
            Err(error) if error.raw_os_error() == Some(libc::ENOBUFS) => {
                return Err(Error::Privilege {
                    action,
                    capability: "CAP_IPC_LOCK",
                });
            }
            other => other.doing(&action)?,
        };
        let address = libc::sockaddr_xdp {
            sxdp_family: libc::AF_XDP as _,
            sxdp_flags: libc::XDP_USE_NEED_WAKEUP,
            sxdp_ifindex: interface.index,
            sxdp_queue_id: queue,
            sxdp_shared_umem_fd: 0,
        };
        let mut patience = Patience::new(BUSY_TIMEOUT);
        while let Err(error) = sys::bind(&socket, &address) {
            if error.raw_os_error() != Some(libc::EBUSY) || patience.left().is_zero() {
                return Err(error).doing(action);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        let options: u32 = sys::option(&socket, SOL_XDP, libc::XDP_OPTIONS).doing(action)?;
        socket.zero_copy = options & libc::XDP_OPTIONS_ZEROCOPY != 0;
        Ok(socket)
    }

    fn with_rings(fd: OwnedFd, chunk_len: usize) -> io::Result<Self> {
        let chunks = Mapping::anonymous((RECEIVE_FRAMES + SEND_FRAMES) as usize * chunk_len)?;
        let mut region = libc::xdp_umem_reg::zeroed();
        (region.addr, region.len) = (chunks.start as u64, chunks.len as u64);
        region.chunk_size = chunk_len as u32;
        set_option(&fd, SOL_XDP, libc::XDP_UMEM_REG, &region)?;
        set_option(&fd, SOL_XDP, libc::XDP_UMEM_FILL_RING, &FILL_ENTRIES)?;
        set_option(&fd, SOL_XDP, libc::XDP_RX_RING, &RECEIVE_FRAMES)?;
        set_option(&fd, SOL_XDP, libc::XDP_TX_RING, &SEND_ENTRIES)?;
        set_option(&fd, SOL_XDP, libc::XDP_UMEM_COMPLETION_RING, &SEND_FRAMES)?;
        let at: libc::xdp_mmap_offsets = sys::option(&fd, SOL_XDP, libc::XDP_MMAP_OFFSETS)?;
        // SAFETY: each ring has the size just set, and the kernel's offsets and entry type.
        let (mut fill, received, to_send, completed) = unsafe {
            (
                Ring::map(
                    fd.as_fd(),
                    libc::XDP_UMEM_PGOFF_FILL_RING,
                    at.fr,
                    FILL_ENTRIES,
                )?,
                Ring::map(
                    fd.as_fd(),
                    libc::XDP_PGOFF_RX_RING as _,
                    at.rx,
                    RECEIVE_FRAMES,
                )?,
                Ring::map(
                    fd.as_fd(),
                    libc::XDP_PGOFF_TX_RING as _,
                    at.tx,
                    SEND_ENTRIES,
                )?,
                Ring::map(
                    fd.as_fd(),
                    libc::XDP_UMEM_PGOFF_COMPLETION_RING,
                    at.cr,
                    SEND_FRAMES,
                )?,
            )
        };
        let mut addresses = (0..chunks.len as u64).step_by(chunk_len);
        fill.produce(addresses.by_ref().take(RECEIVE_FRAMES as usize));
        let (free, spent) = (addresses.collect(), Vec::new());
        let (zero_copy, send_timeout) = (false, DEFAULT_SEND_TIMEOUT);
        Ok(Self {
            fd,
            fill,
            received,
            to_send,
            completed,
            free,
            spent,
            chunks,
            chunk_len,
            zero_copy,
            send_timeout,
        })
    }

    /// The largest MTU whose frames this socket takes.
    pub fn max_mtu(&self) -> usize {
        self.chunk_len - CHUNK_OVERHEAD
    }

    /// Sets how long one send may wait for room before it drops frames: 10 ms at first.
    pub fn set_send_timeout(&mut self, timeout: Duration) {
        self.send_timeout = timeout;
    }

    /// Fills `batch` with the frames that are waiting, if any, and returns their number.
    pub fn receive(&mut self, batch: &mut Batch) -> usize {
        batch.entries.clear();
        self.received.consume(batch.slots, |frame| {
            let len = (frame.len as usize).min(batch.slot_len - Batch::HEADROOM);
            let start = batch.entries.len() * batch.slot_len + Batch::HEADROOM;
            assert!(frame.addr as usize + len <= self.chunks.len);
            // SAFETY: the kernel's descriptor lies in `chunks`, and is ours until it is refilled.
            let bytes = unsafe {
                std::slice::from_raw_parts(self.chunks.start.add(frame.addr as usize), len)
            };
            batch.buffer[start..start + len].copy_from_slice(bytes);
            batch.entries.push(Entry {
                range: start..start + len,
                truncated: len < frame.len as usize,
                ..Entry::default()
            });
            self.spent.push(frame.addr & !(self.chunk_len as u64 - 1));
        });
        self.fill.produce(self.spent.drain(..));
        if self.fill.needs_wakeup() {
            // SAFETY: no buffer is passed. The call only wakes the driver.
            unsafe {
                libc::recvfrom(
                    self.fd.as_raw_fd(),
                    null_mut(),
                    0,
                    libc::MSG_DONTWAIT,
                    null_mut(),
                    null_mut(),
                )
            };
        }
        batch.len()
    }

    /// Sends any number of frames, in order.
    pub fn send<'a>(&mut self, frames: impl IntoIterator<Item = &'a [u8]>) -> Sent {
        let mut patience = Patience::new(self.send_timeout);
        let mut sent = Sent::default();
        for frame in frames {
            let result = self.enqueue(frame, &mut patience, &mut sent);
            sent.record(1, result);
        }
        // What an interface that is down leaves in the ring goes out with a later send.
        let _ = self.flush(&mut patience, &mut sent);
        sent
    }

    fn enqueue(
        &mut self,
        frame: &[u8],
        patience: &mut Patience,
        sent: &mut Sent,
    ) -> io::Result<()> {
        if frame.is_empty() || frame.len() > self.chunk_len {
            return Err(io::Error::from_raw_os_error(libc::EMSGSIZE));
        }
        let addr = loop {
            if let Some(addr) = self.free.pop() {
                break addr;
            }
            self.flush(patience, sent)?;
            if self.free.is_empty() {
                nap(patience)?;
            }
        };
        // SAFETY: a free chunk lies in `chunks`, is long enough, and is not the kernel's.
        unsafe {
            self.chunks
                .start
                .add(addr as usize)
                .copy_from_nonoverlapping(frame.as_ptr(), frame.len())
        };
        let (len, options) = (frame.len() as u32, 0);
        self.to_send.produce([xdp_desc { addr, len, options }]);
        Ok(())
    }

    /// Has the kernel send what is in the ring, and takes back the chunks that it has done with.
    fn flush(&mut self, patience: &mut Patience, sent: &mut Sent) -> io::Result<()> {
        loop {
            self.completed
                .consume(usize::MAX, |addr| self.free.push(addr));
            let waiting = self.to_send.len();
            if waiting == 0 || (self.zero_copy && !self.to_send.needs_wakeup()) {
                return Ok(());
            }
            // SAFETY: no buffer is passed. The call only starts the sending.
            let result = check(unsafe {
                libc::sendto(
                    self.fd.as_raw_fd(),
                    null(),
                    0,
                    libc::MSG_DONTWAIT,
                    null(),
                    0,
                )
            });
            match result.as_ref().map_err(io::Error::raw_os_error) {
                Ok(_) if self.zero_copy => return Ok(()),
                // The device took a frame and dropped it: it is full, or has no carrier.
                Err(Some(libc::EBUSY)) if sent.frames > 0 => {
                    sent.frames -= 1;
                    sent.full += 1;
                }
                // A copying kernel sends a few dozen frames for each call.
                Ok(_) | Err(Some(libc::EAGAIN | libc::EBUSY | libc::ENOBUFS)) => {}
                Err(_) => return result.map(drop),
            }
            if self.to_send.len() == waiting {
                nap(patience)?;
            }
        }
    }

    /// The frames that the kernel has dropped since the socket was opened, for want of room.
    pub fn drops(&self) -> io::Result<u64> {
        let counts: libc::xdp_statistics = sys::option(self, SOL_XDP, libc::XDP_STATISTICS)?;
        Ok(counts.rx_dropped + counts.rx_ring_full)
    }
}

/// Gives the device time to drain: nothing can be polled for a completion.
fn nap(patience: &mut Patience) -> io::Result<()> {
    if patience.left().is_zero() {
        return Err(io::Error::from_raw_os_error(libc::ENOBUFS));
    }
    std::thread::sleep(Duration::from_micros(50));
    Ok(())
}

impl AsFd for XdpSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}
