//! What one receive brings in, and what became of one send.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::ops::Range;

use crate::Offload;

/// Reusable room for received frames. Each receive replaces the last one's frames.
pub struct Batch {
    pub(crate) buffer: Vec<u8>,
    /// In the order of their ranges, which do not overlap.
    pub(crate) entries: Vec<Entry>,
    pub(crate) slots: usize,
    pub(crate) slot_len: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Entry {
    pub range: Range<usize>,
    pub offload: Offload,
    pub source: Option<SocketAddr>,
    pub destination: Option<IpAddr>,
    pub traffic_class: u8,
    pub truncated: bool,
}

/// One frame, or one datagram, of a [`Batch`].
#[non_exhaustive]
pub struct Received<'a> {
    /// Its bytes, with any VLAN tag that the device stripped put back.
    pub bytes: &'a mut [u8],
    /// What remains to be done to it.
    pub offload: Offload,
    /// Who sent it, if it is a datagram.
    pub source: Option<SocketAddr>,
    /// Which of this host's addresses it was sent to, if its socket listens on all of them.
    pub destination: Option<IpAddr>,
    /// The DSCP and the ECN field of its IP header, if it is a datagram.
    pub traffic_class: u8,
    /// It was longer than the batch allows, and its end is missing.
    pub truncated: bool,
}

impl Batch {
    /// Room before each frame, for a virtio-net header and a VLAN tag.
    pub(crate) const HEADROOM: usize = 16;

    /// Makes room for `frames` frames (at least one) of up to `max_len` bytes each.
    pub fn new(frames: usize, max_len: usize) -> Self {
        let slots = frames.max(1);
        let slot_len = (Self::HEADROOM + max_len).next_multiple_of(64);
        Self {
            buffer: vec![0; slots * slot_len],
            entries: Vec::with_capacity(slots),
            slots,
            slot_len,
        }
    }

    /// The number of frames held.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether no frame is held.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The bytes of each frame.
    pub fn frames(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.entries
            .iter()
            .map(|entry| &self.buffer[entry.range.clone()])
    }

    /// Each frame with all that is known of it, to be changed in place.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = Received<'_>> {
        let mut rest = self.buffer.as_mut_slice();
        let mut taken = 0;
        self.entries.iter().map(move |entry| {
            let (head, tail) = std::mem::take(&mut rest).split_at_mut(entry.range.end - taken);
            let bytes = &mut head[entry.range.start - taken..];
            (rest, taken) = (tail, entry.range.end);
            Received {
                bytes,
                offload: entry.offload,
                source: entry.source,
                destination: entry.destination,
                traffic_class: entry.traffic_class,
                truncated: entry.truncated,
            }
        })
    }
}

/// What became of the frames of one send. The three counts add up to the number given.
#[derive(Debug, Default)]
#[must_use = "frames may have been dropped"]
#[non_exhaustive]
pub struct Sent {
    /// Taken by the kernel.
    pub frames: usize,
    /// Dropped because a ring or a queue was full.
    pub full: usize,
    /// Refused for another reason, such as an interface that is down.
    pub failed: usize,
    /// The last such reason.
    pub error: Option<io::Error>,
}

impl Sent {
    /// Succeeds only if every frame was sent.
    pub fn into_result(self) -> io::Result<()> {
        match self.error {
            Some(error) => Err(error),
            None if self.full > 0 => Err(io::Error::from_raw_os_error(libc::ENOBUFS)),
            None => Ok(()),
        }
    }

    pub(crate) fn record(&mut self, frames: usize, result: io::Result<()>) {
        match result {
            Ok(()) => self.frames += frames,
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::ENOBUFS)) => {
                self.full += frames;
            }
            Err(error) => {
                self.failed += frames;
                self.error = Some(error);
            }
        }
    }
}
