//! What the operator reads.

use anyhow::{Context, Result};
use serde::Serialize;

use super::sql::{Param, Row, params};
use super::{Round, Store};
use crate::model::{Hex, JSON_VERSION, Measurement, Millis, State, format_mac, now};

/// A verdict's state at time `$1`. Expiry holds even when no controller runs.
const STATE: &str = "(CASE WHEN state = 0 AND expires <= $1 THEN 2 ELSE state END)";

/// How many devices are in each state.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
#[expect(missing_docs, reason = "the fields are the states")]
pub struct Counts {
    pub trusted: i64,
    pub failed: i64,
    pub silent: i64,
    pub revoked: i64,
}

impl Counts {
    /// Each state with its count.
    pub fn by_state(&self) -> impl Iterator<Item = (State, i64)> {
        State::ALL
            .into_iter()
            .zip([self.trusted, self.failed, self.silent, self.revoked])
    }
}

/// The fleet at a glance.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// The version of this document.
    pub version: u32,
    /// The controller's time.
    pub now: Millis,
    /// The fleet's proof mode.
    pub mode: &'static str,
    /// Devices by state.
    pub devices: Counts,
    /// How many of the trusted still run the previous measurement of a rollout.
    pub outdated: i64,
    /// The verifiers, by name.
    pub verifiers: Vec<Verifier>,
}

/// A verifier.
#[derive(Debug, Serialize)]
pub struct Verifier {
    /// Its name.
    pub name: String,
    /// The last finished round of all its devices.
    pub last_round: Option<Round>,
}

/// A device.
#[derive(Debug, Serialize)]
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
    /// Counts the devices, and finds each verifier's last round.
    pub fn summary(&mut self) -> Result<Summary> {
        let now = now();
        let sql = "SELECT COUNT(*), COUNT(*) FILTER (WHERE state = 0 AND expires > $1),
                COUNT(*) FILTER (WHERE state = 1), COUNT(*) FILTER (WHERE state = 3),
                COUNT(*) FILTER (WHERE outdated = 1 AND state = 0 AND expires > $1)
            FROM verdicts";
        let mut rows = self.db.query(sql, params![now], |row| {
            Ok([
                row.get::<i64>(0)?,
                row.get(1)?,
                row.get(2)?,
                row.get(3)?,
                row.get(4)?,
            ])
        })?;
        let [all, trusted, failed, revoked, outdated] = rows.pop().unwrap_or_default();
        let names = self
            .db
            .query("SELECT name FROM verifiers ORDER BY name", &[], |row| {
                row.get(0)
            })?;
        let verifiers = names.into_iter().map(|name: String| {
            let last_round = self.last_round(&name)?;
            Ok(Verifier { name, last_round })
        });
        Ok(Summary {
            verifiers: verifiers.collect::<Result<_>>()?,
            version: JSON_VERSION,
            now,
            mode: self.mode.name(),
            devices: Counts {
                trusted,
                failed,
                silent: all - trusted - failed - revoked,
                revoked,
            },
            outdated,
        })
    }

    /// Lists devices in the order in which they were added.
    pub fn search(&mut self, search: &Search) -> Result<Vec<Device>> {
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
        let (seq, ..) = self.resolve(device)?;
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
