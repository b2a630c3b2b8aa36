//! A file or standard input, to be read once.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::Error;

/// An open input and the name that errors give it.
#[derive(Debug)]
pub struct Input {
    name: String,
    file: File,
    metadata: Metadata,
}

impl Input {
    /// Opens `path`, or standard input if it is `-`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let (name, file) = if is_dash(path) {
            ("standard input".to_owned(), duplicate(io::stdin()))
        } else {
            (path.display().to_string(), File::open(path))
        };
        match file.and_then(|file| Ok((file.metadata()?, file))) {
            Ok((metadata, file)) => Ok(Self {
                name,
                file,
                metadata,
            }),
            Err(error) => Err(Error::new(name, error)),
        }
    }

    /// The path as it was given, or "standard input".
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size in bytes, if this is a regular file.
    pub fn size(&self) -> Option<u64> {
        self.metadata.is_file().then_some(self.metadata.len())
    }

    /// Whether reading would wait for someone to type.
    pub fn is_terminal(&self) -> bool {
        io::IsTerminal::is_terminal(&self.file)
    }

    /// What the file system says of the open file.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

impl io::Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer)
    }
}

pub(crate) fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// An unbuffered handle on a standard stream.
pub(crate) fn duplicate(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

pub(crate) fn same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}
