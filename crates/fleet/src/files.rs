//! Files that only their owner may read, written whole or not at all.

use std::fs::{DirBuilder, File};
use std::io::{Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use planecrypt_io::{Access, Output, keyfile};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::model::{Hex, JSON_VERSION, Secret};

/// Room for a system's whole bundle of certificates.
const MAX_FILE_BYTES: u64 = 4 << 20;

pub fn create_private_dir(dir: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| format!("cannot create {}", dir.display()))
}

pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut output = Output::create(path, Access::Private)?;
    output
        .write_all(bytes)
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(output.commit_durably()?)
}

/// Waits until a file's content, or a directory's names, are on the disk.
pub fn sync(path: &Path) -> Result<()> {
    let synced = File::open(path).and_then(|file| file.sync_all());
    synced.with_context(|| format!("cannot write {}", path.display()))
}

pub fn read(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    let read = || {
        let file = File::open(path)?;
        // Sized once, so that no copy of a secret is left behind by growth.
        let size = file.metadata()?.len().min(MAX_FILE_BYTES) as usize;
        let mut bytes = Zeroizing::new(Vec::with_capacity(size + 1));
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= MAX_FILE_BYTES,
            "it has more than 4 MiB"
        );
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_private(path, &Zeroizing::new(serde_json::to_vec_pretty(value)?))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_json(&read(path)?).with_context(|| path.display().to_string())
}

/// Reads one of our JSON documents, if its version is ours.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = serde_json::from_slice(bytes).map_err(discreet)?;
    ensure!(
        version == JSON_VERSION,
        "it has version {version}, and only {JSON_VERSION} is known"
    );
    serde_json::from_slice(bytes).map_err(discreet)
}

/// Serde quotes a value that it did not expect, and that may be a key.
fn discreet(error: serde_json::Error) -> anyhow::Error {
    let text = error.to_string();
    let quoting = ["invalid type", "invalid value", "unknown variant"];
    match quoting.into_iter().find(|start| text.starts_with(start)) {
        Some(cause) => anyhow!("{cause} at line {} column {}", error.line(), error.column()),
        None => error.into(),
    }
}

pub fn master_key(path: &Path) -> Result<Secret> {
    Ok(Hex(*keyfile::read(path)?.expose()).into())
}

/// An operator may bring a master key, made by `planecrypt keygen`.
pub fn master_key_or_new(path: &Path) -> Result<Secret> {
    if !path.exists() {
        let text = keyfile::encode(&planecrypt_engine::Secret::generate()?);
        write_private(path, text.as_bytes())?;
    }
    master_key(path)
}
