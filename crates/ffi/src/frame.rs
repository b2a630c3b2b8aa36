//! `planecrypt_frame`, and lending a batch of them to the engine.

use arrayvec::ArrayVec;
use planecrypt_engine::{DropReason, Frame};
use planecrypt_primitives::Kernel;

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

    fn is_valid(&self) -> bool {
        let end = self.offset.checked_add(self.length);
        !self.buffer.is_null() && end.is_some_and(|end| end <= self.capacity)
    }
}

/// Runs `function` over the frames. Beside them it gets their verdicts, which it need set only
/// where it has more to say than the frames themselves do.
pub fn lend(batch: &mut [CFrame], mut function: impl FnMut(&mut [Frame<'_>], &mut [i32])) {
    for batch in batch.chunks_mut(Kernel::BATCH) {
        let mut frames = ArrayVec::<_, { Kernel::BATCH }>::new();
        let mut verdicts = [verdict::DONE; Kernel::BATCH];
        for (raw, verdict) in batch.iter().zip(&mut verdicts) {
            frames.push(if raw.is_valid() {
                // SAFETY: only C makes a `CFrame`, and with the promise above.
                let buffer =
                    unsafe { std::slice::from_raw_parts_mut(raw.buffer, raw.capacity as _) };
                Frame::new(buffer, raw.offset as _..(raw.offset + raw.length) as _)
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
