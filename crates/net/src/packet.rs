//! Raw Ethernet frames through an `AF_PACKET` socket.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use arrayvec::ArrayVec;
use libc::SOL_PACKET;

use crate::batch::{Batch, Entry, Sent};
use crate::error::{Doing, Error};
use crate::message::{self, MAX_MESSAGES, Message, Outgoing, Patience};
use crate::offload::Offload;
use crate::sys::{self, Plain, set_option};
use crate::{Interface, steering, wait_readable};

const ADDRESSES_LEN: usize = 12;
const VLAN_TAG_LEN: usize = 4;

/// How to open a [`PacketSocket`].
#[derive(Clone, Copy, Debug)]
pub struct PacketOptions {
    /// Receive only this ethertype. The default is all of them.
    pub ethertype: Option<u16>,
    /// Receive frames for other hosts too, for as long as the socket is open.
    pub promiscuous: bool,
    /// Exchange an [`Offload`] with each frame.
    pub offloads: bool,
    /// The size of each kernel buffer: 16 MiB by default. Without `CAP_NET_ADMIN`, the kernel
    /// caps it at `net.core.rmem_max`.
    pub buffer_bytes: usize,
    /// How long one send may wait for room before it drops frames: a second by default.
    pub send_timeout: Duration,
}

impl PacketOptions {
    /// For a socket that only sends: no frame has this ethertype.
    pub const NO_ETHERTYPE: Option<u16> = Some(0);
}

impl Default for PacketOptions {
    fn default() -> Self {
        Self {
            ethertype: None,
            promiscuous: false,
            offloads: false,
            buffer_bytes: 16 << 20,
            send_timeout: Duration::from_secs(1),
        }
    }
}

/// Sends whole Ethernet frames on one interface, and receives those that arrive on it.
pub struct PacketSocket {
    fd: OwnedFd,
    options: PacketOptions,
    drops: AtomicU64,
}

impl PacketSocket {
    /// Opens a socket on `interface`.
    pub fn open(interface: &Interface, options: PacketOptions) -> Result<Self, Error> {
        interface.require_ethernet()?;
        let action = format!("open a packet socket on {}", interface.name);
        // With protocol 0, nothing arrives from other interfaces before the bind.
        let fd =
            sys::socket(libc::AF_PACKET, libc::SOCK_RAW, 0).doing_with("CAP_NET_RAW", &action)?;
        configure(&fd, interface, &options).doing(action)?;
        Ok(Self {
            fd,
            options,
            drops: AtomicU64::new(0),
        })
    }

    /// Opens `count` sockets that share the arriving frames: by the byte at offset `steer_by` of
    /// the Ethernet payload, or else by flow. The interface must be up if `count` is above one.
    pub fn open_group(
        interface: &Interface,
        options: PacketOptions,
        count: usize,
        steer_by: Option<usize>,
    ) -> Result<Vec<Self>, Error> {
        let sockets = (0..count)
            .map(|_| Self::open(interface, options))
            .collect::<Result<Vec<_>, _>>()?;
        if count > 1 {
            join(&sockets, steer_by).doing(format!(
                "share the frames of {} among queues",
                interface.name
            ))?;
        }
        Ok(sockets)
    }

    /// Fills `batch` with the frames that are waiting, if any, and returns their number.
    pub fn receive(&self, batch: &mut Batch) -> io::Result<usize> {
        let prefix = if self.options.offloads {
            Offload::LEN
        } else {
            0
        };
        let result = message::receive(
            self.as_fd(),
            batch,
            Batch::HEADROOM - prefix,
            |message, buffer, entries| {
                // A group on an old kernel shows outgoing frames despite `PACKET_IGNORE_OUTGOING`.
                let from = libc::sockaddr_ll::read(message.address);
                if from.is_none_or(|from| from.sll_pkttype != libc::PACKET_OUTGOING) {
                    entries.push(entry(&message, buffer, prefix));
                }
            },
        );
        match result {
            // The kernel discarded a frame whose offloads a virtio-net header cannot describe.
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) && self.options.offloads => {
                self.drops.fetch_add(1, Relaxed);
                Ok(0)
            }
            other => other,
        }
    }

    /// Like [`Self::receive`], but waits up to `timeout` for the first frame.
    pub fn receive_timeout(&self, batch: &mut Batch, timeout: Duration) -> io::Result<usize> {
        if self.receive(batch)? == 0 && wait_readable(self, Some(timeout))? {
            self.receive(batch)?;
        }
        Ok(batch.len())
    }

    /// Sends any number of finished frames, in order.
    pub fn send<'a>(&self, frames: impl IntoIterator<Item = &'a [u8]>) -> Sent {
        let no_offload = Offload::default().encode();
        let prefix: &[u8] = if self.options.offloads {
            &no_offload
        } else {
            &[]
        };
        let mut frames = frames
            .into_iter()
            .map(|frame| [IoSlice::new(prefix), IoSlice::new(frame)])
            .fuse();
        let mut patience = Patience::new(self.options.send_timeout);
        let mut sent = Sent::default();
        loop {
            let chunk: ArrayVec<_, MAX_MESSAGES> = frames.by_ref().take(MAX_MESSAGES).collect();
            if chunk.is_empty() {
                return sent;
            }
            let messages = chunk.iter().map(|parts| Outgoing {
                parts,
                address: &[],
                control: &[],
            });
            message::send(self.as_fd(), messages, &mut patience, |_, result| {
                sent.record(1, result)
            });
        }
    }

    /// Sends one frame, given in parts, and leaves `offload` to the kernel or the device. The
    /// socket must have been opened with [`PacketOptions::offloads`].
    pub fn send_offloaded<'a>(
        &self,
        offload: Offload,
        parts: impl IntoIterator<Item = &'a [u8]>,
    ) -> io::Result<()> {
        if !self.options.offloads {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let header = offload.encode();
        let parts = &message::gather(&header, parts)?;
        let mut outcome = Ok(());
        let message = [Outgoing {
            parts,
            address: &[],
            control: &[],
        }]
        .into_iter();
        let mut patience = Patience::new(self.options.send_timeout);
        message::send(self.as_fd(), message, &mut patience, |_, result| {
            outcome = result
        });
        outcome
    }

    /// The frames that the kernel has dropped since the socket was opened, nearly always because
    /// its buffer was full.
    pub fn drops(&self) -> io::Result<u64> {
        // Reading the kernel's count resets it.
        let fresh: libc::tpacket_stats = sys::option(self, SOL_PACKET, libc::PACKET_STATISTICS)?;
        let fresh = u64::from(fresh.tp_drops);
        Ok(self.drops.fetch_add(fresh, Relaxed) + fresh)
    }
}

impl AsFd for PacketSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

fn configure(fd: &OwnedFd, interface: &Interface, options: &PacketOptions) -> io::Result<()> {
    sys::set_buffers(fd, options.buffer_bytes)?;
    set_option(fd, SOL_PACKET, libc::PACKET_IGNORE_OUTGOING, &1)?;
    if options.ethertype.is_none() {
        set_option(fd, SOL_PACKET, libc::PACKET_AUXDATA, &1)?;
    }
    if options.offloads {
        set_option(fd, SOL_PACKET, libc::PACKET_VNET_HDR, &1)?;
    }
    if options.promiscuous {
        let membership = libc::packet_mreq {
            mr_ifindex: interface.index as _,
            mr_type: libc::PACKET_MR_PROMISC as _,
            mr_alen: 0,
            mr_address: [0; 8],
        };
        set_option(fd, SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP, &membership)?;
    }
    let mut address = libc::sockaddr_ll::zeroed();
    address.sll_family = libc::AF_PACKET as _;
    address.sll_protocol = options.ethertype.unwrap_or(libc::ETH_P_ALL as u16).to_be();
    address.sll_ifindex = interface.index as _;
    sys::bind(fd, &address)
}

fn join(sockets: &[PacketSocket], steer_by: Option<usize>) -> io::Result<()> {
    let (first, mode) = (
        &sockets[0],
        steer_by.map_or(libc::PACKET_FANOUT_HASH, |_| libc::PACKET_FANOUT_CBPF),
    );
    set_option(
        first,
        SOL_PACKET,
        libc::PACKET_FANOUT,
        &((mode | libc::PACKET_FANOUT_FLAG_UNIQUEID) << 16),
    )?;
    let group = sys::option::<u32>(first, SOL_PACKET, libc::PACKET_FANOUT)? & 0xffff;
    for socket in &sockets[1..] {
        set_option(
            socket,
            SOL_PACKET,
            libc::PACKET_FANOUT,
            &(mode << 16 | group),
        )?;
    }
    if let Some(offset) = steer_by {
        steering::attach(
            first,
            SOL_PACKET,
            libc::PACKET_FANOUT_DATA,
            offset,
            sockets.len(),
        )?;
    }
    // Until it joined, each socket was given its own copy of every frame.
    let mut copies = Batch::new(MAX_MESSAGES, 0);
    for socket in &sockets[1..] {
        while socket.receive(&mut copies)? == MAX_MESSAGES {}
    }
    Ok(())
}

/// Describes a received frame, and puts back the VLAN tag that the kernel keeps beside it.
fn entry(message: &Message, buffer: &mut [u8], prefix: usize) -> Entry {
    let (mut start, end) = (
        message.start + prefix,
        message.start + message.len.max(prefix),
    );
    let mut offload = buffer[message.start..start]
        .try_into()
        .map(Offload::decode)
        .unwrap_or_default();
    if let Some(beside) = message.control::<libc::tpacket_auxdata>(SOL_PACKET, libc::PACKET_AUXDATA)
        && beside.tp_status & libc::TP_STATUS_VLAN_VALID != 0
        && end - start >= ADDRESSES_LEN
    {
        buffer.copy_within(start..start + ADDRESSES_LEN, start - VLAN_TAG_LEN);
        start -= VLAN_TAG_LEN;
        let tag = u32::from(beside.tp_vlan_tpid) << 16 | u32::from(beside.tp_vlan_tci);
        buffer[start + ADDRESSES_LEN..][..VLAN_TAG_LEN].copy_from_slice(&tag.to_be_bytes());
        if let Some(checksum) = &mut offload.checksum {
            checksum.start = checksum.start.saturating_add(VLAN_TAG_LEN as u16);
        }
    }
    Entry {
        range: start..end,
        offload,
        truncated: message.truncated,
        ..Entry::default()
    }
}
