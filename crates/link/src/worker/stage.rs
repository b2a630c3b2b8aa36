//! A batch of frames being gathered for the engine.

use std::ops::Range;

use arrayvec::ArrayVec;
use planecrypt_engine::{Frame, HEADROOM};

use crate::plan::MTUS;

/// Enough for the segments of 64 KiB of TCP, and few enough to stay in a core's cache.
pub const FRAMES: usize = 64;
const ALIGNMENT: usize = 64;

pub struct Stage {
    buffer: Vec<u8>,
    /// Where the first frame's room starts.
    base: usize,
    frames: ArrayVec<Range<usize>, FRAMES>,
}

impl Stage {
    /// The longest frame that it takes.
    pub const MAX_LEN: usize = *MTUS.end() + 256;

    pub fn new() -> Self {
        let buffer = vec![0; FRAMES * (Self::MAX_LEN + HEADROOM + 2 * ALIGNMENT)];
        Self {
            base: buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT,
            buffer,
            frames: ArrayVec::new(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.frames.is_full()
    }

    pub fn len(&self) -> usize {
        self.frames.len()
    }

    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    /// Adds the frame made of `head` and `tail`, so that the cipher's first byte, `clear` bytes in,
    /// starts a cache line.
    pub fn push(&mut self, head: &[u8], tail: &[u8], clear: usize) -> &mut [u8] {
        let used = self.frames.last().map_or(0, |last| last.end - self.base);
        let start = self.base + used.next_multiple_of(ALIGNMENT) + HEADROOM - clear;
        let range = start..start + head.len() + tail.len();
        self.frames.push(range.clone());
        let frame = &mut self.buffer[range];
        frame[..head.len()].copy_from_slice(head);
        frame[head.len()..].copy_from_slice(tail);
        frame
    }

    /// Empties the stage into frames for the engine, each with the room before it.
    pub fn take(&mut self) -> ArrayVec<Frame<'_>, FRAMES> {
        let (mut rest, mut taken) = (self.buffer.as_mut_slice(), 0);
        let frame = |range: Range<usize>| {
            let (own, others) = std::mem::take(&mut rest).split_at_mut(range.end - taken);
            let frame = Frame::new(own, range.start - taken..range.end - taken);
            (rest, taken) = (others, range.end);
            frame
        };
        self.frames.drain(..).map(frame).collect()
    }
}
