//! A TAP device: an Ethernet interface whose wire is this process.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;

use crate::batch::{Batch, Entry};
use crate::error::{Doing, Error};
use crate::interface::Request;
use crate::sys::check;
use crate::{Offload, message};

const CLONE_DEVICE: &str = "/dev/net/tun";
const TCP_OFFLOADS: u32 =
    libc::TUN_F_CSUM | libc::TUN_F_TSO4 | libc::TUN_F_TSO6 | libc::TUN_F_TSO_ECN;
const UDP_OFFLOADS: u32 = libc::TUN_F_USO4 | libc::TUN_F_USO6;

/// One queue of a TAP device. A device that was not made persistent goes with its last queue.
pub struct Tap {
    file: File,
    segments_udp: bool,
}

impl Tap {
    /// Opens `queues` queues of the device `name`, and creates it if there is none. A device that
    /// was made beforehand without `multi_queue` gives one queue, however many are asked for.
    pub fn open(name: &str, queues: usize, offloads: bool) -> Result<Vec<Self>, Error> {
        let queue = |flags| Self::open_queue(name, flags, offloads);
        match queue(libc::IFF_MULTI_QUEUE) {
            Err(Error::WrongKind { .. }) => Ok(vec![queue(0)?]),
            first => [first]
                .into_iter()
                .chain((1..queues).map(|_| queue(libc::IFF_MULTI_QUEUE)))
                .collect(),
        }
    }

    fn open_queue(name: &str, flags: i32, offloads: bool) -> Result<Self, Error> {
        let mut request = Request::new(name)?;
        request.0.ifr_ifru.ifru_flags =
            (flags | libc::IFF_TAP | libc::IFF_NO_PI | libc::IFF_VNET_HDR) as i16;
        let file = File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(CLONE_DEVICE)
            .doing_with(
                "CAP_NET_ADMIN and access to that file",
                format!("open {CLONE_DEVICE}"),
            )?;
        let action = format!("open the TAP device {name}");
        match request.ioctl(&file, libc::TUNSETIFF) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => {
                return Err(Error::WrongKind {
                    name: name.into(),
                    expected: "a TAP device",
                });
            }
            other => other.doing_with("CAP_NET_ADMIN", &action)?,
        }
        // A persistent device remembers the header length of its last user.
        let header_len = Offload::LEN as libc::c_int;
        // SAFETY: the call reads one `int`.
        check(unsafe { libc::ioctl(file.as_raw_fd(), libc::TUNSETVNETHDRSZ, &header_len) })
            .doing(&action)?;
        let offer = |flags: u32| {
            // SAFETY: the call's argument is a number.
            check(unsafe {
                libc::ioctl(
                    file.as_raw_fd(),
                    libc::TUNSETOFFLOAD,
                    flags as libc::c_ulong,
                )
            })
        };
        let segments_udp = offloads && offer(TCP_OFFLOADS | UDP_OFFLOADS).is_ok();
        if !segments_udp {
            offer(if offloads { TCP_OFFLOADS } else { 0 }).doing(action)?;
        }
        Ok(Self { file, segments_udp })
    }

    /// Whether the kernel takes UDP segmentation offloads, as Linux does from 6.2.
    pub fn segments_udp(&self) -> bool {
        self.segments_udp
    }

    /// Fills `batch` with up to `limit` of the frames that the kernel wants sent. They are packed
    /// end to end, so many short ones fit in a batch made for a few long ones.
    pub fn receive(&self, batch: &mut Batch, limit: usize) -> io::Result<usize> {
        batch.entries.clear();
        let mut used = 0;
        while batch.len() < limit
            && let Some(slot) = batch.buffer.get_mut(used..used + batch.slot_len)
        {
            let room = &mut slot[Batch::HEADROOM - Offload::LEN..];
            let len = match (&self.file).read(room) {
                Ok(len) => len,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock || !batch.is_empty() => {
                    break;
                }
                Err(error) => return Err(error),
            };
            let offload = room.first_chunk().map(Offload::decode).unwrap_or_default();
            let start = used + Batch::HEADROOM;
            let end = start + len.min(room.len()).saturating_sub(Offload::LEN);
            batch.entries.push(Entry {
                range: start..end,
                offload,
                truncated: len >= room.len(),
                ..Entry::default()
            });
            used = end.next_multiple_of(64);
        }
        Ok(batch.len())
    }

    /// Gives the kernel one frame, in parts, as if it had arrived on the device.
    pub fn send<'a>(
        &self,
        offload: Offload,
        parts: impl IntoIterator<Item = &'a [u8]>,
    ) -> io::Result<()> {
        let header = offload.encode();
        (&self.file)
            .write_vectored(&message::gather(&header, parts)?)
            .map(drop)
    }
}

impl AsFd for Tap {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}
