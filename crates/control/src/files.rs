//! The files that a controller reads and keeps.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use planecrypt_files::json;
use planecrypt_io::{Access, Output};
use serde::Serialize;
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use crate::Error;

/// The most MiB in a plan or a file of P4.
pub const SMALL: u64 = 16;
/// The most MiB in a table of devices, or in a compiler's output.
pub const LARGE: u64 = 1024;

/// The bytes of a file of up to `most_mib` MiB.
pub fn read(path: &Path, most_mib: u64) -> Result<Zeroizing<Vec<u8>>, Error> {
    planecrypt_files::read(path, most_mib << 20).map_err(|error| Error::file(path, error))
}

/// A compiler's output, which holds no key and so need not be wiped.
pub fn read_compiled(path: &Path) -> Result<Vec<u8>, Error> {
    Ok(std::mem::take(&mut *read(path, LARGE)?))
}

/// Reads a JSON object of this `version`, if the file is there.
pub fn read_json<T: DeserializeOwned>(path: &Path, version: u32) -> Result<Option<T>, Error> {
    let parse = || json::parse(&read(path, SMALL)?, version).map_err(|it| Error::file(path, it));
    path.exists().then(parse).transpose()
}

/// Replaces a file, whole or not at all, by one that only its owner can read.
pub fn write(path: &Path, text: &str) -> Result<(), Error> {
    let mut output = Output::create(path, Access::Private)?;
    let written = output.write_all(text.as_bytes());
    written.map_err(|error| Error::file(path, error))?;
    Ok(output.commit_durably()?)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::file(path, error))?;
    write(path, &(json + "\n"))
}

/// Waits until nobody else has locked `folder`, and keeps it until the result is dropped.
pub fn lock(folder: &Path) -> Result<File, Error> {
    let locked = File::open(folder).and_then(|handle| handle.lock().map(|()| handle));
    locked.map_err(|error| Error::file(folder, error))
}

/// Locks a file or a folder until the result is dropped, unless somebody else has.
pub fn try_lock(path: &Path) -> Result<Option<File>, Error> {
    let handle = File::open(path).map_err(|error| Error::file(path, error))?;
    match handle.try_lock() {
        Ok(()) => Ok(Some(handle)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(Error::file(path, error)),
    }
}

/// Some files, as they were at one moment.
pub struct Stamps(Vec<(PathBuf, Option<Stamp>)>);

/// The clock is coarse, so a file's inode and length count too.
type Stamp = (SystemTime, u64, u64);

impl Stamps {
    pub fn of(files: impl IntoIterator<Item = PathBuf>) -> Self {
        Self(
            files
                .into_iter()
                .map(|it| (it.clone(), stamp(&it)))
                .collect(),
        )
    }

    pub fn renew(&mut self, file: &Path) {
        for (_, old) in self.0.iter_mut().filter(|(it, _)| it == file) {
            *old = stamp(file);
        }
    }

    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|(file, old)| stamp(file) != *old)
    }
}

fn stamp(file: &Path) -> Option<Stamp> {
    let metadata = file.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.ino(), metadata.len()))
}
