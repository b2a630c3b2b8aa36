//! Appending to a key log.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use planecrypt_engine::SealKey;
use zeroize::Zeroizing;

use super::LABEL;
use crate::error::{Error, doing, misconfigured};

/// A key log that is being written.
pub struct KeyWriter(File);

impl KeyWriter {
    /// Creates the file with mode 0600, or appends to a key log that only its owner can read.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display();
        let opened = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path);
        let (metadata, mut file) = opened
            .and_then(|file| Ok((file.metadata()?, file)))
            .map_err(doing(format!("open the key log {name}")))?;
        if !metadata.is_file() {
            return Ok(Self(file));
        }
        let (start, is_ended) =
            ends(path, metadata.len()).map_err(doing(format!("read the key log {name}")))?;
        if !LABEL.as_bytes().starts_with(&start) {
            return Err(misconfigured!(
                "{name} is not a key log: give --key-log a new file"
            ));
        }
        if metadata.mode() & 0o077 != 0 {
            return Err(misconfigured!(
                "other users could read the key log: run `chmod 600 {name}`"
            ));
        }
        if !is_ended {
            let action = format!("write the key log {name}");
            file.write_all(b"\n").map_err(doing(action))?;
        }
        Ok(Self(file))
    }

    /// Adds a whole line, or nothing.
    pub fn append(&mut self, key: &SealKey) -> io::Result<()> {
        let mut digits = Zeroizing::new([0; 64]);
        hex::encode_to_slice(key.key.expose(), &mut *digits).map_err(io::Error::other)?;
        let start = format!("{LABEL} {} {:04x} ", key.suite, key.id);
        let line = Zeroizing::new([start.as_bytes(), &*digits, b"\n"].concat());
        // One write, so that two links can share a file.
        let written = self.0.write(&line)?;
        if written == line.len() {
            return Ok(());
        }
        let end = self.0.stream_position()?;
        if self.0.metadata()?.len() == end {
            self.0.set_len(end - written as u64)?;
        }
        Err(io::Error::new(
            io::ErrorKind::StorageFull,
            "the disk is full",
        ))
    }
}

/// As much of a file's start as a label takes, and whether its last line is ended.
fn ends(path: &Path, len: u64) -> io::Result<(Vec<u8>, bool)> {
    let (file, mut start, mut last) = (File::open(path)?, Vec::new(), [b'\n']);
    (&file).take(LABEL.len() as u64).read_to_end(&mut start)?;
    file.read_at(&mut last, len.saturating_sub(1))?;
    Ok((start, last == [b'\n']))
}
