//! Files for the readers that take a path.

use std::io::Write;

use tempfile::NamedTempFile;

/// A file that holds `bytes` until it is dropped.
pub fn file(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().expect("a temporary file");
    file.write_all(bytes).expect("room for a temporary file");
    file
}
