//! Runs the rounds of the devices behind one verifier.

mod asking;
mod roster;
mod tally;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::asking::{Asking, max_attempts};
use self::roster::Roster;
pub(crate) use self::tally::Fates;
use self::tally::Tally;
use crate::log::Complaints;
use crate::model::check_name;
use crate::port::{POLL, Port};
use crate::stop::Stop;
use crate::store::{Round, Store};

/// What is at the other end of a controller's port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// A verifier: a switch, or a [`VerifierNode`](crate::VerifierNode).
    Verifier,
    /// The devices themselves. The controller's own check is then the only one.
    Direct,
}

/// When and how to ask.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The time from one scheduled round's start to the next. Without it, rounds are on demand.
    pub interval: Option<Duration>,
    /// How long a right proof is trusted, from the start of its round.
    pub trust_for: Duration,
    /// The replies a second to aim for.
    pub rate: NonZeroU32,
    /// How long to wait after the last reply was due or came, at each attempt.
    pub patience: Duration,
    /// How often to ask again, at least. There is always one retry, which a rollout needs.
    pub retries: u8,
    /// Ask each device by itself, for provers that cannot spread their replies.
    pub unicast: bool,
}

impl Policy {
    fn attempts(&self) -> u32 {
        1 + u32::from(self.retries.max(1))
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            interval: Some(Duration::from_secs(60)),
            trust_for: Duration::from_secs(180),
            rate: const { NonZeroU32::new(100_000).unwrap() },
            patience: Duration::from_secs(1),
            retries: 3,
            unicast: false,
        }
    }
}

/// Attests the devices that are assigned to one verifier.
pub struct Controller {
    store: Store,
    pub(crate) verifier: String,
    pub(crate) port: Arc<dyn Port>,
    pub(crate) fates: Arc<Fates>,
    link: Link,
    policy: Policy,
    roster: Roster,
    /// Set after a round of one device, so that a queue of those cannot starve the schedule.
    all_first: bool,
}

impl Controller {
    /// Loads the devices of `verifier`, which are reached through `port`.
    pub fn new(
        mut store: Store,
        verifier: &str,
        port: Arc<dyn Port>,
        link: Link,
        policy: Policy,
    ) -> Result<Self> {
        check_name(verifier)?;
        let mut roster = Roster::new(store.mode());
        roster.catch_up(&mut store, verifier)?;
        Ok(Self {
            store,
            verifier: verifier.into(),
            port,
            fates: Arc::default(),
            link,
            policy,
            roster,
            all_first: false,
        })
    }

    /// Runs scheduled and ordered rounds until `stop` is set or the port is lost. It outlasts a
    /// store that is away for a while.
    pub fn run(&mut self, stop: &Stop, mut on_round: impl FnMut(&Round)) -> Result<()> {
        let mut complaints = Complaints::default();
        let mut scheduled = None;
        while !stop.is_set() {
            let round = self
                .schedule(&mut scheduled)
                .and_then(|()| self.next_round(stop));
            if stop.is_set() {
                break;
            }
            match complaints.note(&format!("rounds of {:?}", self.verifier), round) {
                Some(Some(round)) => on_round(&round),
                _ => self.idle()?,
            }
        }
        Ok(())
    }

    fn schedule(&mut self, last: &mut Option<Instant>) -> Result<()> {
        self.roster.catch_up(&mut self.store, &self.verifier)?;
        if let Some(interval) = self.policy.interval
            && last.is_none_or(|last| last.elapsed() >= interval)
            && !self.roster.devices.is_empty()
        {
            self.store.place_order(&self.verifier, None)?;
            *last = Some(Instant::now());
        }
        Ok(())
    }

    /// Counts what arrives between rounds.
    fn idle(&self) -> Result<()> {
        let (start, mut tally) = (
            Instant::now(),
            Tally::idle(&self.roster, self.link, &self.fates),
        );
        while let Some(left) = POLL.checked_sub(start.elapsed()) {
            self.port.receive(left, &mut |frames| tally.take(frames))?;
        }
        Ok(())
    }

    /// Runs the next round that has been ordered, if there is one, and stores its results.
    pub fn next_round(&mut self, stop: &Stop) -> Result<Option<Round>> {
        let Some(order) = self.store.take_order(&self.verifier, self.all_first)? else {
            return Ok(None);
        };
        self.all_first = order.seq.is_some();
        self.store.end_rollouts()?;
        // In this order, a change that the roster misses bars the round from judging that device.
        let first = self.store.reserve_requests(max_attempts(&self.policy))?;
        self.roster.catch_up(&mut self.store, &self.verifier)?;

        let mut asking = Asking {
            port: &*self.port,
            link: self.link,
            policy: &self.policy,
            stop,
            tally: Tally::idle(&self.roster, self.link, &self.fates),
            fleet_size: self.roster.devices.len(),
            started: Instant::now(),
        };
        asking.tally.ask(order.seq);
        asking.run(first)?;
        self.store
            .record(&order, first, &asking.tally.close(), self.policy.trust_for)?;
        self.store.round(order.id).map(Some)
    }
}
