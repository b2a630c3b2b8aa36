//! Notices when the wall clock is set, by comparing it with one that cannot be.

use std::time::{Duration, Instant};

use crate::model::{Millis, now};

/// How far the clocks of a fleet's hosts may differ. A smaller step is no jump.
pub const SKEW: Millis = 30_000;

pub struct ClockWatch {
    last: (Instant, Millis),
    steady_since: Instant,
}

impl ClockWatch {
    pub fn start() -> Self {
        Self {
            last: (Instant::now(), now()),
            steady_since: Instant::now(),
        }
    }

    /// Describes the jump that the clock has made since the last call, if it has made one.
    pub fn jump(&mut self) -> Option<String> {
        let (instant, wall) = std::mem::replace(&mut self.last, (Instant::now(), now()));
        let step = self.last.1 - wall - (self.last.0 - instant).as_millis() as Millis;
        (step.abs() > SKEW).then(|| {
            self.steady_since = self.last.0;
            let size = Duration::from_secs((step.unsigned_abs() + 500) / 1000);
            let way = if step > 0 { "ahead" } else { "back" };
            format!(
                "the clock jumped {} {way}",
                humantime::format_duration(size)
            )
        })
    }

    /// How long it has been watched without a jump.
    pub fn steady_for(&self) -> Duration {
        self.last.0 - self.steady_since
    }
}
