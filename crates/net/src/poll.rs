//! Sleeping until a descriptor has something to read.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use crate::sys::{check, own};

/// Waits until `fd` is readable, for ever if there is no timeout. False means that the time ran
/// out or a signal arrived.
pub fn wait_readable(fd: impl AsFd, timeout: Option<Duration>) -> io::Result<bool> {
    wait_for(fd.as_fd(), libc::POLLIN, timeout)
}

pub(crate) fn wait_for(fd: BorrowedFd, events: i16, timeout: Option<Duration>) -> io::Result<bool> {
    let mut entry = libc::pollfd {
        fd: fd.as_raw_fd(),
        events,
        revents: 0,
    };
    // SAFETY: `entry` is one valid `pollfd`.
    count_ready(unsafe { libc::poll(&mut entry, 1, milliseconds(timeout)) }).map(|ready| ready > 0)
}

fn milliseconds(timeout: Option<Duration>) -> i32 {
    timeout.map_or(-1, |timeout| {
        timeout
            .as_nanos()
            .div_ceil(1_000_000)
            .try_into()
            .unwrap_or(i32::MAX)
    })
}

fn count_ready(result: i32) -> io::Result<usize> {
    match check(result) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(0),
        other => other.map(|ready| ready as usize),
    }
}

/// Waits for several descriptors at once.
pub struct Poller(OwnedFd);

impl Poller {
    /// A poller that watches nothing yet.
    pub fn new() -> io::Result<Self> {
        // SAFETY: `epoll_create1` takes no pointers and returns a new descriptor.
        unsafe { own(libc::epoll_create1(libc::EPOLL_CLOEXEC)) }.map(Self)
    }

    /// Watches `fd` until it is closed. `flag` is the bit that stands for it in [`Self::wait`].
    pub fn watch(&self, fd: impl AsFd, flag: u64) -> io::Result<()> {
        let mut event = libc::epoll_event {
            events: libc::EPOLLIN as u32,
            u64: flag,
        };
        let (poller, fd) = (self.0.as_raw_fd(), fd.as_fd().as_raw_fd());
        // SAFETY: `event` is valid for the call.
        check(unsafe { libc::epoll_ctl(poller, libc::EPOLL_CTL_ADD, fd, &mut event) }).map(drop)
    }

    /// Returns the flags of all that is readable or has failed: none if the time ran out.
    pub fn wait(&self, timeout: Option<Duration>) -> io::Result<u64> {
        const EVENTS: usize = 16;
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; EVENTS];
        let (poller, timeout) = (self.0.as_raw_fd(), milliseconds(timeout));
        // SAFETY: the kernel writes at most `EVENTS` entries.
        let ready = unsafe { libc::epoll_wait(poller, events.as_mut_ptr(), EVENTS as _, timeout) };
        Ok(events[..count_ready(ready)?]
            .iter()
            .fold(0, |flags, event| flags | event.u64))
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
