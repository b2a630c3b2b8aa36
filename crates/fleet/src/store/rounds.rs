//! Orders for rounds, and the request numbers that rounds use.

use anyhow::{Context, Result};
use serde::Serialize;

use super::Store;
use super::devices::note_verifier;
use super::sql::{Param, params};
use crate::model::{Millis, Refusal, now};

/// A round that a controller has taken on.
pub struct Order {
    pub id: i64,
    /// The row number of the one device to ask, if not all.
    pub seq: Option<i64>,
    pub started: Millis,
}

/// A round, past or to come.
#[derive(Debug, Serialize)]
pub struct Round {
    /// Its number.
    pub id: i64,
    /// The verifier that it runs through.
    pub verifier: String,
    /// The name of the one device that it asks, if not all.
    pub device: Option<String>,
    /// When a controller took it on.
    pub started: Option<Millis>,
    /// When its results were stored.
    pub finished: Option<Millis>,
    /// How many devices gave a right proof.
    pub trusted: i64,
    /// How many gave only wrong ones.
    pub failed: i64,
    /// How many gave none.
    pub silent: i64,
}

impl Store {
    /// Orders a round of one device, of one verifier's devices or of all, and gives the number of
    /// the round at each verifier. An equal order that is still waiting is shared.
    pub fn order(&mut self, device: Option<&str>, verifier: Option<&str>) -> Result<Vec<i64>> {
        let seq = device
            .map(|device| self.resolve(device))
            .transpose()?
            .map(|(seq, ..)| seq);
        let verifiers = self.db.query(
            "SELECT name FROM verifiers WHERE ($2 IS NULL OR name = $2) AND EXISTS (
                 SELECT 1 FROM devices WHERE verifier = verifiers.name AND device_key IS NOT NULL
                     AND seq BETWEEN COALESCE($1, 0) AND COALESCE($1, 9223372036854775807))
             ORDER BY name",
            params![seq, verifier],
            |row| row.get::<String>(0),
        )?;
        if verifiers.is_empty() {
            return Err(Refusal::NotFound("there is no enrolled device to ask".into()).into());
        }
        verifiers
            .iter()
            .map(|verifier| self.place_order(verifier, seq))
            .collect()
    }

    pub(crate) fn place_order(&mut self, verifier: &str, seq: Option<i64>) -> Result<i64> {
        self.db.write(|db| {
            note_verifier(db, verifier)?;
            let waiting = "SELECT id FROM rounds
                WHERE started IS NULL AND verifier = $1 AND COALESCE(seq, 0) = COALESCE($2, 0)";
            if let Some(id) = db.scalar(waiting, params![verifier, seq])? {
                return Ok(id);
            }
            let sql =
                "INSERT INTO rounds (verifier, seq, ordered) VALUES ($1, $2, $3) RETURNING id";
            db.scalar(sql, params![verifier, seq, now()])?
                .context("the order was not stored")
        })
    }

    /// Takes the oldest waiting order for `verifier`.
    pub(crate) fn take_order(&mut self, verifier: &str) -> Result<Option<Order>> {
        let oldest = "SELECT MIN(id) FROM rounds WHERE started IS NULL AND verifier = $1";
        if self.db.scalar::<i64>(oldest, params![verifier])?.is_none() {
            return Ok(None);
        }
        self.db.write(|db| {
            let started = now();
            let sql =
                format!("UPDATE rounds SET started = $2 WHERE id = ({oldest}) RETURNING id, seq");
            let mut taken = db.query(&sql, params![verifier, started], |row| {
                Ok(Order {
                    id: row.get(0)?,
                    seq: row.get(1)?,
                    started,
                })
            })?;
            Ok(taken.pop())
        })
    }

    /// Reserves `count` request numbers and gives the first, which is even. The reservation is on
    /// disk before any is used, so no crash brings one back.
    pub(crate) fn reserve_requests(&mut self, count: u32) -> Result<u64> {
        let count = i64::from(count.next_multiple_of(2));
        let sql = "UPDATE fleet SET next_request = next_request + $1 RETURNING next_request - $1";
        let first: Option<i64> = self.db.write(|db| db.scalar(sql, params![count]))?;
        Ok(first.context("the store has no fleet")?.try_into()?)
    }

    /// The round with this number.
    pub fn round(&mut self, id: i64) -> Result<Round> {
        let missing = || Refusal::NotFound(format!("there is no round {id}"));
        Ok(self
            .rounds("r.id = $1", params![id])?
            .pop()
            .ok_or_else(missing)?)
    }

    /// The last finished round of all of `verifier`'s devices.
    pub(super) fn last_round(&mut self, verifier: &str) -> Result<Option<Round>> {
        let filter = "r.verifier = $1 AND r.seq IS NULL AND finished IS NOT NULL";
        Ok(self.rounds(filter, params![verifier])?.pop())
    }

    fn rounds(&mut self, filter: &str, params: &[Param]) -> Result<Vec<Round>> {
        let sql = format!(
            "SELECT r.id, r.verifier, name, started, finished, trusted, failed, silent
             FROM rounds r LEFT JOIN devices USING (seq) WHERE {filter} ORDER BY r.id DESC LIMIT 1"
        );
        self.db.query(&sql, params, |row| {
            Ok(Round {
                id: row.get(0)?,
                verifier: row.get(1)?,
                device: row.get(2)?,
                started: row.get(3)?,
                finished: row.get(4)?,
                trusted: row.get(5)?,
                failed: row.get(6)?,
                silent: row.get(7)?,
            })
        })
    }
}
