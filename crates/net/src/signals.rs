//! The signals that ask a process to stop, as a descriptor.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::{null, null_mut};

use crate::sys::own;

/// Becomes readable on `SIGINT` or `SIGTERM`, and on `SIGHUP` unless that is ignored (`nohup`).
pub struct StopSignals(OwnedFd);

impl StopSignals {
    /// Blocks those signals for good, in this thread and in the threads that it starts from now on.
    pub fn catch() -> io::Result<Self> {
        let mut set = MaybeUninit::<libc::sigset_t>::zeroed();
        let mut hangup = MaybeUninit::<libc::sigaction>::zeroed();
        // SAFETY: each pointer is to a local for which zeros are valid, or is null where the call
        // allows it. `signalfd` returns a new descriptor.
        unsafe {
            libc::sigemptyset(set.as_mut_ptr());
            libc::sigaddset(set.as_mut_ptr(), libc::SIGINT);
            libc::sigaddset(set.as_mut_ptr(), libc::SIGTERM);
            libc::sigaction(libc::SIGHUP, null(), hangup.as_mut_ptr());
            if hangup.assume_init().sa_sigaction != libc::SIG_IGN {
                libc::sigaddset(set.as_mut_ptr(), libc::SIGHUP);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, set.as_ptr(), null_mut());
            own(libc::signalfd(-1, set.as_ptr(), libc::SFD_CLOEXEC)).map(Self)
        }
    }
}

impl AsFd for StopSignals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
