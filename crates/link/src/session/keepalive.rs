//! Keepalives: they confirm a new session, and show that the peer is alive and where it is.

use std::time::Instant;

use planecrypt_wire::link::{Message, Terms};

use super::timers::{FIRST_RETRANSMIT, KEEPALIVE, OLD_KEY_GRACE};
use super::{Action, Address, Machine};
use crate::counters::Reason;

impl Machine {
    pub(super) fn send_keepalive(&mut self, now: Instant) {
        let (Some(position), Some((to, _))) = (self.current_position(), self.peer) else {
            return;
        };
        let session = &mut self.sessions[position];
        let answer = !session.is_confirmed();
        let message = session.send_tags.sign(Message::Keepalive {
            key_id: session.send_id,
            answer,
            counter: session.keepalives_sent,
            terms: self.settings.terms,
            tag: [0; 16],
        });
        session.keepalives_sent += 1;
        self.next_keepalive = now
            + if answer && self.heard.is_some() {
                FIRST_RETRANSMIT
            } else {
                KEEPALIVE
            };
        self.send(to, message);
    }

    pub(super) fn on_keepalive(
        &mut self,
        now: Instant,
        from: Address,
        keepalive: Message,
    ) -> Option<Reason> {
        let Message::Keepalive {
            key_id,
            answer,
            counter,
            terms,
            ..
        } = keepalive
        else {
            return Some(Reason::Malformed);
        };
        let Some(position) = self.position(key_id) else {
            return Some(Reason::StaleControl);
        };
        let session = &mut self.sessions[position];
        if !session.receive_tags.verifies(&keepalive) {
            return Some(Reason::BadControl);
        }
        if counter < session.keepalives_received {
            return Some(Reason::StaleControl);
        }
        session.keepalives_received = counter.saturating_add(1);
        if self
            .current_position()
            .is_some_and(|current| position < current)
        {
            return None;
        }
        // The peer has moved on, but frames under older keys may still be on their way.
        for older in self.sessions.range_mut(..position) {
            older.retire_at.get_or_insert(now + OLD_KEY_GRACE);
        }
        if answer || self.heard.is_none() {
            self.next_keepalive = now;
        }
        self.meet(now, position, from, terms);
        None
    }

    /// The peer has shown that it holds the session at `position`, which is no older than ours.
    pub(super) fn meet(&mut self, now: Instant, position: usize, from: Address, terms: Terms) {
        let address = from.vouched_by(terms);
        if self.peer.replace((address, terms)) != self.peer {
            self.actions.push_back(Action::Peer {
                address,
                max_frame: terms.max_frame.into(),
            });
        }
        let session = &mut self.sessions[position];
        if let Some(key) = session.send_key.take() {
            self.actions.push_back(Action::SendUnder {
                key_id: session.send_id,
                key,
            });
            self.current = Some(session.receive_id);
            self.rekey_wanted = false;
        }
        self.heard(now);
    }
}
