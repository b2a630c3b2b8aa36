//! The feed from which controllers and verifiers keep their tables up to date.

use anyhow::Result;
use planecrypt_engine::attest::{Credential, Mode};
use planecrypt_wire::attest::Mac;

use super::Store;
use super::sql::params;
use crate::model::Id;

const PAGE: i64 = 10_000;

/// What a verifier must know of one device.
pub(crate) struct Entry {
    /// Its Ethernet address.
    pub mac: Option<Mac>,
    /// Checks proofs of the expected measurement.
    pub current: Credential,
    /// Checks proofs of the one before, during a rollout.
    pub previous: Option<Credential>,
}

/// A device that has changed.
pub(crate) struct Change {
    /// Its row number.
    pub seq: i64,
    /// Its id.
    pub device: Id,
    /// Its new entry, or none if the verifier should not know it.
    pub entry: Option<Entry>,
}

/// One page of changes. If its cursor has not moved, the reader is up to date.
pub struct Changes {
    /// The fleet's mode.
    pub(crate) mode: Mode,
    /// Where the next page starts.
    pub cursor: i64,
    /// The changes, oldest first.
    pub(crate) changes: Vec<Change>,
}

impl Store {
    /// What `verifier` must hear after `cursor`, which starts at 0.
    pub fn changes(&mut self, verifier: &str, mut cursor: i64) -> Result<Changes> {
        let (mode, vault) = (self.mode, &self.vault);
        let changes = self.db.query(
            "SELECT * FROM (
                 SELECT revision, id, CASE WHEN verifier = $1 THEN device_key END, seq, mac,
                     measurement, previous
                 FROM devices WHERE revision > $2 ORDER BY revision LIMIT $3) present
             UNION ALL SELECT revision, id, NULL, seq, NULL, NULL, NULL
                 FROM removed WHERE revision > $2
             ORDER BY 1 LIMIT $3",
            params![verifier, cursor, PAGE],
            |row| {
                cursor = row.get(0)?;
                let seq = row.get(3)?;
                let device: Id = row.get::<String>(1)?.parse()?;
                let Some(sealed) = row.get::<Option<Vec<u8>>>(2)? else {
                    return Ok(Change {
                        seq,
                        device,
                        entry: None,
                    });
                };
                let key = vault.open_key(&device.0, &sealed)?;
                let credential = |measurement: [u8; 32]| {
                    Credential::new(mode, key.expose(), &device.0, &measurement)
                };
                let entry = Some(Entry {
                    mac: row.bytes(4)?,
                    current: credential(row.bytes(5)?.unwrap_or_default()),
                    previous: row.bytes(6)?.map(credential),
                });
                Ok(Change { seq, device, entry })
            },
        )?;
        Ok(Changes {
            mode,
            cursor,
            changes,
        })
    }
}
