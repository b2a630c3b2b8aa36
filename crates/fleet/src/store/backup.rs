//! Copies a store that is in use.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Store;
use super::sql::{Db, params};
use crate::files;

impl Store {
    /// Writes the SQLite store as it is at one moment to a new file, while others go on writing.
    /// Its secrets stay encrypted under the master key.
    pub fn back_up(&mut self, path: &Path) -> Result<()> {
        ensure!(
            matches!(self.db, Db::Sqlite(_)),
            "this fleet is in PostgreSQL: back it up with pg_dump"
        );
        ensure!(
            !path.exists(),
            "{} exists, and a backup is never written over anything",
            path.display()
        );
        let mut write = || {
            let path = std::path::absolute(path)?;
            let dir = path.parent().context("it is no file's name")?;
            let draft = tempfile::Builder::new()
                .prefix(".planecrypt-")
                .tempfile_in(dir)?;
            let name = draft.path().to_str().context("its name is not UTF-8")?;
            self.db.execute("VACUUM INTO $1", params![name])?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(&path)?;
            files::sync(dir)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
