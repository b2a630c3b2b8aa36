//! The bearer tokens of the operator's port: the fleet's own, and the named ones.

use anyhow::{Result, ensure};
use serde::Serialize;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::sql::{Param, params};
use super::{API_TOKEN, Store, audit};
use crate::model::{Millis, Refusal, Secret, check_name, now, sha256};

/// What the fleet's own token is called.
const OWN: &str = "api-token";

/// What is known of a token. The token itself is not.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ApiToken {
    /// Its name, which the audit trail gives for what it does.
    pub name: String,
    /// Whether it may only look.
    pub read_only: bool,
    /// When it was made, unless it is the fleet's own.
    pub created: Option<Millis>,
}

impl Store {
    /// The fleet's own bearer token for the operator's API and page. It allows everything.
    pub fn api_token(&mut self) -> Result<Zeroizing<String>> {
        let sealed: Vec<u8> = self
            .db
            .scalar("SELECT api_token FROM fleet", &[])?
            .unwrap_or_default();
        Ok(hex::encode(&*self.vault.open(API_TOKEN, &sealed)?).into())
    }

    /// Replaces that token. Running controllers refuse the old one at once.
    pub fn rotate_api_token(&mut self) -> Result<()> {
        let sealed = self.vault.seal(API_TOKEN, Secret::generate()?.expose())?;
        self.db.write(|db| {
            db.execute("UPDATE fleet SET api_token = $1", params![&sealed[..]])?;
            audit::note(db, &self.actor, "api-token", "replaced")
        })
    }

    /// Makes a named token. Only its hash is kept.
    pub fn add_token(&mut self, name: &str, read_only: bool) -> Result<Zeroizing<String>> {
        check_name(name)?;
        let token = Zeroizing::new(hex::encode(Secret::generate()?.expose()));
        let hash = sha256(token.as_bytes());
        self.db.write(|db| {
            let added = db.execute(
                "INSERT INTO api_tokens VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                params![name, &hash[..], i64::from(read_only), now()],
            )?;
            ensure!(
                added == 1 && name != OWN,
                "there is already a token {name:?}"
            );
            let rights = if read_only { "read-only" } else { "full" };
            audit::note(db, &self.actor, "token add", &format!("{name:?}, {rights}"))
        })?;
        Ok(token)
    }

    /// Destroys a named token. Running controllers refuse it at once.
    pub fn revoke_token(&mut self, name: &str) -> Result<()> {
        ensure!(
            name != OWN,
            "the fleet's own token is replaced, with `fleet api-token --rotate`"
        );
        self.db.write(|db| {
            ensure!(
                db.execute("DELETE FROM api_tokens WHERE name = $1", params![name])? == 1,
                Refusal::NotFound(format!("there is no token {name:?}"))
            );
            audit::note(db, &self.actor, "token revoke", &format!("{name:?}"))
        })
    }

    /// The named tokens, by name.
    pub fn tokens(&mut self) -> Result<Vec<ApiToken>> {
        self.named_tokens("ORDER BY name", &[])
    }

    /// The token that a client has presented, if it is one.
    pub(crate) fn recognise(&mut self, given: &str) -> Result<Option<ApiToken>> {
        if given.as_bytes().ct_eq(self.api_token()?.as_bytes()).into() {
            return Ok(Some(ApiToken {
                name: OWN.into(),
                read_only: false,
                created: None,
            }));
        }
        let hash = sha256(given.as_bytes());
        Ok(self
            .named_tokens("WHERE hash = $1", params![&hash[..]])?
            .pop())
    }

    fn named_tokens(&mut self, filter: &str, params: &[Param]) -> Result<Vec<ApiToken>> {
        let sql = format!("SELECT name, read_only, created FROM api_tokens {filter}");
        self.db.query(&sql, params, |row| {
            Ok(ApiToken {
                name: row.get(0)?,
                read_only: row.get::<i64>(1)? == 1,
                created: row.get(2)?,
            })
        })
    }
}
