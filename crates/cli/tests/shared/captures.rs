//! Captures of Ethernet frames, for the test suites that include this file.

use std::fs;
use std::path::Path;
use std::time::Duration;

use planecrypt_io::capture::{ETHERNET, Reader, Writer};

pub fn write(path: &Path, frames: impl IntoIterator<Item = Vec<u8>>) {
    let mut writer = Writer::new(Vec::new(), ETHERNET).unwrap();
    for frame in frames {
        writer.write(Duration::from_secs(1), &frame).unwrap();
    }
    fs::write(path, writer.finish().unwrap()).unwrap();
}

pub fn read(path: &Path) -> Vec<Vec<u8>> {
    let mut reader = Reader::open(path).unwrap();
    std::iter::from_fn(|| Some(reader.next_packet().unwrap()?.data.to_vec())).collect()
}
