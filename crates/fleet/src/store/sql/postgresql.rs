//! A connection to a PostgreSQL server, which outlasts the server's restarts.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use postgres::config::SslMode;
use postgres::error::{Severity, SqlState};
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::url::Target;
use super::{Param, busy};
use crate::tls;

/// Names the advisory lock that writers take.
const WRITER_LOCK: i64 = i64::from_be_bytes(*b"plncrypt");

pub struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
    session: Session,
    lock_wait: Duration,
    /// While it is set, a lost connection is not replaced: that would split the transaction.
    pub in_transaction: bool,
}

struct Session {
    client: Client,
    statements: HashMap<String, Statement>,
}

type Values<'a> = Vec<&'a (dyn ToSql + Sync)>;

impl Session {
    fn open(config: &Config, tls: &MakeRustlsConnect) -> Result<Self> {
        let failure = match config.get_ssl_mode() {
            SslMode::Require => {
                "cannot connect to PostgreSQL over TLS (see --database-ca and sslmode)"
            }
            _ => "cannot connect to PostgreSQL",
        };
        Ok(Self {
            client: config.connect(tls.clone()).context(failure)?,
            statements: HashMap::new(),
        })
    }

    fn prepare<'a>(
        &mut self,
        sql: &str,
        params: &'a [Param],
    ) -> Result<(Statement, Values<'a>), postgres::Error> {
        let typed = params.iter().map(|param| -> (&(dyn ToSql + Sync), _) {
            match param {
                Param::Int(value) => (value, Type::INT8),
                Param::Text(value) => (value, Type::TEXT),
                Param::Blob(value) => (value, Type::BYTEA),
            }
        });
        let (values, types): (Values, Vec<_>) = typed.unzip();
        if let Some(statement) = self.statements.get(sql) {
            return Ok((statement.clone(), values));
        }
        let statement = self.client.prepare_typed(sql, &types)?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok((statement, values))
    }
}

impl Postgres {
    pub fn open(url: &str, ca: Option<&Path>, lock_wait: Duration) -> Result<Self> {
        let target = Target::parse(url, ca)?;
        let roots = if target.is_encrypted() {
            tls::roots(target.ca.as_deref())?
        } else {
            rustls::RootCertStore::empty()
        };
        let tls = MakeRustlsConnect::new(tls::client(roots, None)?);
        Ok(Self {
            session: Session::open(&target.config, &tls)?,
            config: target.config,
            tls,
            lock_wait,
            in_transaction: false,
        })
    }

    /// Starts a transaction that no other writer runs beside.
    pub fn begin(&mut self) -> Result<()> {
        // At a higher isolation level, the snapshot would date from before the wait for the lock.
        // A writer whose host has died must not hold the lock until TCP notices. A commit must be
        // on disk, and a stricter setting of the operator's stays.
        self.batch(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
             SET LOCAL lock_timeout = {};
             SET LOCAL idle_in_transaction_session_timeout = '1min';
             SELECT set_config('synchronous_commit', 'on', true)
                 WHERE current_setting('synchronous_commit') = 'off';
             SELECT pg_advisory_xact_lock({WRITER_LOCK})",
            self.lock_wait.as_millis()
        ))?;
        self.in_transaction = true;
        Ok(())
    }

    pub fn batch(&mut self, sql: &str) -> Result<()> {
        self.attempt(|session| session.client.batch_execute(sql))
    }

    pub fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        self.attempt(|session| {
            let (statement, values) = session.prepare(sql, params)?;
            session.client.execute(&statement, &values)
        })
    }

    pub fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<postgres::Row>> {
        self.attempt(|session| {
            let (statement, values) = session.prepare(sql, params)?;
            session.client.query(&statement, &values)
        })
    }

    /// The client learns of a lost connection only by using it. Nothing is written outside a
    /// transaction, so there it is safe to try again.
    fn attempt<T>(
        &mut self,
        work: impl Fn(&mut Session) -> Result<T, postgres::Error>,
    ) -> Result<T> {
        let is_lost = |error: &postgres::Error| {
            error.as_db_error().and_then(|it| it.parsed_severity()) != Some(Severity::Error)
        };
        let mut result = work(&mut self.session);
        if !self.in_transaction && result.as_ref().is_err_and(is_lost) {
            self.session = Session::open(&self.config, &self.tls)?;
            result = work(&mut self.session);
        }
        result.map_err(|error| match error.code() {
            Some(&SqlState::LOCK_NOT_AVAILABLE) => busy(),
            _ => anyhow::Error::new(error).context("PostgreSQL"),
        })
    }
}
