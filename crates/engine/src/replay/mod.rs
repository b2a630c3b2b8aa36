//! Lets each authentic frame through once.

mod window;

use std::collections::HashMap;

use self::window::Window;
use crate::{DropReason, Frame, Verified};

/// The counters that have been received in each stream.
///
/// It holds at most [`MAX_STREAMS`](Self::MAX_STREAMS) streams and never forgets one, because its
/// frames could then be replayed. A receiver that runs for long has a filter for each key, and
/// drops the two together.
#[derive(Debug)]
pub struct ReplayFilter {
    reach: u32,
    windows: Vec<([u8; 12], Window)>,
    places: HashMap<[u8; 12], usize>,
    /// The place of the last frame's stream, which is most often the next one's too.
    latest: usize,
    /// How many more gaps the windows may grow by, together.
    spare_gaps: usize,
}

impl ReplayFilter {
    /// The most streams that one filter tells apart.
    pub const MAX_STREAMS: usize = 65_536;
    /// The most gaps (runs of missing counters) that all streams together keep open.
    const MAX_GAPS: usize = 1 << 19;

    /// A filter that accepts a frame at most `reach` counters behind the newest of its stream.
    pub fn with_reach(reach: u32) -> Self {
        Self {
            reach,
            windows: Vec::new(),
            places: HashMap::new(),
            latest: 0,
            spare_gaps: Self::MAX_GAPS,
        }
    }

    /// A filter that accepts frames in any order, as long as a stream has no more than 65,536
    /// gaps open. Past that, frames in the oldest gap are too old.
    pub fn for_captures() -> Self {
        Self::with_reach(u32::MAX)
    }

    /// Drops each opened frame that [`admit`](Self::admit) refuses.
    pub fn filter(&mut self, frames: &mut [Frame<'_>]) {
        for frame in frames {
            if let Some(Err(reason)) = frame.verified().map(|verified| self.admit(&verified)) {
                frame.drop_for(reason);
            }
        }
    }

    /// Records a frame, or says why it must be dropped.
    #[inline]
    pub fn admit(&mut self, frame: &Verified) -> Result<(), DropReason> {
        let header = frame.header();
        if self
            .windows
            .get(self.latest)
            .is_none_or(|(id, _)| *id != header.stream_id)
        {
            self.latest = self.place(header.stream_id)?;
        }
        self.windows[self.latest]
            .1
            .admit(header.counter, self.reach, &mut self.spare_gaps)
    }

    fn place(&mut self, stream_id: [u8; 12]) -> Result<usize, DropReason> {
        if let Some(&place) = self.places.get(&stream_id) {
            return Ok(place);
        }
        if self.windows.len() == Self::MAX_STREAMS {
            return Err(DropReason::TooManyStreams);
        }
        self.places.insert(stream_id, self.windows.len());
        self.windows.push((stream_id, Window::default()));
        Ok(self.windows.len() - 1)
    }
}
