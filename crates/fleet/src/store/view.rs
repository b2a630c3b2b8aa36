//! Devices and their history, as the operator reads them.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::Store;
use super::devices::resolve;
use super::sql::{Param, Row, params};
use crate::model::{Hex, MAX_NAME_CHARS, Measurement, Millis, Refusal, State, format_mac, now};

/// A verdict's state at time `$1`. Expiry holds even when no controller runs.
const STATE: &str = "(CASE WHEN state = 0 AND expires <= $1 THEN 2 ELSE state END)";

/// A device.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Device {
    /// Its place in the order of addition, for paging.
    pub seq: i64,
    /// Its id, in hexadecimal.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its verifier's name.
    pub verifier: String,
    /// Its Ethernet address.
    pub mac: Option<String>,
    /// Its state.
    pub state: State,
    /// When it entered that state.
    pub since: Millis,
    /// When a round last judged it.
    pub checked: Option<Millis>,
    /// When trust in it ends, unless it is renewed.
    pub expires: Option<Millis>,
    /// Whether it is trusted with the previous measurement.
    pub outdated: bool,
    /// Whether it has a key.
    pub enrolled: bool,
    /// Whether a new key waits for it.
    pub key_waiting: bool,
    /// What it should be running.
    pub measurement: Measurement,
    /// What it may still be running, during a rollout.
    pub previous: Option<Measurement>,
    /// When that rollout ends.
    pub previous_until: Option<Millis>,
}

/// A change of state.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Its number, which grows.
    pub id: i64,
    /// When it happened.
    pub at: Millis,
    /// The device's id.
    pub device: String,
    /// The device's name.
    pub name: String,
    /// The state before.
    pub from: State,
    /// The state after.
    pub to: State,
    /// Why.
    pub cause: String,
}

/// Which devices to list.
#[derive(Default)]
pub struct Search {
    /// Part of a name, or the start of an id, in any letter case.
    pub text: String,
    /// Only devices in this state.
    pub state: Option<State>,
    /// Only devices of this verifier.
    pub verifier: Option<String>,
    /// Only devices whose `seq` is above this.
    pub after: i64,
    /// At most this many.
    pub limit: u32,
}

impl Store {
    /// Lists devices in the order in which they were added.
    pub fn search(&mut self, search: &Search) -> Result<Vec<Device>> {
        ensure!(
            search.text.chars().count() <= MAX_NAME_CHARS,
            Refusal::Invalid(format!("a search has at most {MAX_NAME_CHARS} characters"))
        );
        let text = search
            .text
            .trim()
            .replace('!', "!!")
            .replace('%', "!%")
            .replace('_', "!_");
        let (within, start) = (format!("%{text}%"), format!("{text}%"));
        let like = self.db.like_any_case();
        let filter = format!(
            "v.seq > $2 AND ($3 IS NULL OR {STATE} = $3) AND ($4 IS NULL OR verifier = $4)
             AND (name {like} $5 ESCAPE '!' OR id {like} $6 ESCAPE '!') ORDER BY v.seq LIMIT $7"
        );
        let (state, verifier) = (
            search.state.map(|state| state as i64),
            search.verifier.as_deref(),
        );
        let limit = i64::from(search.limit);
        self.devices(
            &filter,
            params![
                now(),
                search.after,
                state,
                verifier,
                &*within,
                &*start,
                limit
            ],
        )
    }

    /// The device with this name or id.
    pub fn device(&mut self, device: &str) -> Result<Device> {
        let (seq, ..) = resolve(&mut self.db, device)?;
        self.devices("v.seq = $2", params![now(), seq])?
            .pop()
            .context("the device has no verdict")
    }

    /// The latest changes of state, newest first, of one device or of all.
    pub fn history(&mut self, device: Option<&Device>, limit: u32) -> Result<Vec<Event>> {
        let limit = i64::from(limit);
        match device {
            Some(device) => self.events(
                "WHERE seq = $2 ORDER BY e.id DESC",
                params![limit, device.seq],
            ),
            None => self.events("ORDER BY e.id DESC", params![limit]),
        }
    }

    /// The changes of state after event `id`, oldest first.
    pub fn events_after(&mut self, id: i64, limit: u32) -> Result<Vec<Event>> {
        self.events(
            "WHERE e.id > $2 ORDER BY e.id",
            params![i64::from(limit), id],
        )
    }

    fn events(&mut self, filter: &str, params: &[Param]) -> Result<Vec<Event>> {
        let sql = format!(
            "SELECT e.id, at, d.id, name, before, after, cause
             FROM events e JOIN devices d USING (seq) {filter} LIMIT $1"
        );
        self.db.query(&sql, params, |row| {
            Ok(Event {
                id: row.get(0)?,
                at: row.get(1)?,
                device: row.get(2)?,
                name: row.get(3)?,
                from: state(&row, 4)?,
                to: state(&row, 5)?,
                cause: row.get(6)?,
            })
        })
    }

    fn devices(&mut self, filter: &str, params: &[Param]) -> Result<Vec<Device>> {
        let sql = format!(
            "SELECT v.seq, id, name, verifier, mac, {STATE},
                 CASE WHEN state = {STATE} THEN since ELSE expires END, checked, expires, outdated,
                 device_key, pending_key, measurement, previous, previous_until
             FROM verdicts v CROSS JOIN devices d WHERE d.seq = v.seq AND {filter}"
        );
        self.db.query(&sql, params, |row| {
            let state = state(&row, 5)?;
            let trusted = state == State::Trusted;
            Ok(Device {
                seq: row.get(0)?,
                id: row.get(1)?,
                name: row.get(2)?,
                verifier: row.get(3)?,
                mac: row.bytes(4)?.map(format_mac),
                state,
                since: row.get(6)?,
                checked: row.get(7)?,
                expires: row.get::<Option<_>>(8)?.filter(|_| trusted),
                outdated: trusted && row.get::<i64>(9)? == 1,
                enrolled: row.get::<Option<Vec<u8>>>(10)?.is_some(),
                key_waiting: row.get::<Option<Vec<u8>>>(11)?.is_some(),
                measurement: Hex(row.bytes(12)?.unwrap_or_default()),
                previous: row.bytes(13)?.map(Hex),
                previous_until: row.get(14)?,
            })
        })
    }
}

fn state(row: &Row, column: usize) -> Result<State> {
    let code = usize::try_from(row.get::<i64>(column)?)?;
    State::ALL
        .get(code)
        .copied()
        .context("the store holds an unknown state")
}
