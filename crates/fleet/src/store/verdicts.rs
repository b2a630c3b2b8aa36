//! Records verdicts and their history, and lets them expire.

use std::time::Duration;

use anyhow::Result;

use super::devices::announce;
use super::sql::{Db, params};
use super::{Order, Store, after};
use crate::model::{Millis, State, now};

/// The devices of a round, by row number and outcome.
#[derive(Default)]
pub struct Results {
    pub current: Vec<i64>,
    /// Trusted, with the previous measurement of a rollout.
    pub outdated: Vec<i64>,
    pub failed: Vec<i64>,
    pub silent: Vec<i64>,
}

impl Store {
    /// Stores the outcome of the round whose first request number was `request`.
    pub(crate) fn record(
        &mut self,
        order: &Order,
        request: u64,
        results: &Results,
        life: Duration,
    ) -> Result<()> {
        let request = i64::try_from(request)?;
        // A newer round, perhaps another controller's, or a change by the operator has precedence.
        let open = "state <> 3 AND request <= $2";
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
            let now = now();
            for (seqs, state, outdated, cause) in groups {
                let expires = (state == State::Trusted).then(|| after(order.started, life));
                db.execute_for(
                    seqs,
                    &format!("{LOG_CHANGES} AND {open}"),
                    params![request, state as i64, now, cause],
                )?;
                db.execute_for(
                    seqs,
                    &format!(
                        "UPDATE verdicts SET since = CASE WHEN state = $3 THEN since ELSE $4 END,
                             state = $3, request = $2, checked = $4, expires = $5, outdated = $6
                         WHERE seq IN LIST AND {open}"
                    ),
                    params![request, state as i64, now, expires, outdated],
                )?;
            }
            cap_outdated(db, &results.outdated)?;
            db.execute(
                "UPDATE rounds SET finished = $2, trusted = $3, failed = $4, silent = $5 WHERE id = $1",
                params![
                    order.id,
                    crate::model::now(),
                    (results.current.len() + results.outdated.len()) as i64,
                    results.failed.len() as i64,
                    results.silent.len() as i64,
                ],
            )?;
            Ok(())
        })
    }

    /// Writes expiries into the history. Readers do not depend on this: they see an expired
    /// verdict as silent in any case.
    pub fn expire(&mut self) -> Result<()> {
        self.sweep(
            "SELECT seq FROM verdicts WHERE state = 0 AND expires <= $1",
            |db, seqs| change_state(db, seqs, State::Silent, "verdict expired"),
        )
    }

    /// Withdraws the previous measurements whose time is up.
    pub(crate) fn end_rollouts(&mut self) -> Result<()> {
        self.sweep(
            "SELECT seq FROM devices WHERE previous_until <= $1",
            |db, seqs| {
                let sql =
                    "UPDATE devices SET previous = NULL, previous_until = NULL WHERE seq IN LIST";
                db.execute_for(seqs, sql, &[])?;
                announce(db, seqs)
            },
        )
    }

    /// Applies `change` to the rows that are `due` now, and takes no lock if there are none.
    fn sweep(
        &mut self,
        due: &str,
        change: impl FnOnce(&mut Db, &[i64]) -> Result<()>,
    ) -> Result<()> {
        if self
            .db
            .scalar::<i64>(&format!("{due} LIMIT 1"), params![now()])?
            .is_none()
        {
            return Ok(());
        }
        self.db.write(|db| {
            let seqs = db.query(due, params![now()], |row| row.get(0))?;
            change(db, &seqs)
        })
    }

    /// Forgets the events and rounds from before `cutoff`, but for the newest of each.
    pub(crate) fn prune(&mut self, cutoff: Millis) -> Result<()> {
        self.db.write(|db| {
            for (table, time) in [("events", "at"), ("rounds", "ordered")] {
                let sql = format!(
                    "DELETE FROM {table} WHERE id < COALESCE(
                         (SELECT id FROM {table} WHERE {time} >= $1 ORDER BY id LIMIT 1),
                         (SELECT MAX(id) FROM {table}))"
                );
                db.execute(&sql, params![cutoff])?;
            }
            Ok(())
        })
    }
}

/// Logs the listed devices that are not yet in state `$3`, at time `$4` and for cause `$5`.
const LOG_CHANGES: &str = "INSERT INTO events (seq, at, before, after, cause)
    SELECT seq, $4, state, $3, $5 FROM verdicts WHERE seq IN LIST AND state <> $3";

/// Moves devices to a state other than trusted, outside any round.
pub(super) fn change_state(db: &mut Db, seqs: &[i64], state: State, cause: &str) -> Result<()> {
    let (state, now) = (state as i64, now());
    db.execute_for(seqs, LOG_CHANGES, params![None::<i64>, state, now, cause])?;
    db.execute_for(
        seqs,
        "UPDATE verdicts SET state = $2, since = $3, expires = NULL, outdated = 0
         WHERE seq IN LIST AND state <> $2",
        params![state, now],
    )
}

/// Keeps trust in a previous measurement from outliving its rollout.
pub(super) fn cap_outdated(db: &mut Db, seqs: &[i64]) -> Result<()> {
    let end = "(SELECT COALESCE(previous_until, 0) FROM devices d WHERE d.seq = verdicts.seq)";
    let sql = format!(
        "UPDATE verdicts SET expires = {end} WHERE seq IN LIST AND outdated = 1 AND expires > {end}"
    );
    db.execute_for(seqs, &sql, &[])
}
