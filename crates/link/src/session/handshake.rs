//! The initiator's and the responder's steps. Each returns why it refused a message, if it did.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use planecrypt_wire::link::{AttemptId, Cookie, Message, NOISE_LEN, Offer, Receipt};
use subtle::ConstantTimeEq;

use super::noise::{Exchange, attempt_id};
use super::timers::{FIRST_RETRANSMIT, MAX_SESSIONS};
use super::{Action, Address, Machine, Problem, Session, random};
use crate::Error;
use crate::counters::Reason;

/// Copies of one initiation are answered no more often than this.
const ANSWER_GAP: Duration = Duration::from_millis(50);
const REMEMBERED_ANSWERS: usize = 64;

/// An initiation of ours that waits for its answer.
pub(super) struct Attempt {
    exchange: Exchange,
    pub noise: [u8; NOISE_LEN],
    key_id: u16,
    pub to: Address,
    /// When it was last sent, and how long after that to send it again.
    pub sent: Instant,
    pub wait: Duration,
    /// When the peer last answered, or else when the attempt began.
    pub answered: Instant,
}

impl Machine {
    pub(super) fn initiate(
        &mut self,
        now: Instant,
        to: Address,
        cookie: Cookie,
    ) -> Result<(), Error> {
        let (mut exchange, offer) = (self.noise.initiator()?, self.offer(cookie));
        let noise = exchange.write(&offer)?;
        self.send(to, Message::Initiation { noise });
        self.attempt = Some(Attempt {
            exchange,
            noise,
            key_id: offer.key_id,
            to,
            sent: now,
            wait: FIRST_RETRANSMIT,
            answered: now,
        });
        Ok(())
    }

    fn offer(&mut self, cookie: Cookie) -> Offer {
        while self.position(self.next_id).is_some() {
            self.next_id = self.next_id.wrapping_add(1);
        }
        Offer {
            instance: self.instance,
            cookie,
            suite: self.settings.suite,
            key_id: self.next_id,
            terms: self.settings.terms,
        }
    }

    pub(super) fn on_initiation(
        &mut self,
        now: Instant,
        from: Address,
        noise: [u8; NOISE_LEN],
    ) -> Result<Option<Reason>, Error> {
        self.answered.retain(|&(_, when)| now < when + ANSWER_GAP);
        if self.answered.iter().any(|(other, _)| *other == noise) {
            return Ok(Some(Reason::StaleControl));
        }
        let mut exchange = self.noise.responder()?;
        let Some(offer) = exchange.read(&noise) else {
            self.report(Problem::OtherKey(from));
            return Ok(Some(Reason::BadControl));
        };
        if offer.instance == self.instance {
            self.report(Problem::Reflected);
            return Ok(Some(Reason::StaleControl));
        }
        if self.answered.len() == REMEMBERED_ANSWERS {
            self.answered.pop_front();
        }
        self.answered.push_back((noise, now));

        let from = from.vouched_by(offer.terms);
        let attempt = attempt_id(&noise);
        if let Some(session) = self.sessions.back()
            && let Some((initiation, response)) = session.response
            && initiation == noise
            && !session.is_confirmed()
        {
            self.send(from, response);
            return Ok(None);
        }
        let suite = self.settings.suite;
        if offer.suite != suite {
            self.report(Problem::OtherSuite(from, offer.suite));
        }
        if offer.suite != suite || !bool::from(offer.cookie.ct_eq(&self.cookie)) {
            let retry = Message::Retry {
                attempt,
                cookie: self.cookie,
                suite,
                tag: [0; 16],
            };
            self.send(from, self.noise.retry_tags.sign(retry));
            // Every handshake opens with an initiation that has no cookie.
            return Ok((offer.cookie != Cookie::default()).then_some(Reason::StaleControl));
        }

        // The initiation is fresh: only now may it change anything.
        self.cookie = random()?;
        if let Some(ours) = &mut self.attempt
            && self.instance > offer.instance
        {
            (ours.to, ours.wait) = (from, Duration::ZERO);
            return Ok(None);
        }
        self.attempt = None;
        let ours = self.offer(Cookie::default());
        let response = Message::Response {
            attempt,
            noise: exchange.write(&ours)?,
        };
        self.add_session(now, exchange, ours.key_id, &offer, Some((noise, response)));
        self.send(from, response);
        Ok(None)
    }

    pub(super) fn on_retry(
        &mut self,
        now: Instant,
        from: Address,
        retry: Message,
    ) -> Result<Option<Reason>, Error> {
        if !self.noise.retry_tags.verifies(&retry) {
            return Ok(Some(Reason::BadControl));
        }
        let Message::Retry {
            attempt,
            cookie,
            suite,
            ..
        } = retry
        else {
            return Ok(Some(Reason::Malformed));
        };
        let Some(ours) = self
            .attempt
            .as_mut()
            .filter(|ours| attempt_id(&ours.noise) == attempt)
        else {
            return Ok(Some(Reason::StaleControl));
        };
        ours.answered = now;
        if suite == self.settings.suite {
            let called = ours.to;
            let to = if self.prefer(from) { from } else { called };
            self.initiate(now, to, cookie)?;
        } else {
            self.report(Problem::OtherSuite(from, suite));
        }
        Ok(None)
    }

    pub(super) fn on_response(
        &mut self,
        now: Instant,
        from: Address,
        attempt: AttemptId,
        noise: [u8; NOISE_LEN],
    ) -> Option<Reason> {
        let Some(mut ours) = self
            .attempt
            .take_if(|ours| attempt_id(&ours.noise) == attempt)
        else {
            return Some(Reason::StaleControl);
        };
        let Some(offer) = ours.exchange.read(&noise) else {
            self.attempt = Some(ours);
            return Some(Reason::BadControl);
        };
        self.add_session(now, ours.exchange, ours.key_id, &offer, None);
        // The responder could receive under the new key before it answered.
        self.meet(now, self.sessions.len() - 1, from, offer.terms);
        self.prove(now, now);
        self.next_question = now;
        None
    }

    fn add_session(
        &mut self,
        now: Instant,
        exchange: Exchange,
        receive_id: u16,
        theirs: &Offer,
        response: Option<([u8; NOISE_LEN], Message)>,
    ) {
        if self.sessions.len() == MAX_SESSIONS {
            self.retire(usize::from(self.current_position() == Some(0)));
        }
        let (send, receive) = exchange.finish();
        self.actions.push_back(Action::ReceiveUnder {
            key_id: receive_id,
            key: receive.frames,
        });
        self.next_id = receive_id.wrapping_add(1);
        self.sessions.push_back(Session {
            receive_id,
            send_id: theirs.key_id,
            send_key: Some(send.frames),
            send_tags: send.tags,
            receive_tags: receive.tags,
            keepalives_sent: 0,
            lately_sent: VecDeque::new(),
            received: Receipt::default(),
            has_receipts: false,
            started: now,
            response,
            retire_at: None,
        });
    }
}
