//! What the operator does to devices: add, revoke, readmit, rotate, roll out and move.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use planecrypt_wire::attest::Mac;
use serde::Serialize;

use super::sql::{Db, params};
use super::verdicts::{cap_outdated, change_state};
use super::{Store, after};
use crate::model::{Hex, Id, Measurement, Refusal, Secret, State, check_name, now, random, sha256};

/// A device to add.
pub struct NewDevice {
    /// Its id; random if there is none.
    pub id: Option<Id>,
    /// Its name, unique in the fleet.
    pub name: String,
    /// The verifier that it sits behind.
    pub verifier: String,
    /// Its Ethernet address, which spares the others the requests meant for it.
    pub mac: Option<Mac>,
    /// What it should be running.
    pub measurement: Measurement,
    /// Its key, if it has one already. Otherwise it must enrol.
    pub key: Option<Secret>,
    /// The line of the file that it came from, for errors.
    pub line: Option<u64>,
}

impl NewDevice {
    /// A device behind the default verifier, which must enrol.
    pub fn new(name: impl Into<String>, measurement: Measurement) -> Self {
        Self {
            id: None,
            name: name.into(),
            verifier: crate::DEFAULT_VERIFIER.into(),
            mac: None,
            measurement,
            key: None,
            line: None,
        }
    }
}

/// What a device needs in order to enrol, once.
#[derive(Serialize)]
pub struct Ticket {
    /// The device's name.
    pub name: String,
    /// The device's id.
    pub id: Id,
    /// The one-time token.
    pub token: Secret,
}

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
    /// Adds all of `devices` or none, and counts them. `deliver` gets the tickets of those that
    /// have no key, before anything is committed.
    pub fn add(
        &mut self,
        devices: impl IntoIterator<Item = Result<NewDevice>>,
        token_life: Duration,
        deliver: impl FnOnce(Vec<Ticket>) -> Result<()>,
    ) -> Result<u64> {
        let (vault, now) = (&self.vault, now());
        self.db.write(|db| {
            let last: i64 = db.scalar("SELECT MAX(seq) FROM devices", &[])?.unwrap_or(0);
            let revision = last_revision(db)?;
            let mut tickets = Vec::new();
            let mut verifiers = std::collections::BTreeSet::new();
            let mut insert = |db: &mut Db, seq: i64, device: NewDevice| {
                check_name(&device.name)?;
                check_name(&device.verifier).context("bad verifier")?;
                let id = device.id.map_or_else(|| random().map(Hex), Ok)?;
                let (key, pending, token) = match &device.key {
                    Some(key) => (Some(vault.seal(&id.0, key.expose())?), None, None),
                    None => {
                        let pending = vault.seal(&id.0, Secret::generate()?.expose())?;
                        (None, Some(pending), Some(Secret::generate()?))
                    }
                };
                let token_hash = token.as_ref().map(|token| sha256(token.expose()));
                let added = db.execute(
                    "INSERT INTO devices (seq, id, name, verifier, mac, measurement, device_key,
                         pending_key, token, token_until, revision)
                     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO NOTHING",
                    params![
                        seq,
                        id.to_string().as_str(),
                        device.name.as_str(),
                        device.verifier.as_str(),
                        device.mac.as_ref().map(|mac| &mac[..]),
                        &device.measurement.0[..],
                        key.as_deref(),
                        pending.as_deref(),
                        token_hash.as_ref().map(|hash| &hash[..]),
                        token_hash.map(|_| after(now, token_life)),
                        revision + seq,
                    ],
                )?;
                let name = device.name;
                ensure!(
                    added == 1,
                    "there is already a device with the name or the id of {name:?}"
                );
                verifiers.insert(device.verifier);
                tickets.extend(token.map(|token| Ticket { name, id, token }));
                Ok(())
            };
            for (seq, device) in (last + 1..).zip(devices) {
                let device = device?;
                match device.line {
                    Some(line) => {
                        insert(db, seq, device).with_context(|| format!("line {line}"))?
                    }
                    None => insert(db, seq, device)?,
                }
            }
            for verifier in &verifiers {
                note_verifier(db, verifier)?;
            }
            let added = db.execute(
                "INSERT INTO verdicts (seq, state, outdated, request, since)
                 SELECT seq, 2, 0, 0, $2 FROM devices WHERE seq > $1",
                params![last, now],
            )?;
            deliver(tickets)?;
            Ok(added)
        })
    }

    /// Destroys a device's key, certificate and token.
    pub fn revoke(&mut self, device: &str) -> Result<()> {
        let (seq, ..) = self.resolve(device)?;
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
        let (seq, id, name) = self.resolve(device)?;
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
        let devices = self.select(selection)?;
        let vault = &self.vault;
        self.db.write(|db| {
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
        let seqs = self.select_seqs(selection)?;
        let (new, until) = (&measurement.0[..], after(now(), overlap));
        self.db.write(|db| {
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
            announce(db, &seqs)
        })?;
        Ok(seqs.len())
    }

    /// Puts devices behind another verifier.
    pub fn assign(&mut self, selection: &Selection, verifier: &str) -> Result<usize> {
        check_name(verifier)?;
        let seqs = self.select_seqs(selection)?;
        self.db.write(|db| {
            note_verifier(db, verifier)?;
            let sql = "UPDATE devices SET verifier = $2 WHERE seq IN LIST";
            db.execute_for(&seqs, sql, params![verifier])?;
            announce(db, &seqs)
        })?;
        Ok(seqs.len())
    }

    /// The row number, id and name of the device with this name or, failing that, this id.
    pub(super) fn resolve(&mut self, device: &str) -> Result<(i64, Id, String)> {
        let id = device.parse::<Id>().ok().map(String::from);
        let rows = self.db.query(
            "SELECT seq, id, name FROM devices WHERE name = $1 OR id = $2 ORDER BY name = $1 DESC",
            params![device, id.as_deref()],
            |row| Ok((row.get(0)?, row.get::<String>(1)?.parse()?, row.get(2)?)),
        )?;
        let missing = || Refusal::NotFound(format!("no device has the name or id {device:?}"));
        Ok(rows.into_iter().next().ok_or_else(missing)?)
    }

    fn select_seqs(&mut self, selection: &Selection) -> Result<Vec<i64>> {
        Ok(self
            .select(selection)?
            .iter()
            .map(|(seq, _)| *seq)
            .collect())
    }

    fn select(&mut self, selection: &Selection) -> Result<Vec<(i64, Id)>> {
        let one = selection
            .device
            .as_ref()
            .map(|device| self.resolve(device))
            .transpose()?;
        let (first, last) = one.map_or((0, i64::MAX), |(seq, ..)| (seq, seq));
        let measurement = selection.measurement.as_ref().map(|hash| &hash.0[..]);
        let devices = self.db.query(
            "SELECT seq, id FROM devices JOIN verdicts USING (seq)
             WHERE seq BETWEEN $1 AND $2 AND state <> 3
                 AND ($3 IS NULL OR verifier = $3) AND ($4 IS NULL OR measurement = $4)",
            params![first, last, selection.verifier.as_deref(), measurement],
            |row| Ok((row.get(0)?, row.get::<String>(1)?.parse()?)),
        )?;
        ensure!(
            !devices.is_empty(),
            "no device matches (revoked ones never do)"
        );
        Ok(devices)
    }
}

pub(super) fn note_verifier(db: &mut Db, name: &str) -> Result<()> {
    db.execute(
        "INSERT INTO verifiers (name) VALUES ($1) ON CONFLICT DO NOTHING",
        params![name],
    )?;
    Ok(())
}

fn last_revision(db: &mut Db) -> Result<i64> {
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
