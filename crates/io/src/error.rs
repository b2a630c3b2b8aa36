//! What went wrong with a file, and where.

use std::{fmt, io};

use planecrypt_engine::DropReason;

/// A failure that names its file, its place and its cause.
#[derive(Debug)]
pub struct Error {
    name: String,
    offset: Option<Offset>,
    kind: ErrorKind,
}

/// A place in a capture.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offset {
    pub bytes: u64,
    pub decompressed: bool,
}

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system or the decompressor refused.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The capture ends inside a record. Every record before that one was whole.
    #[error("the capture is cut off (truncated) {0}")]
    Truncated(String),
    /// The content breaks its format or one of our limits, or the request cannot be met.
    #[error("{0}")]
    Invalid(String),
    /// Frames of two link types were bound for one pcap file.
    #[error("a pcap file cannot hold both link type {0} and link type {1}; write pcapng instead")]
    MixedLinkTypes(u16, u16),
    /// A frame could not be encrypted, and to go on without it would lose it.
    #[error("frame {frame} cannot be encrypted: {reason}")]
    Refused {
        /// Its number in the capture, from 1.
        frame: u64,
        /// What the packet function said.
        reason: DropReason,
    },
}

/// Formats an [`ErrorKind::Invalid`].
macro_rules! invalid {
    ($($message:tt)*) => { $crate::ErrorKind::Invalid(format!($($message)*)) };
}
pub(crate) use invalid;

impl Error {
    pub(crate) fn new(name: impl fmt::Display, kind: impl Into<ErrorKind>) -> Self {
        Self {
            name: name.to_string(),
            offset: None,
            kind: kind.into(),
        }
    }

    pub(crate) fn at(self, offset: Offset) -> Self {
        Self {
            offset: Some(offset),
            ..self
        }
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// Where the record at fault starts, counted after decompression.
    pub fn offset(&self) -> Option<u64> {
        self.offset.map(|offset| offset.bytes)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.name)?;
        if let Some(Offset {
            bytes,
            decompressed,
        }) = self.offset
        {
            let remark = if decompressed {
                " of the decompressed data"
            } else {
                ""
            };
            write!(f, "offset {bytes}{remark}: ")?;
        }
        self.kind.fmt(f)
    }
}

impl std::error::Error for Error {}
