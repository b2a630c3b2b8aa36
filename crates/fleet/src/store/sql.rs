//! One small SQL interface over SQLite and PostgreSQL.
//!
//! Statements are written once, in what the two share, with parameters `$1`, `$2` and so on. Every
//! column is `BIGINT`, `TEXT` or `BYTEA`.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use postgres::types::{ToSql, Type};

/// How long a writer waits for another, which may be importing a million devices.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LIST_LEN: usize = 20_000;
/// Names the PostgreSQL advisory lock that writers take.
const WRITER_LOCK: i64 = i64::from_be_bytes(*b"plncrypt");

/// A parameter.
#[derive(Clone, Copy)]
pub enum Param<'a> {
    Int(Option<i64>),
    Text(Option<&'a str>),
    Blob(Option<&'a [u8]>),
}

macro_rules! param_from {
    ($($variant:ident: $type:ty),*) => {$(
        impl<'a> From<$type> for Param<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(Some(value))
            }
        }
        impl<'a> From<Option<$type>> for Param<'a> {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
param_from!(Int: i64, Text: &'a str, Blob: &'a [u8]);

macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::store::sql::Param::from($value)),*] };
}
pub(super) use params;

impl Param<'_> {
    fn postgres(&self) -> (&(dyn ToSql + Sync), Type) {
        match self {
            Self::Int(value) => (value, Type::INT8),
            Self::Text(value) => (value, Type::TEXT),
            Self::Blob(value) => (value, Type::BYTEA),
        }
    }
}

impl rusqlite::ToSql for Param<'_> {
    fn to_sql(&self, place: rusqlite::types::Assign) -> rusqlite::Result<()> {
        match self {
            Self::Int(value) => rusqlite::ToSql::to_sql(value, place),
            Self::Text(value) => rusqlite::ToSql::to_sql(value, place),
            Self::Blob(value) => rusqlite::ToSql::to_sql(value, place),
        }
    }
}

/// A row of a result.
pub enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a postgres::Row),
}

impl Row<'_> {
    pub fn get<T>(&self, column: usize) -> Result<T>
    where
        T: rusqlite::types::FromSql + postgres::types::FromSqlOwned,
    {
        Ok(match self {
            Self::Sqlite(row) => row.get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    /// A column of exactly `N` bytes, or null.
    pub fn bytes<const N: usize>(&self, column: usize) -> Result<Option<[u8; N]>> {
        let bytes: Option<Vec<u8>> = self.get(column)?;
        Ok(bytes.as_deref().map(TryInto::try_into).transpose()?)
    }
}

/// A connection.
pub enum Db {
    Sqlite(rusqlite::Connection),
    Postgres(Box<Postgres>),
}

pub struct Postgres {
    config: postgres::Config,
    tls: tokio_postgres_rustls::MakeRustlsConnect,
    client: postgres::Client,
    statements: HashMap<String, postgres::Statement>,
    in_transaction: bool,
}

impl Postgres {
    /// Connects again if the server has restarted, unless that would split a transaction.
    fn revive(&mut self) -> Result<()> {
        if self.client.is_closed() && !self.in_transaction {
            self.client = self.config.connect(self.tls.clone())?;
            self.statements.clear();
        }
        Ok(())
    }

    fn prepare<'a>(
        &mut self,
        sql: &str,
        params: &'a [Param],
    ) -> Result<(postgres::Statement, Vec<&'a (dyn ToSql + Sync)>)> {
        self.revive()?;
        let (values, types): (Vec<_>, Vec<_>) = params.iter().map(Param::postgres).unzip();
        if let Some(statement) = self.statements.get(sql) {
            return Ok((statement.clone(), values));
        }
        let statement = self.client.prepare_typed(sql, &types)?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok((statement, values))
    }
}

impl Db {
    pub fn sqlite(path: &Path) -> Result<Self> {
        let connection = rusqlite::Connection::open(path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536;
             PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = FAST;",
        )?;
        Ok(Self::Sqlite(connection))
    }

    /// Connects with TLS if there is a `ca`, or if the URL says `sslmode=require`.
    pub fn postgres(url: &str, ca: Option<&Path>) -> Result<Self> {
        use postgres::config::SslMode;
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            bail!("a database URL begins with postgres:// (without one, the store is SQLite)");
        }
        let mut config: postgres::Config = url.parse()?;
        let secure = ca.is_some() || config.get_ssl_mode() == SslMode::Require;
        config.ssl_mode(if secure {
            SslMode::Require
        } else {
            SslMode::Disable
        });
        config.connect_timeout(CONNECT_TIMEOUT);
        let roots = match ca {
            Some(path) => crate::tls::read_roots(path)?,
            None if secure => crate::tls::system_roots(),
            None => rustls::RootCertStore::empty(),
        };
        let tls = tokio_postgres_rustls::MakeRustlsConnect::new(crate::tls::client(roots, None)?);
        let client = config
            .connect(tls.clone())
            .context("cannot connect to PostgreSQL")?;
        Ok(Self::Postgres(Box::new(Postgres {
            config,
            tls,
            client,
            statements: HashMap::new(),
            in_transaction: false,
        })))
    }

    /// Runs a statement for the rows whose `seq` is listed: `seq IN LIST` in `sql`, which uses `$1`.
    pub fn execute_for(&mut self, seqs: &[i64], sql: &str, params: &[Param]) -> Result<()> {
        let list = match self {
            Self::Sqlite(_) => "(SELECT value FROM json_each('[' || $1 || ']'))",
            Self::Postgres(_) => "(SELECT unnest(string_to_array($1, ',')::bigint[]))",
        };
        let sql = sql.replace("LIST", list);
        for chunk in seqs.chunks(LIST_LEN) {
            let text = chunk
                .iter()
                .map(i64::to_string)
                .collect::<Vec<_>>()
                .join(",");
            self.execute(&sql, &[&[text.as_str().into()], params].concat())?;
        }
        Ok(())
    }

    /// The operator that matches a pattern whatever the letter case.
    pub fn like_any_case(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "LIKE",
            Self::Postgres(_) => "ILIKE",
        }
    }

    /// The definition of a 64-bit primary key that numbers itself.
    pub fn row_key(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "INTEGER PRIMARY KEY",
            Self::Postgres(_) => "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY",
        }
    }

    /// Runs statements that have no parameters, and does not keep them prepared.
    pub fn batch(&mut self, sql: &str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => connection.execute_batch(sql)?,
            Self::Postgres(postgres) => {
                postgres.revive()?;
                postgres.client.batch_execute(sql)?;
            }
        }
        Ok(())
    }

    /// Runs a statement and counts the rows that it changed.
    pub fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        Ok(match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare_cached(&sql.replace('$', "?"))?;
                statement.execute(rusqlite::params_from_iter(params))? as u64
            }
            Self::Postgres(postgres) => {
                let (statement, values) = postgres.prepare(sql, params)?;
                postgres.client.execute(&statement, &values)?
            }
        })
    }

    pub fn query<T>(
        &mut self,
        sql: &str,
        params: &[Param],
        mut read: impl FnMut(Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare_cached(&sql.replace('$', "?"))?;
                let params = rusqlite::params_from_iter(params);
                statement
                    .query_and_then(params, |row| read(Row::Sqlite(row)))?
                    .collect()
            }
            Self::Postgres(postgres) => {
                let (statement, values) = postgres.prepare(sql, params)?;
                let rows = postgres.client.query(&statement, &values)?;
                rows.iter().map(|row| read(Row::Postgres(row))).collect()
            }
        }
    }

    /// The first column of the first row, unless there is none or it is null.
    pub fn scalar<T>(&mut self, sql: &str, params: &[Param]) -> Result<Option<T>>
    where
        T: rusqlite::types::FromSql + postgres::types::FromSqlOwned,
    {
        let values = self.query(sql, params, |row| row.get::<Option<T>>(0))?;
        Ok(values.into_iter().next().flatten())
    }

    /// Runs `body` in a transaction, durably or not at all.
    ///
    /// Writers take turns on both databases. Numbers handed out inside therefore become visible in
    /// order, and a reader can follow a table with one cursor.
    pub fn write<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let begin = match self {
            Self::Sqlite(_) => "BEGIN IMMEDIATE".to_owned(),
            Self::Postgres(_) => format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on;
                 SELECT pg_advisory_xact_lock({WRITER_LOCK})"
            ),
        };
        let result = self.batch(&begin).and_then(|()| {
            self.set_in_transaction(true);
            let value = body(self)?;
            self.batch("COMMIT")?;
            Ok(value)
        });
        if result.is_err() {
            // If this fails too, the transaction is already gone.
            let _ = self.batch("ROLLBACK");
        }
        self.set_in_transaction(false);
        result
    }

    fn set_in_transaction(&mut self, inside: bool) {
        if let Self::Postgres(postgres) = self {
            postgres.in_transaction = inside;
        }
    }
}
