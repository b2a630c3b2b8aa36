//! The system calls that the loader library does not make for us.

// This module is the crate's fence around system calls: its interface is safe.
#![allow(unsafe_code)]

pub mod ethtool;
pub mod link;
pub mod namespace;
mod netlink;

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}

fn socket(domain: libc::c_int, protocol: libc::c_int) -> io::Result<OwnedFd> {
    // SAFETY: `socket` takes no pointers, and returns a descriptor that nothing else owns.
    unsafe {
        let fd = check(libc::socket(
            domain,
            libc::SOCK_DGRAM | libc::SOCK_CLOEXEC,
            protocol,
        ))?;
        Ok(OwnedFd::from_raw_fd(fd))
    }
}
