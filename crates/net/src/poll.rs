//! Sleeping until a descriptor has something to read.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Duration;

use crate::sys::{check, own};

/// Waits until `fd` is readable, for ever if there is no timeout. False means that the time ran
/// out or a signal arrived.
pub fn wait_readable(fd: impl AsFd, timeout: Option<Duration>) -> io::Result<bool> {
    wait_for(fd.as_fd(), libc::POLLIN, timeout)
}

pub(crate) fn wait_for(fd: BorrowedFd, events: i16, timeout: Option<Duration>) -> io::Result<bool> {
    poll(
        &mut [libc::pollfd {
            fd: fd.as_raw_fd(),
            events,
            revents: 0,
        }],
        timeout,
    )
}

fn poll(entries: &mut [libc::pollfd], timeout: Option<Duration>) -> io::Result<bool> {
    let milliseconds = timeout.map_or(-1, |timeout| {
        timeout
            .as_nanos()
            .div_ceil(1_000_000)
            .try_into()
            .unwrap_or(i32::MAX)
    });
    // SAFETY: the kernel touches no more entries than the slice has.
    match check(unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as _, milliseconds) }) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(false),
        other => other.map(|ready| ready > 0),
    }
}

/// Waits for a few descriptors at once.
///
/// It uses `poll`: with `epoll`, the kernel calls back for every frame, even while nobody waits.
#[derive(Default)]
pub struct Poller {
    entries: Vec<libc::pollfd>,
    flags: Vec<u64>,
}

impl Poller {
    /// Watches `fd`, which should stay open. `flag` is the bit that stands for it in [`Self::wait`].
    pub fn watch(&mut self, fd: impl AsFd, flag: u64) {
        self.entries.push(libc::pollfd {
            fd: fd.as_fd().as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        });
        self.flags.push(flag);
    }

    /// Returns the flags of all that is readable or has failed: none if the time ran out.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<u64> {
        if !poll(&mut self.entries, timeout)? {
            return Ok(0);
        }
        let ready = self
            .entries
            .iter()
            .zip(&self.flags)
            .filter(|(entry, _)| entry.revents != 0);
        Ok(ready.fold(0, |flags, (_, flag)| flags | flag))
    }
}

/// A descriptor that another thread can make readable.
pub struct Waker(File);

impl Waker {
    /// A waker that has not been woken.
    pub fn new() -> io::Result<Self> {
        // SAFETY: `eventfd` takes no pointers and returns a new descriptor.
        let fd = unsafe { own(libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK)) }?;
        Ok(Self(fd.into()))
    }

    /// Makes it readable until the next [`Self::reset`].
    pub fn wake(&self) {
        // This fails only if the count is at its maximum, which is readable already.
        let _ = (&self.0).write(&1u64.to_ne_bytes());
    }

    /// Forgets every wake so far.
    pub fn reset(&self) {
        // This fails only if there was none.
        let _ = (&self.0).read(&mut [0; 8]);
    }
}

impl AsFd for Waker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
