//! An output file that appears whole or not at all.

mod draft;

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;

use planecrypt_files::sync_name;

pub use self::draft::Access;
use self::draft::Draft;
use crate::Error;
use crate::compression::{Compressor, Format};
use crate::input::{duplicate, is_dash, same_file};

/// Where results go. It does no buffering.
///
/// A regular file has no name until [`commit`](Self::commit), so a failure, a signal or a kill
/// leaves the directory as it was. Standard output, a FIFO or a device is written directly.
#[derive(Debug)]
pub struct Output {
    name: String,
    file: File,
    draft: Option<Draft>,
    compressor: Option<Compressor>,
    existing: Option<Metadata>,
    is_stdout: bool,
}

impl Output {
    /// Prepares to write `path`, or standard output if it is `-`. Symbolic links are followed.
    /// A name that ends in `.gz`, `.zst` or `.lz4` is compressed so; `.xz` and the like are refused.
    pub fn create(path: impl AsRef<Path>, access: Access) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = if is_dash(path) {
            "standard output".to_owned()
        } else {
            path.display().to_string()
        };
        Self::prepare(path, name.clone(), access).map_err(|error| Error::new(name, error))
    }

    fn prepare(path: &Path, name: String, access: Access) -> io::Result<Self> {
        let compressor = Format::of_name(path)?.map(Compressor::new).transpose()?;
        let stdout = duplicate(io::stdout())?;
        let stdout_metadata = stdout.metadata()?;
        let existing = match fs::metadata(path) {
            _ if is_dash(path) => Some(stdout_metadata.clone()),
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        // `/dev/stdout` is standard output too, even when the shell has pointed it at a file.
        let is_stdout = existing
            .as_ref()
            .is_some_and(|it| same_file(it, &stdout_metadata));
        let (file, draft) = match &existing {
            _ if is_stdout => (stdout, None),
            Some(special) if !special.is_file() => (File::options().write(true).open(path)?, None),
            _ => {
                let (file, draft) = Draft::replacing(path, existing.as_ref(), access)?;
                (file, Some(draft))
            }
        };
        Ok(Self {
            name,
            file,
            draft,
            compressor,
            existing,
            is_stdout,
        })
    }

    /// The path as it was given, or "standard output".
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the bytes go to standard output, under whatever name.
    pub fn is_stdout(&self) -> bool {
        self.is_stdout
    }

    /// Whether the bytes would be shown on a terminal.
    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Whether dropping this output takes back everything written to it.
    pub fn is_atomic(&self) -> bool {
        self.draft.is_some()
    }

    /// Whether committing replaces a file that exists.
    pub fn replaces_a_file(&self) -> bool {
        self.is_atomic() && self.existing.is_some()
    }

    /// Whether this output would write over `file`, by any path or link.
    pub fn overwrites(&self, file: &Metadata) -> bool {
        // A socket or a terminal carries both directions without harm.
        let duplex = file.file_type().is_socket() || file.file_type().is_char_device();
        !duplex
            && self
                .existing
                .as_ref()
                .is_some_and(|existing| same_file(existing, file))
    }

    /// Changes bytes already written. Does nothing to a stream, which cannot go back.
    pub(crate) fn patch(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.is_atomic() && self.compressor.is_none() {
            self.file.write_all_at(bytes, offset)?;
        }
        Ok(())
    }

    /// Ends the output and gives the file its name.
    pub fn commit(mut self) -> Result<(), Error> {
        self.finish(false)
            .map_err(|error| Error::new(&self.name, error))
    }

    /// Like [`commit`](Self::commit), and waits until the file and its name are on the disk.
    pub fn commit_durably(mut self) -> Result<(), Error> {
        self.finish(true)
            .map_err(|error| Error::new(&self.name, error))
    }

    fn finish(&mut self, durably: bool) -> io::Result<()> {
        if let Some(compressor) = self.compressor.take() {
            compressor.finish(&mut self.file)?;
        }
        let Some(draft) = self.draft.take() else {
            return Ok(());
        };
        if durably || self.existing.is_some() {
            // A power cut must leave the old content or the new.
            self.file.sync_data()?;
        }
        draft.publish(&self.file)?;
        if durably {
            sync_name(draft.path())?;
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.compressor {
            Some(compressor) => compressor.write(bytes, &mut self.file),
            None => self.file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
