//! A switch's clock.

use std::time::Duration;

use super::cover;
use crate::{Match, Target};

/// The width of the time that `keys` matches.
const BITS: u32 = 20;

/// What a switch's clock shows. It goes round in about three days.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Time {
    pub(super) target: Target,
    /// `PC_NOW`.
    pub(super) ticks: u32,
}

impl Time {
    /// A tick in nanoseconds, and how many of its low bits `keys` leaves out.
    fn scale(self) -> (u128, u32) {
        match self.target {
            Target::V1model => (1_024_000, 8),
            _ => (1 << 16, 12),
        }
    }

    /// What the clock will show after `wait`.
    pub fn after(self, wait: Duration) -> Self {
        let ticks = self
            .ticks
            .wrapping_add((wait.as_nanos() / self.scale().0) as u32);
        Self { ticks, ..self }
    }

    /// How far it is from `other`, whichever is the later.
    pub fn distance(self, other: Self) -> Duration {
        let ticks = self.ticks.wrapping_sub(other.ticks).cast_signed();
        Duration::from_nanos(u64::from(ticks.unsigned_abs()) * self.scale().0 as u64)
    }

    /// Matches for the time up to `end`, which stop at most a quarter second early. To be few, and
    /// to bear a clock that was read badly, they begin well before now.
    pub(super) fn until(self, end: Self) -> Vec<Match> {
        const SLACK: u32 = 32;
        let [now, end] = [self, end].map(|time| time.ticks >> self.scale().1);
        let ones = (1 << BITS) - 1;
        let (first, len) = (
            now.wrapping_sub(SLACK) & ones,
            (end.wrapping_sub(now) & ones) + SLACK,
        );
        let aligned = first & !((1 << len.ilog2()) - 1);
        cover(aligned..first + len, BITS)
    }
}
