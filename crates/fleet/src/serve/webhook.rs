//! Posts changes of state, in order and at least once, from the history in the store.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Shared;
use crate::http::Client;
use crate::log::Complaints;
use crate::model::{JSON_VERSION, Refusal};
use crate::stop::Stop;
use crate::store::Store;

pub(super) const EVENTS_PER_POST: u32 = 1000;
const TIMEOUT: Duration = Duration::from_secs(10);
/// After this, another controller takes over from one that died while posting.
const LEASE: Duration = Duration::from_secs(15);
const IDLE: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

/// Where changes of state are posted.
pub struct Webhook {
    /// An `http://` or `https://` URL.
    pub url: String,
    /// Goes with each post as a bearer token.
    pub token: Option<String>,
    /// The certificates that vouch for the receiver, if not the system's.
    pub ca: Option<PathBuf>,
}

pub(super) struct Poster(Client);

impl Poster {
    pub fn new(webhook: Webhook, store: &mut Store) -> Result<Self> {
        let mut client = Client::new(&webhook.url, webhook.ca.as_deref()).context("the webhook")?;
        (client.token, client.timeout) = (webhook.token, TIMEOUT);
        // The first webhook of a fleet starts here, before any round.
        store.webhook_cursor()?;
        Ok(Self(client))
    }

    pub fn run(&self, shared: &Shared, stop: &Stop) -> Result<()> {
        let (mut complaints, mut pause) = (Complaints::default(), IDLE);
        let mut delivered = 0;
        while !stop.wait(pause) {
            let posted = shared.with_store(|store| self.post_next(store, &mut delivered));
            pause = match complaints.note("webhook", posted) {
                Some(true) => Duration::ZERO,
                Some(false) => IDLE,
                None => (2 * pause).clamp(IDLE, MAX_BACKOFF),
            };
        }
        Ok(())
    }

    /// Tells whether there was anything for this controller to post. A store that cannot be
    /// written keeps back no event: `delivered` is then the only record of our place.
    fn post_next(&self, store: &mut Store, delivered: &mut i64) -> Result<bool> {
        let cursor = store.webhook_cursor()?.max(*delivered);
        let events = store.events_after(cursor, EVENTS_PER_POST)?;
        let Some(last) = events.last() else {
            return Ok(false);
        };
        match store.lease_webhook(cursor, LEASE) {
            Ok(false) => return Ok(false),
            Err(error) if error.is::<Refusal>() => return Err(error),
            _ => {}
        }
        let posted = self.post(json!({ "events": events }));
        *delivered = if posted.is_ok() { last.id } else { cursor };
        let released = store.release_webhook(*delivered);
        posted.and(released).map(|()| true)
    }

    pub fn post(&self, mut body: Value) -> Result<()> {
        body["version"] = JSON_VERSION.into();
        let (status, _) = self
            .0
            .send("POST", self.0.path(), serde_json::to_vec(&body)?)?;
        ensure!(
            (200..300).contains(&status),
            "the receiver answers {status}"
        );
        Ok(())
    }
}
