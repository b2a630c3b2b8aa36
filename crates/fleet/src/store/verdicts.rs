//! Records verdicts, and lets them lapse.

use std::time::Duration;

use anyhow::Result;

use super::history::log_changes;
use super::sql::{Db, params};
use super::{Order, Store, after};
use crate::clock::SKEW;
use crate::model::{State, now};

/// The devices of a round, by row number and outcome.
#[derive(Default)]
pub struct Results {
    pub current: Vec<i64>,
    /// Trusted, with the previous measurement of a rollout.
    pub outdated: Vec<i64>,
    pub failed: Vec<i64>,
    pub silent: Vec<i64>,
}

/// What a round's verdicts are worth.
pub struct Terms {
    /// How long a right proof is trusted.
    pub life: Duration,
    /// Whether a verdict that has not expired stands when its device gives no reply.
    pub outlive_silence: bool,
}

/// SQL: whether a verdict that is stored as trusted does not count at time `$1`, because it has
/// expired or lies in the future. That holds even when no controller runs.
pub(super) fn lapsed() -> String {
    format!("(state = 0 AND (expires <= $1 OR answered > $1 + {SKEW}))")
}

/// SQL: when such a verdict lapsed.
pub(super) const LAPSED_AT: &str =
    "CASE WHEN expires BETWEEN since AND $1 THEN expires ELSE $1 END";

impl Store {
    /// Stores the outcome of the round whose first request number was `request`.
    pub(crate) fn record(
        &mut self,
        order: &Order,
        request: u64,
        results: &Results,
        terms: &Terms,
    ) -> Result<()> {
        let request = i64::try_from(request)?;
        let groups = [
            (&results.current, State::Trusted, 0, "right proof"),
            (
                &results.outdated,
                State::Trusted,
                1,
                "right proof, previous measurement",
            ),
            (&results.failed, State::Failed, 0, "wrong proof"),
            (&results.silent, State::Silent, 0, "no reply"),
        ];
        self.db.write(|db| {
            // A gap in trust goes into the history, even if nothing could be written at the time.
            record_lapses(db, order.seq)?;
            let (started, now) = (order.started(), now());
            for (seqs, state, outdated, cause) in groups {
                let expires = (state == State::Trusted).then(|| after(started, terms.life));
                // A newer round, perhaps another controller's, or a change by the operator has
                // precedence.
                let mut open = "seq IN LIST AND state <> 3 AND request <= $2".to_owned();
                if state == State::Silent && terms.outlive_silence {
                    let sql =
                        format!("UPDATE verdicts SET checked = $3 WHERE {open} AND state = 0");
                    db.execute_for(seqs, &sql, params![request, now])?;
                    open += " AND state <> 0";
                }
                let until =
                    "CASE WHEN $6 = 1 AND previous_until < $5 THEN previous_until ELSE $5 END";
                db.execute_for(
                    seqs,
                    &log_changes(
                        "$4",
                        &format!("$4, $3, $7, {until}"),
                        &format!("{open} AND state <> $3"),
                    ),
                    params![request, state as i64, now, expires, outdated, cause],
                )?;
                db.execute_for(
                    seqs,
                    &format!(
                        "UPDATE verdicts SET since = CASE WHEN state = $3 THEN since ELSE $4 END,
                             state = $3, request = $2, checked = $4, expires = $5, outdated = $6,
                             answered = CASE WHEN $3 = 0 THEN $4 ELSE answered END,
                             runs = CASE WHEN $3 = 0 THEN $6 ELSE runs END
                         WHERE {open}"
                    ),
                    params![request, state as i64, now, expires, outdated],
                )?;
            }
            cap_outdated(db, &results.outdated)?;
            order.finish(db, results)
        })
    }

    /// Writes lapsed verdicts into the history. Readers do not depend on this: they see them as
    /// silent in any case.
    pub fn expire(&mut self) -> Result<()> {
        let due = format!("SELECT seq FROM verdicts WHERE {}", lapsed());
        self.sweep(&due, |db| record_lapses(db, None))
    }

    /// Makes `change` if any row is `due` now, and otherwise takes no lock.
    pub(super) fn sweep(
        &mut self,
        due: &str,
        change: impl FnOnce(&mut Db) -> Result<()>,
    ) -> Result<()> {
        let first = format!("{due} LIMIT 1");
        match self.db.scalar::<i64>(&first, params![now()])? {
            Some(_) => self.db.write(change),
            None => Ok(()),
        }
    }
}

/// Makes the lapsed verdict of one device, or of all, silent as of the time when it lapsed.
fn record_lapses(db: &mut Db, only: Option<i64>) -> Result<()> {
    let due = format!("seq BETWEEN $2 AND $3 AND {}", lapsed());
    let params = params![now(), only.unwrap_or(0), only.unwrap_or(i64::MAX)];
    let cause = "CASE WHEN expires <= $1 THEN 'verdict expired' ELSE 'verdict from the future' END";
    let log = log_changes("$1", &format!("{LAPSED_AT}, 2, {cause}, NULL"), &due);
    if db.execute(&log, params)? > 0 {
        let sql = format!(
            "UPDATE verdicts SET state = 2, since = {LAPSED_AT}, expires = NULL, outdated = 0
             WHERE {due}"
        );
        db.execute(&sql, params)?;
    }
    Ok(())
}

/// Moves a device to a state other than trusted, outside any round.
pub(super) fn change_state(db: &mut Db, seq: i64, state: State, cause: &str) -> Result<()> {
    record_lapses(db, Some(seq))?;
    let (state, now, other) = (state as i64, now(), "seq = $1 AND state <> $2");
    let log = log_changes("$3", "$3, $2, $4, NULL", other);
    db.execute(&log, params![seq, state, now, cause])?;
    let sql = format!(
        "UPDATE verdicts SET state = $2, since = $3, expires = NULL, outdated = 0 WHERE {other}"
    );
    db.execute(&sql, params![seq, state, now]).map(drop)
}

/// Keeps trust in a previous measurement from outliving its rollout.
pub(super) fn cap_outdated(db: &mut Db, seqs: &[i64]) -> Result<()> {
    let end = "(SELECT COALESCE(previous_until, 0) FROM devices d WHERE d.seq = verdicts.seq)";
    let sql = format!(
        "UPDATE verdicts SET expires = {end} WHERE seq IN LIST AND outdated = 1 AND expires > {end}"
    );
    db.execute_for(seqs, &sql, &[])
}
