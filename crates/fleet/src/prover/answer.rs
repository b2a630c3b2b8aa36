//! Answers requests on a port.

use std::time::{Duration, Instant};

use anyhow::Result;
use planecrypt_engine::attest::Credential;
use planecrypt_wire::attest::{Challenge, Mac, Op, Proof, Reply, Request};
use planecrypt_wire::ethernet::SOURCE;

use super::{KEY, Prover};
use crate::model::random;
use crate::port::{POLL, Port};
use crate::stop::{Complaints, Stop};

/// With more requests than this waiting, the soonest is answered early. None is ever crowded out.
const MAX_WAITING: usize = 32;

/// The request in `frame`, and who asks.
pub(super) fn request_in(frame: &[u8]) -> Option<(Request, Mac)> {
    Op::of(frame).ok().filter(|&op| op == Op::Request)?;
    Some((Request::parse(frame)?, frame[SOURCE].try_into().ok()?))
}

impl Prover {
    /// Answers until `stop` is set or the port is lost.
    pub fn run(&self, port: &dyn Port, stop: &Stop) -> Result<()> {
        let id = self.id()?.0;
        let mut complaints = Complaints::default();
        // The soonest is last.
        let mut waiting: Vec<(Instant, Challenge, Mac)> = Vec::new();
        while !stop.is_set() {
            let until_due =
                |(due, ..): &(Instant, _, _)| due.saturating_duration_since(Instant::now());
            let mut requests = Vec::new();
            port.receive(
                waiting.last().map_or(POLL, until_due).min(POLL),
                &mut |frames| {
                    requests.extend(frames.iter().filter_map(|frame| request_in(frame)));
                },
            )?;
            for (request, asker) in requests {
                if request.target.is_none_or(|target| target == id) {
                    let share = f64::from(u32::from_le_bytes(random()?)) / f64::from(u32::MAX);
                    let delay = Duration::from_millis(request.spread_ms.into()).mul_f64(share);
                    waiting.push((Instant::now() + delay, request.challenge, asker));
                }
            }
            waiting.sort_by_key(|&(due, ..)| std::cmp::Reverse(due));
            while let Some(next @ &(_, challenge, asker)) = waiting.last()
                && (until_due(next).is_zero() || waiting.len() > MAX_WAITING)
            {
                waiting.pop();
                // A device that cannot prove says so with a wrong proof, and shows as failed.
                let proof = complaints
                    .note("proving", self.prove(challenge))
                    .unwrap_or_default();
                let frame = Reply::frame(asker, port.mac(), challenge, &id, &proof);
                port.send(&mut [&frame[..]].into_iter());
            }
        }
        Ok(())
    }

    /// Measures the device and unseals its key anew. Neither comes from the asker.
    fn prove(&self, challenge: Challenge) -> Result<Proof> {
        let file = self.key_file(KEY)?;
        let (key, measurement) = self.unlock(&file)?;
        Ok(Credential::new(file.mode, key.expose(), &file.id.0, &measurement.0).prove(challenge))
    }
}
