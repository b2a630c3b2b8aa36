//! Key agreement and rekeying, as a state machine. Time and messages are passed in, and
//! [`Action`]s come out.
//!
//! ```text
//! initiator                       responder
//!   Initiation (no cookie)  ──►
//!                           ◄──   Retry (cookie)
//!   Initiation (cookie)     ──►   receives under the new key; changes its cookie
//!   sends and receives      ◄──   Response
//!   Keepalive               ──►   sends under the new key
//!                           ◄──   Keepalive
//! ```
//!
//! The initiations and the response are Noise `NNpsk0`. A first Noise message can be replayed, so
//! it changes nothing unless it holds the responder's current cookie, which serves once. The cookie
//! is only a payload of Noise's, and no key depends on it being fresh or secret.

mod action;
mod handshake;
mod keepalive;
mod noise;
#[cfg(test)]
mod tests;
mod timers;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use planecrypt_engine::Secret;
use planecrypt_primitives::Key;
use planecrypt_wire::link::{self, Cookie, Message, NOISE_LEN, Terms};

pub use self::action::{Action, Address, Problem};
use self::handshake::Attempt;
use self::noise::{Authenticator, Noise};
use crate::Error;
use crate::counters::Reason;

/// What one end is told at the start.
pub struct Settings {
    pub suite: u8,
    pub terms: Terms,
    /// Where to look for the peer. Without it, this end waits to be found.
    pub peer: Option<Address>,
    pub rekey_after: Duration,
}

/// The outcome of one handshake.
struct Session {
    receive_id: u16,
    send_id: u16,
    /// Held until this end starts to send under it.
    send_key: Option<Box<Key>>,
    send_tags: Authenticator,
    receive_tags: Authenticator,
    keepalives_sent: u64,
    /// One more than the highest counter received: zero until the peer confirms the session.
    keepalives_received: u64,
    started: Instant,
    /// If this end responded: the initiation, and the answer to repeat if it comes again.
    response: Option<([u8; NOISE_LEN], Message)>,
    retire_at: Option<Instant>,
}

impl Session {
    fn is_confirmed(&self) -> bool {
        self.keepalives_received > 0
    }
}

/// One end of a link.
pub struct Machine {
    settings: Settings,
    noise: Noise,
    instance: u64,
    cookie: Cookie,
    /// Our own initiation, until it is answered.
    attempt: Option<Attempt>,
    /// Every session that we receive under, oldest first. Both ends see them in the same order.
    sessions: VecDeque<Session>,
    /// The receive id of the session that we send under.
    current: Option<u16>,
    next_id: u16,
    peer: Option<(Address, Terms)>,
    /// When the peer was last heard, while the link is up.
    heard: Option<Instant>,
    next_keepalive: Instant,
    rekey_wanted: bool,
    /// The initiations answered lately, so that a flood of copies draws few answers.
    answered: VecDeque<([u8; NOISE_LEN], Instant)>,
    actions: VecDeque<Action>,
}

impl Machine {
    pub fn new(secret: &Secret, settings: Settings, now: Instant) -> Result<Self, Error> {
        Ok(Self {
            settings,
            noise: Noise::new(secret),
            instance: u64::from_ne_bytes(random()?),
            cookie: random()?,
            attempt: None,
            sessions: VecDeque::new(),
            current: None,
            next_id: u16::from_ne_bytes(random()?),
            peer: None,
            heard: None,
            next_keepalive: now,
            rekey_wanted: false,
            answered: VecDeque::new(),
            actions: VecDeque::new(),
        })
    }

    /// Takes a control message, and says why if it refuses it. Call [`Self::tick`] afterwards.
    pub fn receive(
        &mut self,
        now: Instant,
        from: Address,
        bytes: &[u8],
    ) -> Result<Option<Reason>, Error> {
        Ok(match Message::parse(bytes) {
            Some(Message::Initiation { noise }) => self.on_initiation(now, from, noise)?,
            Some(retry @ Message::Retry { .. }) => self.on_retry(now, from, retry)?,
            Some(Message::Response { attempt, noise }) => {
                self.on_response(now, from, attempt, noise)
            }
            Some(keepalive @ Message::Keepalive { .. }) => self.on_keepalive(now, from, keepalive),
            None => {
                if bytes
                    .first()
                    .is_some_and(|&first| first != link::FIRST_BYTE)
                {
                    self.report(Problem::OtherVersion(from));
                }
                Some(Reason::Malformed)
            }
        })
    }

    /// Notes that an authentic, fresh frame has arrived.
    pub fn heard(&mut self, now: Instant) {
        if self.current.is_some() && self.heard.replace(now).is_none() {
            self.actions.push_back(Action::Up);
        }
    }

    /// Asks for new keys, because the current one has sealed enough.
    pub fn rekey(&mut self) {
        self.rekey_wanted = true;
    }

    /// Changes what we tell the peer, and tells it at the next tick.
    pub fn set_terms(&mut self, now: Instant, terms: Terms) {
        if std::mem::replace(&mut self.settings.terms, terms) != terms {
            self.next_keepalive = now;
        }
    }

    /// The next thing to do. They must be done in order.
    pub fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    fn send(&mut self, to: Address, message: Message) {
        self.actions.push_back(Action::Send { to, message });
    }

    /// A working link has no problem, whatever strangers send to it.
    fn report(&mut self, problem: Problem) {
        if self.heard.is_none() {
            self.actions.push_back(Action::Problem(problem));
        }
    }

    fn position(&self, receive_id: u16) -> Option<usize> {
        self.sessions
            .iter()
            .position(|session| session.receive_id == receive_id)
    }

    fn current_position(&self) -> Option<usize> {
        self.position(self.current?)
    }
}

fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| Error::Handshake(error.to_string()))?;
    Ok(bytes)
}
