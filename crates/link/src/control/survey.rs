//! Keeping the peer, the data plane and the status told of the MTU and the addresses.

use std::time::Instant;

use planecrypt_net::inet::FRAME_OVERHEAD;
use planecrypt_wire::link::Terms;

use super::Control;
use crate::link::lock;
use crate::plan::MTUS;
use crate::plane::{Failure, Path};

/// What is known of the way to the peer.
#[derive(Default)]
pub struct Way {
    pub path: Path,
    pub peer_max_frame: Option<usize>,
    /// The longest frame that probes got through, if that is less than both ends take.
    pub path_limit: Option<usize>,
    /// Why nothing can leave by the sealed side.
    pub fault: Option<String>,
    /// When the data plane last looked.
    pub surveyed: Option<Instant>,
}

impl Control<'_> {
    pub(super) fn survey(&mut self, now: Instant) -> Result<(), Failure> {
        let (link, way) = (self.link, &mut self.way);
        let peer = way.path.peer.or(self.machine.target(now));
        let survey = link.plane().survey(peer, self.machine.is_seeking(now))?;
        way.surveyed = Some(now);
        match (&way.fault, &survey.fault) {
            (old, Some(new)) if old.as_ref() != Some(new) => (self.log)(new),
            (Some(old), None) => {
                let what = old.split(": ").next().unwrap_or(old);
                (self.log)(&format!("mended: {what}"));
            }
            _ => {}
        }
        way.fault = survey.fault;

        let clamp =
            |len: usize| len.clamp(MTUS.start() + FRAME_OVERHEAD, MTUS.end() + FRAME_OVERHEAD);
        let at_most = |len: usize, limit: Option<usize>| len.min(limit.unwrap_or(len));
        let limit = clamp(at_most(survey.max_frame, link.plan.wanted_frame()));
        let terms = Terms {
            max_frame: limit as u16,
            mac: survey.mac,
        };
        self.machine.set_terms(now, terms);

        way.path.agreed_frame = clamp(at_most(limit, way.peer_max_frame));
        way.path.max_frame = at_most(way.path.agreed_frame, way.path_limit);
        link.plane().set_path(&way.path)?;
        lock(&link.health).path = way.path;
        Ok(())
    }
}
