//! `planecrypt_frame`, and lending a batch of them to the engine.

use std::ops::Range;

use arrayvec::ArrayVec;
use planecrypt_engine::{DropReason, Frame, Sealer};
use planecrypt_primitives::Kernel;
use planecrypt_wire::ethernet;
use planecrypt_wire::sealed::HEADER_LEN;

use crate::verdict;

/// The caller promises that `buffer` is null, or `capacity` bytes that nothing else is using.
#[repr(C)]
pub struct CFrame {
    buffer: *mut u8,
    capacity: u32,
    offset: u32,
    length: u32,
    verdict: i32,
}

impl CFrame {
    pub fn drop_for(&mut self, verdict: i32) {
        (self.length, self.verdict) = (0, verdict);
    }

    /// Its buffer and its place there, if those make sense.
    ///
    /// # Safety
    ///
    /// Call it once for each frame, and drop the buffer before the call from C returns.
    #[inline]
    unsafe fn parts<'a>(&self) -> Option<(&'a mut [u8], Range<usize>)> {
        let end = self.offset.checked_add(self.length)?;
        (!self.buffer.is_null() && end <= self.capacity).then(|| {
            // SAFETY: only C makes a `CFrame`, and with the promise above.
            let buffer = unsafe { std::slice::from_raw_parts_mut(self.buffer, self.capacity as _) };
            (buffer, self.offset as _..end as _)
        })
    }
}

/// Seals the frames. For short ones, [`lend`] would take a tenth of the time.
pub fn seal(batch: &mut [CFrame], sealer: &mut Sealer) {
    sealer.seal_lent(
        batch,
        #[inline(always)]
        |raw, headers| {
            // SAFETY: the sealer takes each frame once, and keeps nothing.
            let Some((buffer, range)) = (unsafe { raw.parts() }) else {
                raw.drop_for(verdict::BAD_FRAME);
                return None;
            };
            let pending = headers.add(buffer, range, ethernet::LINK_TYPE);
            let pending = pending
                .map_err(|reason| raw.drop_for(verdict::of(reason)))
                .ok()?;
            raw.offset -= HEADER_LEN as u32;
            (raw.length, raw.verdict) = (raw.length + HEADER_LEN as u32, verdict::DONE);
            Some(pending)
        },
    );
}

/// Runs `function` over the frames. Beside them it gets their verdicts, which it need set only
/// where it has more to say than the frames themselves do.
pub fn lend(batch: &mut [CFrame], mut function: impl FnMut(&mut [Frame<'_>], &mut [i32])) {
    for batch in batch.chunks_mut(Kernel::BATCH) {
        let mut frames = ArrayVec::<_, { Kernel::BATCH }>::new();
        let mut verdicts = [verdict::DONE; Kernel::BATCH];
        for (raw, verdict) in batch.iter().zip(&mut verdicts) {
            // SAFETY: each frame is taken once, and `frames` ends with this turn.
            frames.push(if let Some((buffer, range)) = unsafe { raw.parts() } {
                Frame::new(buffer, range)
            } else {
                *verdict = verdict::BAD_FRAME;
                let mut nothing = Frame::new(&mut [], 0..0);
                nothing.drop_for(DropReason::Truncated);
                nothing
            });
        }
        function(&mut frames, &mut verdicts);
        for ((raw, frame), verdict) in batch.iter_mut().zip(&frames).zip(verdicts) {
            match frame.range() {
                Ok(range) => {
                    (raw.offset, raw.length) = (range.start as u32, range.len() as u32);
                    raw.verdict = verdict;
                }
                Err(reason) if verdict == verdict::DONE => raw.drop_for(verdict::of(reason)),
                Err(_) => raw.drop_for(verdict),
            }
        }
    }
}
