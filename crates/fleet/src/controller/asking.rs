//! Sends a round's requests at a pace that the verifier can bear, and collects the reports.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use planecrypt_wire::attest::{BROADCAST, Challenge, Op, Request};

use super::roster::Member;
use super::tally::Tally;
use super::{Link, Policy};
use crate::model::random;
use crate::port::{POLL, Port};
use crate::stop::Stop;

/// A request for a device of unknown address reaches every device. Past this many, one broadcast
/// is the lighter load.
const MAX_UNADDRESSED: usize = 256;
const SEND_TICK: Duration = Duration::from_millis(1);
/// A sender that has fallen behind catches up in bursts of at most this many.
const MAX_BURST: usize = 256;
/// More than a socket's buffer holds, yet a flood cannot keep a round open.
const MAX_DRAINED_BATCHES: usize = 1024;

pub struct Asking<'a> {
    pub port: &'a dyn Port,
    pub link: Link,
    pub policy: &'a Policy,
    pub stop: &'a Stop,
    pub tally: Tally<'a>,
    pub fleet_size: usize,
}

impl Asking<'_> {
    /// Asks until all have answered or the retries are used up. Request numbers count up from
    /// `first`, so verifiers alternate between the two measurements of a rollout.
    pub fn run(&mut self, first: u64) -> Result<()> {
        for request in (first..).take(self.policy.attempts() as usize) {
            let awaited = self.tally.awaited();
            if awaited.is_empty() {
                break;
            }
            let challenge = Challenge {
                request,
                nonce: u64::from_le_bytes(random()?),
            };
            self.tally.open(challenge);
            let unaddressed = awaited.iter().filter(|member| member.mac.is_none()).count();
            let most = awaited.len() > (self.fleet_size / 2).max(1);
            if !self.policy.unicast && (most || unaddressed > MAX_UNADDRESSED) {
                self.broadcast(challenge)?;
            } else {
                self.ask_each(challenge, &awaited)?;
            }
        }
        self.drain()
    }

    /// Takes what arrived in time but still waits in the socket, because we were not running.
    fn drain(&mut self) -> Result<()> {
        for _ in 0..MAX_DRAINED_BATCHES {
            let mut empty = true;
            self.port.receive(Duration::ZERO, &mut |frames| {
                empty = false;
                self.tally.take(frames);
            })?;
            if empty {
                break;
            }
        }
        Ok(())
    }

    fn op(&self) -> Op {
        match self.link {
            Link::Verifier => Op::Start,
            Link::Direct => Op::Request,
        }
    }

    fn broadcast(&mut self, challenge: Challenge) -> Result<()> {
        let spread_ms = self.fleet_size as u64 * 1000 / u64::from(self.policy.rate.get());
        let request = Request {
            challenge,
            spread_ms: spread_ms.try_into()?,
            target: None,
        };
        let frame = request.frame(self.op(), BROADCAST, self.port.mac());
        self.port.send(&mut [&frame[..]].into_iter());
        self.collect(Duration::from_millis(spread_ms) + self.policy.patience)
    }

    fn ask_each(&mut self, challenge: Challenge, members: &[Member]) -> Result<()> {
        let (op, source, start) = (self.op(), self.port.mac(), Instant::now());
        let frame = |member: &Member| {
            let request = Request {
                challenge,
                spread_ms: 0,
                target: Some(member.id),
            };
            request.frame(op, member.mac.unwrap_or(BROADCAST), source)
        };
        let mut sent = 0;
        while sent < members.len() && !self.tally.is_complete() {
            let due =
                1 + (start.elapsed().as_secs_f64() * f64::from(self.policy.rate.get())) as usize;
            let end = due.min(sent + MAX_BURST).min(members.len());
            let frames: Vec<_> = members[sent..end].iter().map(frame).collect();
            self.port.send(&mut frames.iter().map(|frame| &frame[..]));
            sent = end;
            self.collect(SEND_TICK)?;
        }
        self.collect(self.policy.patience)
    }

    fn collect(&mut self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed())
            && !self.tally.is_complete()
        {
            ensure!(!self.stop.is_set(), "stopped in mid-round");
            self.port
                .receive(left.min(POLL), &mut |frames| self.tally.take(frames))?;
        }
        Ok(())
    }
}
