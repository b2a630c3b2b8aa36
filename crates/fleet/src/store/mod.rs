//! All of a fleet's state, in SQLite or PostgreSQL.

mod devices;
mod enrolment;
mod roster;
mod rounds;
mod sql;
mod vault;
mod verdicts;
mod view;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use planecrypt_engine::attest::Mode;
use zeroize::Zeroizing;

pub use self::devices::{NewDevice, Selection, Ticket};
pub(crate) use self::enrolment::Caller;
pub use self::roster::{Change, Changes, Entry};
pub(crate) use self::rounds::Order;
pub use self::rounds::Round;
use self::sql::{Db, params};
pub(crate) use self::vault::Vault;
pub(crate) use self::verdicts::Results;
pub use self::view::{Counts, Device, Event, Search, Summary, Verifier};
use crate::files;
use crate::model::{Secret, random};
use crate::tls::Authority;

/// Each entry takes the schema from the version that is its index to the next.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];
const CA_KEY: &[u8] = b"ca key";
const API_TOKEN: &[u8] = b"api token";

/// Where a fleet is kept.
#[derive(Clone)]
pub struct Location {
    /// Holds the master key, the CA's certificate and, without `database`, the SQLite file.
    pub dir: PathBuf,
    /// A `postgres://` URL.
    pub database: Option<String>,
    /// The certificates that vouch for the PostgreSQL server.
    pub database_ca: Option<PathBuf>,
}

impl Location {
    /// A fleet that is wholly in `dir`.
    pub fn sqlite(dir: impl Into<PathBuf>) -> Self {
        Self {
            dir: dir.into(),
            database: None,
            database_ca: None,
        }
    }

    /// The certificate that devices and verifiers need in order to trust the controller.
    pub fn ca_path(&self) -> PathBuf {
        self.dir.join("ca.pem")
    }

    fn master_path(&self) -> PathBuf {
        self.dir.join("master.key")
    }

    fn sqlite_path(&self) -> PathBuf {
        self.dir.join("fleet.db")
    }

    fn connect(&self) -> Result<Db> {
        match &self.database {
            Some(url) => Db::postgres(url, self.database_ca.as_deref()),
            None => Db::sqlite(&self.sqlite_path())
                .with_context(|| format!("cannot open {}", self.sqlite_path().display())),
        }
    }
}

/// One connection to a fleet's state. Any number may be open, in any number of processes.
pub struct Store {
    db: Db,
    vault: Vault,
    mode: Mode,
}

impl Store {
    /// Makes a new, empty fleet, with its master key, CA and API token.
    pub fn create(location: &Location, mode: Mode) -> Result<Self> {
        files::create_private_dir(&location.dir)?;
        let mut db = location.connect()?;
        db.write(|db| {
            db.batch("CREATE TABLE IF NOT EXISTS planecrypt_schema (version BIGINT NOT NULL)")?;
            ensure!(schema_version(db)? == 0, "this store already holds a fleet");
            migrate(db)?;
            let vault = Vault::new(&files::master_key_or_new(&location.master_path())?)?;
            let (authority, pem) = Authority::generate()?;
            db.execute(
                "INSERT INTO fleet VALUES ($1, $2, $3, $4, 2, NULL, 0)",
                params![
                    mode.name(),
                    authority.certificate(),
                    &vault.seal(CA_KEY, &authority.key())?[..],
                    &vault.seal(API_TOKEN, &random::<32>()?)?[..],
                ],
            )?;
            files::write_private(&location.ca_path(), pem.as_bytes())
        })?;
        Self::open(location)
    }

    /// Opens a fleet, and brings an older schema up to date.
    pub fn open(location: &Location) -> Result<Self> {
        let dir = location.dir.display();
        ensure!(
            location.master_path().exists(),
            "{dir} holds no fleet (no master.key): run `planecrypt fleet init`, or give --dir"
        );
        ensure!(
            location.database.is_some() || location.sqlite_path().exists(),
            "{dir} holds no fleet.db: if this fleet is in PostgreSQL, give --database"
        );
        let vault = Vault::new(&files::master_key(&location.master_path())?)?;
        let mut db = location.connect()?;
        if schema_version(&mut db).context("cannot find a fleet in the database")?
            != MIGRATIONS.len()
        {
            db.write(migrate)?;
        }
        let mode: String = db
            .scalar("SELECT mode FROM fleet", &[])?
            .unwrap_or_default();
        let mut store = Self {
            db,
            vault,
            mode: mode.parse()?,
        };
        store
            .api_token()
            .with_context(|| format!("{dir}/master.key is not this fleet's master key"))?;
        Ok(store)
    }

    /// The kind of proof that every device of this fleet gives.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The bearer token of the operator's API and page.
    pub fn api_token(&mut self) -> Result<Zeroizing<String>> {
        let sealed: Vec<u8> = self
            .db
            .scalar("SELECT api_token FROM fleet", &[])?
            .unwrap_or_default();
        Ok(hex::encode(&*self.vault.open(API_TOKEN, &sealed)?).into())
    }

    /// Replaces the API token. Running controllers refuse the old one at once.
    pub fn rotate_api_token(&mut self) -> Result<()> {
        let sealed = self.vault.seal(API_TOKEN, Secret::generate()?.expose())?;
        self.db
            .write(|db| db.execute("UPDATE fleet SET api_token = $1", params![&sealed[..]]))?;
        Ok(())
    }

    pub(crate) fn authority(&mut self) -> Result<Authority> {
        let rows = self
            .db
            .query("SELECT ca_certificate, ca_key FROM fleet", &[], |row| {
                Authority::restore(
                    row.get(0)?,
                    &self.vault.open(CA_KEY, &row.get::<Vec<u8>>(1)?)?,
                )
            })?;
        rows.into_iter().next().context("the store has no CA")
    }
}

fn schema_version(db: &mut Db) -> Result<usize> {
    let version: Option<i64> = db.scalar("SELECT MAX(version) FROM planecrypt_schema", &[])?;
    Ok(version.unwrap_or(0).try_into()?)
}

fn migrate(db: &mut Db) -> Result<()> {
    let (found, known) = (schema_version(db)?, MIGRATIONS.len());
    if found > known {
        bail!("the store has schema version {found}, and this planecrypt knows only up to {known}");
    }
    for (version, script) in (1_i64..).zip(MIGRATIONS).skip(found) {
        db.batch(&script.replace("ROWKEY", db.row_key()))?;
        db.execute(
            "INSERT INTO planecrypt_schema VALUES ($1)",
            params![version],
        )?;
    }
    Ok(())
}

/// `duration` after `time`, at most the end of the year 9999.
fn after(time: i64, duration: std::time::Duration) -> i64 {
    const LAST: i64 = 253_402_300_799_000;
    time.saturating_add(duration.as_millis().try_into().unwrap_or(LAST))
        .min(LAST)
}
