//! Posts changes of state, in order and at least once, from the history in the store.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Shared;
use crate::http::Client;
use crate::log::Complaints;
use crate::model::JSON_VERSION;
use crate::stop::Stop;
use crate::store::Store;

const EVENTS_PER_POST: u32 = 1000;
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
        while !stop.wait(pause) {
            pause = match complaints
                .note("webhook", shared.with_store(|store| self.post_next(store)))
            {
                Some(true) => Duration::ZERO,
                Some(false) => IDLE,
                None => (2 * pause).clamp(IDLE, MAX_BACKOFF),
            };
        }
        Ok(())
    }

    /// Tells whether there was anything for this controller to post.
    fn post_next(&self, store: &mut Store) -> Result<bool> {
        let cursor = store.webhook_cursor()?;
        let events = store.events_after(cursor, EVENTS_PER_POST)?;
        let Some(last) = events.last() else {
            return Ok(false);
        };
        if !store.lease_webhook(cursor, LEASE)? {
            return Ok(false);
        }
        let body =
            serde_json::to_vec(&serde_json::json!({ "version": JSON_VERSION, "events": events }))?;
        let posted = self
            .0
            .send("POST", self.0.path(), body)
            .and_then(|(status, _)| {
                ensure!(
                    (200..300).contains(&status),
                    "the receiver answers {status}"
                );
                Ok(true)
            });
        store.release_webhook(if posted.is_ok() { last.id } else { cursor })?;
        posted
    }
}
