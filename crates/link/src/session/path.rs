//! Finding the longest frame that reaches the peer, on a path that may drop long packets in silence.
//!
//! A probe is a keepalive that is padded to the length of a sealed frame. A round is some probes
//! and, a little later, a short keepalive. It counts only if the peer's receipt covers the short one.

use std::time::{Duration, Instant};

use planecrypt_net::inet::FRAME_OVERHEAD;
use planecrypt_wire::link::Receipt;

use super::{Action, Machine};
use crate::carrier::SEAL_OVERHEAD;
use crate::plan::MTUS;

/// How long a result stands.
pub const RECHECK: Duration = Duration::from_secs(30);
/// The wait before a round, and before its short keepalive, which must not overtake the probes.
const GAP: Duration = Duration::from_millis(100);
/// The rounds that try what passed before, ahead of a search.
const CHECKS: u8 = 3;
/// The lengths that each round of a search tries.
const PROBES: usize = 8;
/// Taken to pass.
const SHORTEST: usize = *MTUS.start() + FRAME_OVERHEAD;

/// Lengths are those of plain frames.
pub(super) struct Path {
    /// The longest that both ends would take.
    ceiling: usize,
    /// The last result, if it was less.
    limit: Option<usize>,
    /// The longest that has passed since then.
    passed: usize,
    stage: Stage,
    round: Option<Round>,
    next_step: Instant,
}

#[derive(Clone, Copy)]
enum Stage {
    Checking { rounds_left: u8 },
    Searching { step: usize },
}

struct Round {
    /// The receive id of its session.
    session: u16,
    first_counter: u64,
    lengths: Vec<usize>,
    /// The short keepalive's counter, once it is sent.
    closing: Option<u64>,
}

impl Path {
    pub fn new(now: Instant) -> Self {
        Self {
            ceiling: 0,
            limit: None,
            passed: SHORTEST,
            stage: Stage::Checking {
                rounds_left: CHECKS,
            },
            round: None,
            next_step: now,
        }
    }

    /// Starts afresh at `when`. The last result stands until there is another.
    pub fn restart(&mut self, when: Instant) {
        *self = Self {
            ceiling: self.ceiling,
            limit: self.limit,
            ..Self::new(when)
        };
    }

    /// Every round tries the ceiling, so that only many losses in a row lower the limit.
    fn lengths(&self) -> Vec<usize> {
        let mut lengths: Vec<_> = match self.stage {
            Stage::Checking { .. } => self.limit.iter().flat_map(|&it| [it, it + 1]).collect(),
            Stage::Searching { step } => (1..=PROBES).map(|n| self.passed + n * step).collect(),
        };
        lengths.retain(|&len| len < self.ceiling);
        lengths.push(self.ceiling);
        lengths
    }

    /// The stage after a round, unless `passed` is the result.
    fn next_stage(&self) -> Option<Stage> {
        let searching = |span: usize| Stage::Searching {
            step: span.div_ceil(PROBES),
        };
        match self.stage {
            _ if self.passed == self.ceiling => None,
            Stage::Checking { rounds_left: 1 } if self.limit == Some(self.passed) => None,
            Stage::Checking { rounds_left: 1 } => Some(searching(self.ceiling - self.passed)),
            Stage::Checking { rounds_left } => Some(Stage::Checking {
                rounds_left: rounds_left - 1,
            }),
            Stage::Searching { step } => (step > 1).then(|| searching(step)),
        }
    }
}

impl Machine {
    /// Sends what is due of a round, and returns when more will be.
    pub(super) fn probe(&mut self, now: Instant) -> Option<Instant> {
        let (position, (_, theirs)) = (self.current_position()?, self.peer?);
        let (session, path) = (&self.sessions[position], &mut self.path);
        let ceiling = usize::from(theirs.max_frame.min(self.settings.terms.max_frame));
        if std::mem::replace(&mut path.ceiling, ceiling) != ceiling {
            path.restart(now);
        }
        path.round
            .take_if(|round| round.session != session.receive_id);
        if self.proven.is_none()
            || !session.has_receipts
            || ceiling <= SHORTEST
            || path.round.as_ref().is_some_and(|it| it.closing.is_some())
        {
            return None;
        } else if now < path.next_step {
            return Some(path.next_step);
        } else if let Some(round) = &mut path.round {
            round.closing = Some(session.keepalives_sent);
            self.send_keepalive(now, position, true, 0);
            return None;
        }
        let round = Round {
            session: session.receive_id,
            first_counter: session.keepalives_sent,
            lengths: path.lengths(),
            closing: None,
        };
        for len in &round.lengths {
            self.send_keepalive(now, position, false, SEAL_OVERHEAD + len);
        }
        (self.path.round, self.path.next_step) = (Some(round), now + GAP);
        Some(self.path.next_step)
    }

    pub(super) fn judge_probes(&mut self, now: Instant, session: u16, receipt: &Receipt) {
        let path = &mut self.path;
        let is_over = |round: &mut Round| {
            round.session == session && round.closing.is_some_and(|it| receipt.next > it)
        };
        let Some(round) = path.round.take_if(is_over) else {
            return;
        };
        path.next_step = now + GAP;
        if !round.closing.is_some_and(|it| receipt.covers(it)) {
            return;
        }
        let probes = (round.first_counter..).zip(round.lengths);
        let arrived = probes.filter_map(|(counter, len)| receipt.covers(counter).then_some(len));
        path.passed = arrived.fold(path.passed, usize::max);
        if let Some(stage) = path.next_stage() {
            path.stage = stage;
            return;
        }
        let limit = (path.passed < path.ceiling).then_some(path.passed);
        path.restart(now + RECHECK);
        self.set_path_limit(limit);
    }

    pub(super) fn set_path_limit(&mut self, limit: Option<usize>) {
        if std::mem::replace(&mut self.path.limit, limit) != limit {
            self.actions.push_back(Action::PathLimit(limit));
        }
    }
}
