//! Adds devices and verifiers to a fleet.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use planecrypt_wire::attest::Mac;
use serde::Serialize;

use super::devices::last_revision;
use super::sql::{Db, params};
use super::{Store, Vault, after};
use crate::model::{
    DEFAULT_VERIFIER, Hex, Id, Measurement, Millis, Secret, check_name, now, random, sha256,
};

/// A summary lists every verifier, and each of them reads every device's changes.
const MAX_VERIFIERS: i64 = 1000;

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
            verifier: DEFAULT_VERIFIER.into(),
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

impl Store {
    /// Adds all of `devices` or none, and counts them. `deliver` gets the tickets of those that
    /// have no key, before anything is committed.
    pub fn add(
        &mut self,
        devices: impl IntoIterator<Item = Result<NewDevice>>,
        token_life: Duration,
        deliver: impl FnOnce(Vec<Ticket>) -> Result<()>,
    ) -> Result<u64> {
        self.db.write(|db| {
            let last: i64 = db.scalar("SELECT MAX(seq) FROM devices", &[])?.unwrap_or(0);
            let mut batch = Batch {
                vault: &self.vault,
                revision: last_revision(db)?,
                token_until: after(now(), token_life),
                verifiers: BTreeSet::new(),
                tickets: Vec::new(),
            };
            for (seq, device) in (last + 1..).zip(devices) {
                let device = device?;
                let (line, inserted) = (device.line, batch.insert(db, seq, device));
                match line {
                    Some(line) => inserted.with_context(|| format!("line {line}"))?,
                    None => inserted?,
                }
            }
            let added = db.execute(
                "INSERT INTO verdicts (seq, state, outdated, request, since)
                 SELECT seq, 2, 0, 0, $2 FROM devices WHERE seq > $1",
                params![last, now()],
            )?;
            deliver(batch.tickets)?;
            Ok(added)
        })
    }
}

/// What the devices of one transaction share.
struct Batch<'a> {
    vault: &'a Vault,
    revision: i64,
    token_until: Millis,
    verifiers: BTreeSet<String>,
    tickets: Vec<Ticket>,
}

impl Batch<'_> {
    fn insert(&mut self, db: &mut Db, seq: i64, device: NewDevice) -> Result<()> {
        let NewDevice { name, verifier, .. } = device;
        check_name(&name)?;
        if !self.verifiers.contains(&verifier) {
            note_verifier(db, &verifier)?;
            self.verifiers.insert(verifier.clone());
        }
        let id = device.id.map_or_else(|| random().map(Hex), Ok)?;
        let seal = |key: &Secret| self.vault.seal(&id.0, key.expose());
        let (key, pending, token) = match &device.key {
            Some(key) => (Some(seal(key)?), None, None),
            None => (
                None,
                Some(seal(&Secret::generate()?)?),
                Some(Secret::generate()?),
            ),
        };
        let token_hash = token.as_ref().map(|token| sha256(token.expose()));
        let added = db.execute(
            "INSERT INTO devices (seq, id, name, verifier, mac, measurement, device_key,
                 pending_key, token, token_until, revision)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO NOTHING",
            params![
                seq,
                id.to_string().as_str(),
                name.as_str(),
                verifier.as_str(),
                device.mac.as_ref().map(|mac| &mac[..]),
                &device.measurement.0[..],
                key.as_deref(),
                pending.as_deref(),
                token_hash.as_ref().map(|hash| &hash[..]),
                token_hash.map(|_| self.token_until),
                self.revision + seq,
            ],
        )?;
        ensure!(
            added == 1,
            "there is already a device with the name or the id of {name:?}"
        );
        self.tickets
            .extend(token.map(|token| Ticket { name, id, token }));
        Ok(())
    }
}

/// Adds a verifier, unless the fleet has it.
pub(super) fn note_verifier(db: &mut Db, name: &str) -> Result<()> {
    check_name(name).context("bad verifier")?;
    let sql = "INSERT INTO verifiers (name) VALUES ($1) ON CONFLICT DO NOTHING";
    if db.execute(sql, params![name])? > 0 {
        let count: Option<i64> = db.scalar("SELECT COUNT(*) FROM verifiers", &[])?;
        ensure!(
            count <= Some(MAX_VERIFIERS),
            "a fleet has at most {MAX_VERIFIERS} verifiers"
        );
    }
    Ok(())
}
