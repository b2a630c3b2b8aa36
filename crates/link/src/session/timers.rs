//! What the passing of time does.

use std::time::{Duration, Instant};

use planecrypt_wire::link::{Cookie, Message};

use super::{Action, Machine, Problem};
use crate::Error;

pub const KEEPALIVE: Duration = Duration::from_secs(3);
/// A peer that is silent for this long is down.
pub const SILENCE: Duration = Duration::from_secs(10);
/// How long a receive key outlives the peer's use of it.
pub const OLD_KEY_GRACE: Duration = Duration::from_secs(10);
/// How long a key stays in use after it should have been replaced.
pub const OVERDUE: Duration = Duration::from_secs(180);
/// The most receive keys at once.
pub const MAX_SESSIONS: usize = 64;

pub const FIRST_RETRANSMIT: Duration = Duration::from_millis(100);
const LAST_RETRANSMIT: Duration = Duration::from_secs(1);
/// An initiation that is unanswered for this long is reported.
const UNANSWERED: Duration = Duration::from_secs(3);
/// How long a handshake may take to be confirmed before another starts.
const CONFIRMATION: Duration = Duration::from_secs(2);
/// The least time between handshakes, so that `MAX_SESSIONS` keys cover seconds.
const HANDSHAKE_GAP: Duration = Duration::from_millis(50);

impl Machine {
    /// Does what is due, and returns when it should next be called.
    pub fn tick(&mut self, now: Instant) -> Result<Option<Instant>, Error> {
        while let Some(position) = (0..self.sessions.len()).find(|&at| self.end_of(at) <= now) {
            self.retire(position);
        }
        if self
            .heard
            .take_if(|heard| *heard + SILENCE <= now || self.current.is_none())
            .is_some()
        {
            self.actions.push_back(Action::Down);
        }
        if self.next_keepalive <= now {
            self.send_keepalive(now);
        }

        // A peer that has gone silent may have moved, so it is sought where it was at first.
        let known = self.peer.map(|(address, _)| address);
        let target = if self.heard.is_some() {
            known
        } else {
            self.settings.peer.or(known)
        };
        if let Some(to) = target
            && self.attempt.is_none()
            && self.next_handshake(now) <= now
        {
            self.initiate(now, to, Cookie::default())?;
        }
        if let Some(attempt) = &mut self.attempt
            && attempt.sent + attempt.wait <= now
        {
            if !attempt.wait.is_zero() {
                attempt.to = target.unwrap_or(attempt.to);
            }
            (attempt.sent, attempt.wait) = (
                now,
                (attempt.wait * 2).clamp(FIRST_RETRANSMIT, LAST_RETRANSMIT),
            );
            let (to, noise, unanswered) = (
                attempt.to,
                attempt.noise,
                attempt.answered + UNANSWERED <= now,
            );
            self.send(to, Message::Initiation { noise });
            if unanswered {
                self.report(Problem::NoAnswer(to));
            }
        }

        let handshake = match &self.attempt {
            Some(attempt) => Some(attempt.sent + attempt.wait),
            None => target.map(|_| self.next_handshake(now)),
        };
        let others = [
            handshake,
            self.heard.map(|heard| heard + SILENCE),
            self.current.map(|_| self.next_keepalive),
        ];
        Ok((0..self.sessions.len())
            .map(|at| self.end_of(at))
            .chain(others.into_iter().flatten())
            .min())
    }

    fn next_handshake(&self, now: Instant) -> Instant {
        let Some(newest) = self.sessions.back() else {
            return now;
        };
        let rekey_after = self.settings.rekey_after;
        newest.started
            + match newest.response {
                _ if !newest.is_confirmed() => CONFIRMATION,
                _ if self.rekey_wanted || self.heard.is_none() => HANDSHAKE_GAP,
                // The last initiator goes first, so that the two seldom start at once.
                Some(_) => rekey_after + (rekey_after / 8).min(SILENCE),
                None => rekey_after,
            }
    }

    fn end_of(&self, position: usize) -> Instant {
        let session = &self.sessions[position];
        session
            .retire_at
            .unwrap_or(session.started + self.settings.rekey_after + OVERDUE)
    }

    pub(super) fn retire(&mut self, position: usize) {
        let Some(session) = self.sessions.remove(position) else {
            return;
        };
        self.actions.push_back(Action::Retire {
            key_id: session.receive_id,
        });
        if self
            .current
            .take_if(|current| *current == session.receive_id)
            .is_some()
        {
            self.actions.push_back(Action::StopSending);
        }
    }
}
