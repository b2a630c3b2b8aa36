//! Backs up a store that is in use, and restores one. A backup is an SQLite file, whichever
//! database it came from or goes to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::copy::copy;
use super::devices::last_revision;
use super::sql::{Db, Sqlite, params};
use super::{LOCK_WAIT, Location, Store, audit};
use crate::files;
use crate::model::now;

impl Store {
    /// Writes the store as it is at one moment to a new file, while others go on writing.
    /// Its secrets stay encrypted under the master key.
    pub fn back_up(&mut self, path: &Path) -> Result<()> {
        ensure!(
            !path.exists(),
            "{} exists, and a backup is never written over anything",
            path.display()
        );
        let mut write = || {
            let path = std::path::absolute(path)?;
            let dir = path.parent().context("it is no file's name")?;
            publish(draft_of(&mut self.db, dir)?, &path)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Makes the fleet in `backup` that of `location`, whose directory has its master key. A
    /// PostgreSQL database must hold no fleet. A `fleet.db` in the directory is refused or, with
    /// `replace`, set aside under the name that is returned.
    pub fn restore(location: &Location, backup: &Path, replace: bool) -> Result<Option<PathBuf>> {
        let (dir, present) = (&location.dir, location.sqlite_file());
        ensure!(
            location.master_path().exists(),
            "{} has no master.key: put that of the backup's fleet there",
            dir.display()
        );
        if present.exists() {
            ensure!(
                replace,
                "{} exists: --replace sets it aside, with all that was done since the backup",
                present.display()
            );
            ensure!(
                !Sqlite::is_in_use(&present),
                "{} is in use: stop the controllers first",
                present.display()
            );
        }
        let read = || {
            let mut source = Db::Sqlite(Sqlite::read_only(backup, LOCK_WAIT)?);
            let draft = draft_of(&mut source, dir)?;
            let db = Db::Sqlite(Sqlite::open(draft.path(), LOCK_WAIT)?);
            let mut store = Self::unlock(db, &location.master_path())?;
            store.move_past_the_lost_time(backup)?;
            anyhow::Ok((draft, store))
        };
        let (draft, mut store) =
            read().with_context(|| format!("cannot restore {}", backup.display()))?;
        let ca = store.authority()?.pem();
        if location.database.is_some() {
            copy(&mut store.db, &mut location.connect(LOCK_WAIT)?)?;
        }
        store.close()?;
        let aside = set_aside(&present)?;
        if location.database.is_none() {
            publish(draft, &present)?;
        }
        files::write_private(&location.ca_path(), ca.as_bytes())?;
        Ok(aside)
    }

    /// Request numbers and revisions go on above any that were used after the backup, so that a
    /// verifier which was left running fetches every device again.
    fn move_past_the_lost_time(&mut self, backup: &Path) -> Result<()> {
        self.db.write(|db| {
            let micros = now() * 1000;
            let sql =
                "UPDATE fleet SET next_request = $1, webhook_lease = 0 WHERE next_request < $1";
            db.execute(sql, params![micros])?;
            let revision = last_revision(db)?.max(micros);
            db.execute("UPDATE devices SET revision = $1 + seq", params![revision])?;
            audit::note(db, &self.actor, "restore", &format!("{backup:?}"))
        })
    }

    /// Leaves all of an SQLite store in its one file.
    fn close(mut self) -> Result<()> {
        self.db.batch("PRAGMA journal_mode = DELETE")
    }
}

/// A private copy of `db` in `dir`, which vanishes unless it is published.
fn draft_of(db: &mut Db, dir: &Path) -> Result<NamedTempFile> {
    let draft = tempfile::Builder::new()
        .prefix(".planecrypt-")
        .tempfile_in(dir)?;
    if let Db::Sqlite(_) = db {
        let name = draft.path().to_str().context("its name is not UTF-8")?;
        db.execute("VACUUM INTO $1", params![name])?;
    } else {
        let mut file = Db::Sqlite(Sqlite::open(draft.path(), LOCK_WAIT)?);
        file.batch("PRAGMA journal_mode = DELETE")?;
        copy(db, &mut file)?;
    }
    Ok(draft)
}

fn publish(draft: NamedTempFile, path: &Path) -> Result<()> {
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    files::sync(path.parent().context("it is no file's name")?)
}

/// Renames an SQLite file with its log, which would corrupt the next file of that name.
fn set_aside(file: &Path) -> Result<Option<PathBuf>> {
    let aside = file.with_extension(format!("replaced-{}.db", now()));
    for extension in ["db", "db-wal", "db-shm"] {
        let [from, to] = [file, &aside].map(|path| path.with_extension(extension));
        if from.exists() {
            std::fs::rename(&from, to)
                .with_context(|| format!("cannot rename {}", from.display()))?;
        }
    }
    Ok(Some(aside).filter(|aside| aside.exists()))
}
