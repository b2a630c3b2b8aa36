//! The bytes of a capture, decompressed and buffered so that a record can be borrowed whole.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use crate::error::Offset;

/// Large enough to make system calls rare, small enough to stay in the second-level cache.
const READ_LEN: usize = 128 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) struct Source {
    inner: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// The unread part of `buffer`.
    start: usize,
    end: usize,
    offset: Offset,
    /// Whether the compressed stream stopped short of its end.
    pub gzip_is_cut: bool,
}

impl Source {
    pub fn new(mut inner: impl Read + Send + 'static) -> io::Result<Self> {
        let mut magic = Vec::new();
        inner
            .by_ref()
            .take(GZIP_MAGIC.len() as u64)
            .read_to_end(&mut magic)?;
        let decompressed = magic == GZIP_MAGIC;
        let whole = io::Cursor::new(magic).chain(inner);
        Ok(Self {
            inner: if decompressed {
                Box::new(MultiGzDecoder::new(whole))
            } else {
                Box::new(whole)
            },
            buffer: vec![0; READ_LEN],
            start: 0,
            end: 0,
            offset: Offset {
                bytes: 0,
                decompressed,
            },
            gzip_is_cut: false,
        })
    }

    /// The place of the first unread byte.
    #[inline]
    pub fn offset(&self) -> Offset {
        self.offset
    }

    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Buffers at least `len` bytes. False if the input ends first.
    #[inline]
    pub fn fill(&mut self, len: usize) -> io::Result<bool> {
        if self.end - self.start >= len {
            Ok(true)
        } else {
            self.refill(len)
        }
    }

    fn refill(&mut self, len: usize) -> io::Result<bool> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        let limit = len.max(READ_LEN);
        if self.buffer.len() < limit {
            self.buffer.reserve_exact(limit - self.buffer.len());
            self.buffer.resize(limit, 0);
        }
        while self.end < len && !self.gzip_is_cut {
            match self.inner.read(&mut self.buffer[self.end..limit]) {
                Ok(0) => break,
                Ok(read) => self.end += read,
                Err(error) => match error.kind() {
                    io::ErrorKind::Interrupted => {}
                    io::ErrorKind::UnexpectedEof => self.gzip_is_cut = true,
                    io::ErrorKind::InvalidInput if self.offset.decompressed => {
                        return Err(io::Error::other(format!("damaged gzip data: {error}")));
                    }
                    _ => return Err(error),
                },
            }
        }
        Ok(self.end >= len)
    }

    /// Consumes `len` buffered bytes.
    #[inline]
    pub fn take(&mut self, len: usize) -> &[u8] {
        self.start += len;
        self.offset.bytes += len as u64;
        self.last(len)
    }

    /// The `len` bytes that were consumed last.
    #[inline]
    pub fn last(&self, len: usize) -> &[u8] {
        &self.buffer[self.start - len..self.start]
    }
}
