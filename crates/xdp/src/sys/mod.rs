//! The system calls that the loader library does not make for us.

// This module is the crate's fence around system calls: its interface is safe.
#![allow(unsafe_code)]

pub mod bpf;
pub mod clock;
pub mod ethtool;
pub mod link;
pub mod namespace;

use std::io;

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}
