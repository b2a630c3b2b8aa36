//! A frame in a buffer that it can grow and shrink in.

use std::ops::Range;

use planecrypt_wire::{ethernet, sealed};

use crate::{DropReason, Verified};

/// The free bytes before a frame that are enough for any function's headers.
pub const HEADROOM: usize = 64;

const _: () = assert!(HEADROOM >= sealed::HEADER_LEN);

/// One frame of a batch. Functions pass over a frame that is dropped already.
pub struct Frame<'a> {
    pub(crate) buffer: &'a mut [u8],
    pub(crate) range: Range<usize>,
    pub(crate) link_type: u16,
    pub(crate) dropped: Option<DropReason>,
    pub(crate) verified: Option<Verified>,
}

impl<'a> Frame<'a> {
    /// The Ethernet frame in `buffer[range]`. It is dropped as truncated if there is no such range.
    #[inline]
    pub fn new(buffer: &'a mut [u8], range: Range<usize>) -> Self {
        let (range, dropped) = match buffer.get(range.clone()) {
            Some(_) => (range, None),
            None => (0..0, Some(DropReason::Truncated)),
        };
        Self {
            buffer,
            range,
            link_type: ethernet::LINK_TYPE,
            dropped,
            verified: None,
        }
    }

    /// Sets the link type, as capture files number them.
    #[inline]
    #[must_use]
    pub fn with_link_type(self, link_type: u16) -> Self {
        Self { link_type, ..self }
    }

    /// The frame as it now is, or why it was dropped.
    #[inline]
    pub fn bytes(&self) -> Result<&[u8], DropReason> {
        self.range().map(|range| &self.buffer[range])
    }

    /// Where the frame now is in its buffer, or why it was dropped.
    #[inline]
    pub fn range(&self) -> Result<Range<usize>, DropReason> {
        self.dropped.map_or(Ok(self.range.clone()), Err)
    }

    /// The link type of the frame as it now is.
    #[inline]
    pub fn link_type(&self) -> u16 {
        self.link_type
    }

    /// Who sealed the frame, if an [`Opener`](crate::Opener) has just found it authentic.
    #[inline]
    pub fn verified(&self) -> Option<Verified> {
        self.verified.filter(|_| self.dropped.is_none())
    }

    /// Replaces the frame's bytes, or drops it if its buffer cannot hold them.
    pub fn replace(&mut self, bytes: &[u8]) {
        match self.buffer.len().checked_sub(bytes.len()) {
            Some(start) => {
                self.buffer[start..].copy_from_slice(bytes);
                (self.range, self.verified) = (start..self.buffer.len(), None);
            }
            None => self.drop_for(DropReason::NoRoom),
        }
    }

    /// Drops the frame, unless it is dropped already.
    #[inline]
    pub fn drop_for(&mut self, reason: DropReason) {
        self.dropped.get_or_insert(reason);
    }
}
