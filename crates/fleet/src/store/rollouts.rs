//! Moves devices from one measurement to the next, and foresees what that would cost.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;

use super::devices::announce;
use super::sql::{Db, params};
use super::verdicts::cap_outdated;
use super::{Selection, Store, after, audit};
use crate::clock::SKEW;
use crate::model::{Hex, Measurement, Millis, Refusal, now};

/// The most rollouts whose progress is listed.
const MAX_LISTED: i64 = 100;

/// A change of the expected measurement.
#[non_exhaustive]
pub struct Rollout {
    /// The measurement to expect from now on.
    pub to: Measurement,
    /// How long the one that it replaces stays allowed. For devices that already expect `to`, only
    /// the end of their overlap moves.
    pub overlap: Duration,
    /// Take at most this many devices, of those that do not expect `to` yet.
    pub at_most: Option<usize>,
    /// Go ahead whatever the forecast.
    pub force: bool,
}

impl Rollout {
    /// A rollout of every selected device, which is refused if it would do harm.
    pub fn new(to: Measurement, overlap: Duration) -> Self {
        Self {
            to,
            overlap,
            at_most: None,
            force: false,
        }
    }
}

/// What a rollout does.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// How many devices it takes.
    pub devices: usize,
    /// How many of them were last seen with a measurement that it stops allowing at once.
    pub would_fail: usize,
    /// The measurement of an unfinished rollout that it would drop while devices still run it.
    pub dropped: Option<Measurement>,
    /// The verifiers that have no room for it.
    pub overflows: Vec<Overflow>,
}

/// A verifier with more devices in rollouts than it has room for.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Overflow {
    /// Its name.
    pub verifier: String,
    /// How many devices would be in a rollout.
    pub devices: i64,
    /// How many can be.
    pub room: i64,
}

/// How far the devices that go from one measurement to another have come.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The previous measurement.
    pub from: Measurement,
    /// The expected one.
    pub to: Measurement,
    /// When the first of their overlaps ends.
    pub until: Millis,
    /// How many enrolled devices there are.
    pub devices: i64,
    /// How many of them were last seen with the expected measurement.
    pub updated: i64,
}

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { verifier, room, .. } = self;
        let devices = audit::devices(self.devices);
        write!(
            f,
            "verifier {verifier:?} would have {devices} in a rollout, and has room for {room}"
        )
    }
}

impl Forecast {
    /// Why the rollout is refused unless it is forced. An overlap of zero is no cause by itself:
    /// to shut the old measurement out is its purpose.
    pub fn objection(&self) -> Option<String> {
        if let Some(dropped) = self.dropped {
            return Some(format!(
                "{} would fail: {dropped} is still in use, and would no longer be allowed. If the \
                 last rollout was a mistake, undo it first with --to {dropped}",
                audit::devices(self.would_fail)
            ));
        }
        let overflow = self.overflows.first()?;
        Some(format!(
            "{overflow}, so {} could fail. Take them in turns, with --at-most",
            overflow.devices - overflow.room
        ))
    }
}

impl Store {
    /// Expects `measurement` from now on, and allows the one that it replaces for `overlap`.
    /// For devices that already expect it, only the end of their overlap moves. Unlike
    /// [`start_rollout`](Self::start_rollout), it refuses nothing.
    pub fn roll_out(
        &mut self,
        selection: &Selection,
        measurement: Measurement,
        overlap: Duration,
    ) -> Result<usize> {
        let rollout = Rollout {
            force: true,
            ..Rollout::new(measurement, overlap)
        };
        Ok(self.start_rollout(selection, &rollout)?.devices)
    }

    /// What [`start_rollout`](Self::start_rollout) would do. Nothing changes.
    pub fn forecast_rollout(
        &mut self,
        selection: &Selection,
        rollout: &Rollout,
    ) -> Result<Forecast> {
        Ok(self.db.snapshot(|db| foresee(db, selection, rollout))?.0)
    }

    /// Makes a rollout, unless its forecast has an [objection](Forecast::objection).
    pub fn start_rollout(&mut self, selection: &Selection, rollout: &Rollout) -> Result<Forecast> {
        self.db.write(|db| {
            let (forecast, seqs) = foresee(db, selection, rollout)?;
            let forced = match forecast.objection() {
                Some(why) if !rollout.force => {
                    bail!(Refusal::Invalid(format!(
                        "{why} (--force goes ahead all the same)"
                    )))
                }
                Some(_) => ", forced",
                None => "",
            };
            apply(db, &seqs, rollout)?;
            let detail = format!(
                "{} to {}, overlap {}{forced}",
                selection.describe(seqs.len()),
                rollout.to,
                humantime::format_duration(rollout.overlap)
            );
            audit::note(db, &self.actor, "rollout", &detail)?;
            Ok(forecast)
        })
    }

    /// The rollouts that are under way, the first to end first.
    pub fn rollouts(&mut self) -> Result<Vec<Progress>> {
        self.db.query(
            "SELECT previous, measurement, MIN(previous_until), COUNT(*),
                 COUNT(*) FILTER (WHERE runs = 0)
             FROM devices JOIN verdicts USING (seq)
             WHERE previous_until > $1 AND device_key IS NOT NULL
             GROUP BY previous, measurement ORDER BY 3, 1, 2 LIMIT $2",
            params![now(), MAX_LISTED],
            |row| {
                Ok(Progress {
                    from: Hex(row.bytes(0)?.unwrap_or_default()),
                    to: Hex(row.bytes(1)?.unwrap_or_default()),
                    until: row.get(2)?,
                    devices: row.get(3)?,
                    updated: row.get(4)?,
                })
            },
        )
    }

    /// Withdraws the previous measurements whose time is up, and allows again those that a clock
    /// which was ahead has withdrawn.
    pub(crate) fn end_rollouts(&mut self) -> Result<()> {
        let resumed = format!("ended_until > $1 + {SKEW}");
        for (due, from, to) in [
            ("previous_until <= $1", "previous", "ended"),
            (&resumed, "ended", "previous"),
        ] {
            let due = format!("SELECT seq FROM devices WHERE {due}");
            self.sweep(&due, |db| {
                let seqs = db.query(&due, params![now()], |row| row.get(0))?;
                let sql = format!(
                    "UPDATE devices SET {to} = {from}, {to}_until = {from}_until,
                         {from} = NULL, {from}_until = NULL WHERE seq IN LIST"
                );
                db.execute_for(&seqs, &sql, &[])?;
                announce(db, &seqs)
            })?;
        }
        Ok(())
    }

    /// Makes final the overlaps that ended before `cutoff`.
    pub(crate) fn forget_overlaps(&mut self, cutoff: Millis) -> Result<()> {
        let sql = "UPDATE devices SET ended = NULL, ended_until = NULL WHERE ended_until < $1";
        self.db
            .write(|db| db.execute(sql, params![cutoff]).map(drop))
    }
}

/// What a forecast needs to know of a selected device.
struct Candidate {
    seq: i64,
    verifier: String,
    expected: Option<[u8; 32]>,
    /// While it is allowed.
    previous: Option<[u8; 32]>,
    /// What it was last seen with, if that is allowed and it has not failed since.
    runs: Option<[u8; 32]>,
}

/// The forecast, and the row numbers of the devices that it is for.
fn foresee(db: &mut Db, selection: &Selection, rollout: &Rollout) -> Result<(Forecast, Vec<i64>)> {
    let (to, has_overlap) = (Some(rollout.to.0), !rollout.overlap.is_zero());
    let mut candidates = selection.query(
        db,
        "seq, verifier, measurement, previous, previous_until,
         CASE WHEN state <> 1 AND device_key IS NOT NULL THEN runs END",
        |row| {
            let is_allowed = row.get::<Option<Millis>>(4)? > Some(now());
            let (expected, previous) = (row.bytes(2)?, row.bytes(3)?.filter(|_| is_allowed));
            Ok(Candidate {
                seq: row.get(0)?,
                verifier: row.get(1)?,
                expected,
                previous,
                runs: match row.get::<Option<i64>>(5)? {
                    Some(0) => expected,
                    Some(1) => previous,
                    _ => None,
                },
            })
        },
    )?;
    if let Some(most) = rollout.at_most {
        candidates.retain(|it| it.expected != to);
        candidates.truncate(most);
    }
    let mut forecast = Forecast {
        devices: candidates.len(),
        ..Forecast::default()
    };
    let before = crowding(db)?;
    let mut after = before.clone();
    for it in &candidates {
        let moves = it.expected != to;
        let kept = if moves { it.expected } else { it.previous };
        let allowed = kept.filter(|_| has_overlap);
        if it.runs.is_some() && it.runs != to && it.runs != allowed {
            forecast.would_fail += 1;
            if it.runs != kept {
                forecast.dropped = it.runs.map(Hex);
            }
        }
        if let Some((devices, _)) = after.get_mut(&it.verifier) {
            *devices += i64::from(allowed.is_some()) - i64::from(it.previous.is_some());
        }
    }
    forecast.overflows = overflows(&before, after);
    Ok((forecast, candidates.iter().map(|it| it.seq).collect()))
}

fn apply(db: &mut Db, seqs: &[i64], rollout: &Rollout) -> Result<()> {
    let (new, until) = (&rollout.to.0[..], after(now(), rollout.overlap));
    let device = "SELECT 1 FROM devices d WHERE d.seq = verdicts.seq AND measurement <> $2";
    // A verdict that rests on a measurement which is about to be dropped ends now.
    db.execute_for(
        seqs,
        &format!(
            "UPDATE verdicts SET expires = $3 WHERE seq IN LIST AND outdated = 1 AND expires > $3
             AND EXISTS ({device} AND previous <> $2)"
        ),
        params![new, now()],
    )?;
    db.execute_for(
        seqs,
        &format!(
            "UPDATE verdicts SET outdated = CASE WHEN state = 0 THEN 1 - outdated ELSE 0 END,
                 runs = CASE WHEN runs = 0 THEN 1
                     WHEN runs = 1 AND EXISTS ({device} AND COALESCE(previous, ended) = $2) THEN 0
                     ELSE 2 END
             WHERE seq IN LIST AND EXISTS ({device})"
        ),
        params![new],
    )?;
    db.execute_for(
        seqs,
        "UPDATE devices SET measurement = $2, previous_until = $3, ended = NULL, ended_until = NULL,
             previous = CASE WHEN measurement = $2 THEN previous ELSE measurement END
         WHERE seq IN LIST AND (measurement <> $2 OR previous IS NOT NULL)",
        params![new, until],
    )?;
    cap_outdated(db, seqs)?;
    if rollout.overlap.is_zero() {
        // No clock brings back an overlap that the operator has ended.
        let sql = "UPDATE devices SET previous = NULL, previous_until = NULL, ended = NULL,
            ended_until = NULL WHERE seq IN LIST";
        db.execute_for(seqs, sql, &[])?;
    }
    announce(db, seqs)
}

/// For each verifier that has a limit: how many of its devices are in a rollout, and the limit.
type Crowding = BTreeMap<String, (i64, i64)>;

pub(super) fn crowding(db: &mut Db) -> Result<Crowding> {
    let rows = db.query(
        "SELECT name, COALESCE(crowd, 0), rollout_room FROM verifiers LEFT JOIN
             (SELECT verifier, COUNT(*) AS crowd FROM devices JOIN verdicts USING (seq)
              WHERE previous_until > $1 AND state <> 3 GROUP BY verifier) crowds ON verifier = name
         WHERE rollout_room IS NOT NULL",
        params![now()],
        |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))),
    )?;
    Ok(rows.into_iter().collect())
}

/// The verifiers that a change fills past their room. One that it relieves is not among them.
pub(super) fn overflows(before: &Crowding, after: Crowding) -> Vec<Overflow> {
    let overflow = |(verifier, (devices, room)): (String, (i64, i64))| {
        let grows = before
            .get(&verifier)
            .is_none_or(|(were, _)| devices > *were);
        (grows && devices > room).then_some(Overflow {
            verifier,
            devices,
            room,
        })
    };
    after.into_iter().filter_map(overflow).collect()
}
