//! Hands out certificates and keys, each to the one party entitled to it.

use anyhow::Result;
use planecrypt_wire::attest::Mac;

use super::devices::announce;
use super::sql::{Db, params};
use super::vault::Vault;
use super::verifiers::note_verifier;
use super::{Store, audit};
use crate::model::{Hex, Id, JSON_VERSION, Measurement, Refusal, Secret, now, sha256};
use crate::protocol::{Joined, Provision, holds_key};

/// A TLS client that says that it is a device.
pub struct Caller<'a> {
    pub name: &'a str,
    /// Its certificate, which the handshake has checked.
    pub certificate: &'a [u8],
    /// Whether that certificate was issued for `name`. The built-in CA's never are.
    pub certified_name: bool,
}

struct Keys {
    seq: i64,
    id: Id,
    current: Option<Secret>,
    pending: Option<Secret>,
    measurements: Vec<Measurement>,
}

impl Keys {
    /// Whether `proof` is of the current key, and whether it is of the pending one.
    fn shown_by(&self, proof: &Hex<32>) -> (bool, bool) {
        let holds = |key: &Option<Secret>| {
            key.as_ref()
                .is_some_and(|key| holds_key(key, &self.id, proof))
        };
        (holds(&self.current), holds(&self.pending))
    }
}

fn denied(why: &str) -> anyhow::Error {
    Refusal::Denied(why.into()).into()
}

impl Store {
    /// Trades a one-time token for a certificate on `public_key`.
    pub(crate) fn join(&mut self, token: &Secret, public_key: &[u8]) -> Result<Joined> {
        let hash = sha256(token.expose());
        let holder = |db: &mut Db| {
            let sql = "SELECT name FROM devices WHERE token = $1 AND token_until > $2";
            let name: Option<String> = db.scalar(sql, params![&hash[..], now()])?;
            name.ok_or_else(|| denied("the token is unknown, used or expired"))
        };
        // Strangers must not get as far as the writers' lock.
        let name = holder(&mut self.db)?;
        let (certificate, pem) = self.authority()?.certify_client(&name, public_key)?;
        self.db.write(|db| {
            holder(db)?;
            db.execute(
                "UPDATE devices SET token = NULL, token_until = NULL, certificate = $2,
                     enrolled_as = NULLIF($1, name) WHERE token = $3",
                params![name.as_str(), &sha256(&certificate)[..], &hash[..]],
            )
        })?;
        Ok(Joined {
            version: JSON_VERSION,
            name,
            certificate: pem,
        })
    }

    /// Tells a device what to run and, if one is waiting, its new key.
    ///
    /// Once a device has a key it must show that it still holds it. A certificate lies on its disk,
    /// and would otherwise let tampered firmware fetch a key that the TPM would refuse it.
    pub(crate) fn provision(
        &mut self,
        caller: &Caller,
        proof: Option<&Hex<32>>,
    ) -> Result<Provision> {
        let keys = keys(&mut self.db, &self.vault, caller, proof)?;
        if let Some(current) = &keys.current
            && !proof.is_some_and(|proof| holds_key(current, &keys.id, proof))
        {
            return Err(denied(
                "the device has a key already, and did not show that it holds it",
            ));
        }
        Provision::new(
            keys.id,
            self.mode,
            keys.measurements,
            keys.pending,
            keys.current.as_ref(),
        )
    }

    /// Puts a waiting key into use, now that the device has stored it. Safe to repeat.
    pub(crate) fn confirm(
        &mut self,
        caller: &Caller,
        proof: &Hex<32>,
        mac: Option<Mac>,
    ) -> Result<()> {
        let waiting = |db: &mut Db| {
            let keys = keys(db, &self.vault, caller, Some(proof))?;
            match keys.shown_by(proof) {
                (true, _) => Ok(None),
                (_, true) => Ok(Some(keys.seq)),
                _ => Err(denied(
                    "that key is neither the device's nor waiting for it",
                )),
            }
        };
        // Only who has a key to put into use gets as far as the writers' lock.
        if waiting(&mut self.db)?.is_none() {
            return Ok(());
        }
        self.db.write(|db| {
            // The operator may have revoked or readmitted the device during the wait.
            let Some(seq) = waiting(db)? else {
                return Ok(());
            };
            db.execute(
                "UPDATE devices SET device_key = pending_key, pending_key = NULL, token = NULL,
                     token_until = NULL, mac = COALESCE($2, mac) WHERE seq = $1",
                params![seq, mac.as_ref().map(|mac| &mac[..])],
            )?;
            announce(db, &[seq])
        })
    }

    /// Writes the certificate and key, in PEM, with which a verifier fetches its table. Once that
    /// has worked, any earlier ones for the same name stop working.
    pub fn certify_verifier(&mut self, name: &str, mut out: impl std::io::Write) -> Result<()> {
        let key = crate::tls::ClientKey::generate()?;
        let (certificate, pem) = self.authority()?.certify_client(name, key.public())?;
        self.db.write(|db| {
            note_verifier(db, name)?;
            let sql = "UPDATE verifiers SET certificate = $2 WHERE name = $1";
            db.execute(sql, params![name, &sha256(&certificate)[..]])?;
            audit::note(db, &self.actor, "add-verifier", &format!("{name:?}"))?;
            Ok(out.write_all(key.identity_pem(&pem).as_bytes())?)
        })
    }

    /// The name of the verifier that holds `certificate`.
    pub(crate) fn verifier_with(&mut self, certificate: &[u8]) -> Result<String> {
        let sql = "SELECT name FROM verifiers WHERE certificate = $1";
        let name = self.db.scalar(sql, params![&sha256(certificate)[..]])?;
        name.ok_or_else(|| denied("the certificate is not that of a verifier"))
    }
}

/// A renamed device calls by its old name, which another may have by now. Its key tells them apart.
fn keys(db: &mut Db, vault: &Vault, caller: &Caller, proof: Option<&Hex<32>>) -> Result<Keys> {
    let mut rows = db.query(
        "SELECT seq, id, device_key, pending_key, measurement,
             CASE WHEN previous_until > $4 THEN previous END
         FROM devices WHERE (name = $1 OR enrolled_as = $1)
             AND (device_key IS NOT NULL OR pending_key IS NOT NULL)
             AND (certificate = $2 OR (certificate IS NULL AND $3 = 1)) ORDER BY name = $1",
        params![
            caller.name,
            &sha256(caller.certificate)[..],
            i64::from(caller.certified_name),
            now()
        ],
        |row| {
            let id: Id = row.get::<String>(1)?.parse()?;
            let key = |column| {
                let sealed: Option<Vec<u8>> = row.get(column)?;
                sealed
                    .map(|sealed| vault.open_key(&id.0, &sealed))
                    .transpose()
            };
            Ok(Keys {
                seq: row.get(0)?,
                id,
                current: key(2)?,
                pending: key(3)?,
                measurements: [row.bytes(4)?, row.bytes(5)?]
                    .into_iter()
                    .flatten()
                    .map(Hex)
                    .collect(),
            })
        },
    )?;
    let is_shown = |keys: &Keys| proof.is_some_and(|it| keys.shown_by(it) != (false, false));
    rows.sort_by_key(is_shown);
    rows.pop()
        .ok_or_else(|| denied("the certificate is not that device's, or the device is revoked"))
}
