//! What the operator does to devices: revoke, readmit, rotate, roll out and move.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::additions::note_verifier;
use super::sql::{Db, params};
use super::verdicts::{cap_outdated, change_state};
use super::{Store, Ticket, after};
use crate::model::{Id, Measurement, Refusal, Secret, State, now, sha256};

/// The devices that match every field that is set. Revoked devices never match.
#[derive(Default)]
pub struct Selection {
    /// A name or an id.
    pub device: Option<String>,
    /// A verifier's name.
    pub verifier: Option<String>,
    /// The measurement that they are expected to have.
    pub measurement: Option<Measurement>,
}

impl Store {
    /// Destroys a device's key, certificate and token.
    pub fn revoke(&mut self, device: &str) -> Result<()> {
        let (seq, ..) = resolve(&mut self.db, device)?;
        self.db.write(|db| {
            db.execute(
                "UPDATE devices SET device_key = NULL, pending_key = NULL, token = NULL,
                     token_until = NULL, certificate = NULL WHERE seq = $1",
                params![seq],
            )?;
            change_state(db, &[seq], State::Revoked, "revoked")?;
            announce(db, &[seq])
        })
    }

    /// Lets a device, revoked or not, enrol afresh. Its key and certificate stop working.
    pub fn readmit(&mut self, device: &str, token_life: Duration) -> Result<Ticket> {
        // Not NULL, which admits any certificate of the operator's CA, a leaked one too.
        const NO_CERTIFICATE: &[u8] = &[0];
        let (seq, id, name) = resolve(&mut self.db, device)?;
        let token = Secret::generate()?;
        let pending = self.vault.seal(&id.0, Secret::generate()?.expose())?;
        self.db.write(|db| {
            db.execute(
                "UPDATE devices SET device_key = NULL, pending_key = $2, token = $3,
                     token_until = $4, certificate = $5 WHERE seq = $1",
                params![
                    seq,
                    &pending[..],
                    &sha256(token.expose())[..],
                    after(now(), token_life),
                    NO_CERTIFICATE
                ],
            )?;
            change_state(db, &[seq], State::Silent, "must enrol again")?;
            announce(db, &[seq])
        })?;
        Ok(Ticket { name, id, token })
    }

    /// Prepares a new key for each device, which takes over when the device has fetched it.
    pub fn rotate(&mut self, selection: &Selection) -> Result<usize> {
        let vault = &self.vault;
        self.db.write(|db| {
            let devices = selection.devices(db)?;
            for (seq, id) in &devices {
                let pending = vault.seal(&id.0, Secret::generate()?.expose())?;
                db.execute(
                    "UPDATE devices SET pending_key = $2
                     WHERE seq = $1 AND device_key IS NOT NULL AND pending_key IS NULL",
                    params![*seq, &pending[..]],
                )?;
            }
            Ok(devices.len())
        })
    }

    /// Expects `measurement` from now on, and allows the one that it replaces for `overlap`.
    /// For devices that already expect it, only the end of their overlap moves.
    pub fn roll_out(
        &mut self,
        selection: &Selection,
        measurement: Measurement,
        overlap: Duration,
    ) -> Result<usize> {
        self.db.write(|db| {
            let seqs = selection.seqs(db)?;
            let (new, until) = (&measurement.0[..], after(now(), overlap));
            // A verdict that rests on a measurement which is about to be dropped ends now.
            db.execute_for(
                &seqs,
                "UPDATE verdicts SET expires = $3 WHERE seq IN LIST AND outdated = 1 AND expires > $3
                 AND EXISTS (SELECT 1 FROM devices d
                     WHERE d.seq = verdicts.seq AND measurement <> $2 AND previous <> $2)",
                params![new, now()],
            )?;
            db.execute_for(
                &seqs,
                "UPDATE verdicts SET outdated = 1 - outdated WHERE seq IN LIST AND state = 0
                 AND EXISTS (SELECT 1 FROM devices d WHERE d.seq = verdicts.seq AND measurement <> $2)",
                params![new],
            )?;
            db.execute_for(
                &seqs,
                "UPDATE devices SET measurement = $2, previous_until = $3,
                     previous = CASE WHEN measurement = $2 THEN previous ELSE measurement END
                 WHERE seq IN LIST AND (measurement <> $2 OR previous IS NOT NULL)",
                params![new, until],
            )?;
            cap_outdated(db, &seqs)?;
            announce(db, &seqs)?;
            Ok(seqs.len())
        })
    }

    /// Puts devices behind another verifier.
    pub fn assign(&mut self, selection: &Selection, verifier: &str) -> Result<usize> {
        self.db.write(|db| {
            let seqs = selection.seqs(db)?;
            note_verifier(db, verifier)?;
            let sql = "UPDATE devices SET verifier = $2 WHERE seq IN LIST";
            db.execute_for(&seqs, sql, params![verifier])?;
            announce(db, &seqs)?;
            Ok(seqs.len())
        })
    }
}

impl Selection {
    fn seqs(&self, db: &mut Db) -> Result<Vec<i64>> {
        Ok(self.devices(db)?.iter().map(|(seq, _)| *seq).collect())
    }

    fn devices(&self, db: &mut Db) -> Result<Vec<(i64, Id)>> {
        let (first, last) = span(db, self.device.as_deref())?;
        let measurement = self.measurement.as_ref().map(|hash| &hash.0[..]);
        let devices = db.query(
            "SELECT seq, id FROM devices JOIN verdicts USING (seq)
             WHERE seq BETWEEN $1 AND $2 AND state <> 3
                 AND ($3 IS NULL OR verifier = $3) AND ($4 IS NULL OR measurement = $4)",
            params![first, last, self.verifier.as_deref(), measurement],
            |row| Ok((row.get(0)?, row.get::<String>(1)?.parse()?)),
        )?;
        ensure!(
            !devices.is_empty(),
            "no device matches (revoked ones never do)"
        );
        Ok(devices)
    }
}

/// The row number, id and name of the device with this id or, failing that, this name. The other
/// way round, a device named after another's id would leave no way to revoke that one.
pub(super) fn resolve(db: &mut Db, device: &str) -> Result<(i64, Id, String)> {
    let id = device.parse::<Id>().ok().map(String::from);
    let rows = db.query(
        "SELECT seq, id, name FROM devices WHERE name = $1 OR id = $2 ORDER BY id = $2 DESC",
        params![device, id.as_deref()],
        |row| Ok((row.get(0)?, row.get::<String>(1)?.parse()?, row.get(2)?)),
    )?;
    let missing = || Refusal::NotFound(format!("no device has the name or id {device:?}"));
    Ok(rows.into_iter().next().ok_or_else(missing)?)
}

/// The first and the last row number of one device, or of all.
pub(super) fn span(db: &mut Db, device: Option<&str>) -> Result<(i64, i64)> {
    let one = device.map(|device| resolve(db, device)).transpose()?;
    Ok(one.map_or((0, i64::MAX), |(seq, ..)| (seq, seq)))
}

pub(super) fn last_revision(db: &mut Db) -> Result<i64> {
    Ok(db
        .scalar("SELECT MAX(revision) FROM devices", &[])?
        .unwrap_or(0))
}

/// Tells verifiers that these devices have changed, and bars the rounds that are under way, which
/// began with the old facts, from judging them.
pub(super) fn announce(db: &mut Db, seqs: &[i64]) -> Result<()> {
    let revision = last_revision(db)?;
    let sql = "UPDATE devices SET revision = $2 + seq WHERE seq IN LIST";
    db.execute_for(seqs, sql, params![revision])?;
    let sql = "UPDATE verdicts SET request = (SELECT next_request FROM fleet) WHERE seq IN LIST";
    db.execute_for(seqs, sql, &[])
}
