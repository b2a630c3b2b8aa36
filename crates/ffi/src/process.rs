//! Tells a process from its descendants.

use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Once};

static FORKS: AtomicU64 = AtomicU64::new(0);

/// The process's id, once it has been asked for, in a page that the kernel zeroes in a child. To ask
/// for it in each call would cost a batch of short frames a tenth of its time.
static KNOWN_ID: LazyLock<Option<&'static AtomicU64>> = LazyLock::new(|| {
    let (len, access) = (size_of::<AtomicU64>(), libc::PROT_READ | libc::PROT_WRITE);
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the page is new, aligned and zeroed, and is never unmapped.
    unsafe {
        let page = libc::mmap(ptr::null_mut(), len, access, kind, -1, 0);
        (page != libc::MAP_FAILED && libc::madvise(page, len, libc::MADV_WIPEONFORK) == 0)
            .then(|| AtomicU64::from_ptr(page.cast()))
    }
});

/// An id alone can come round again, so the forks that led to the process are counted too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Process {
    id: u64,
    forks: u64,
}

impl Process {
    pub fn current() -> Self {
        extern "C" fn count() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        static WATCH: Once = Once::new();
        // SAFETY: the handler only adds to an atomic, which is safe in the child of any process.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count)) });
        let known = KNOWN_ID.map(|it| it.load(Ordering::Relaxed));
        let id = known.filter(|id| *id != 0).unwrap_or_else(|| {
            let id = std::process::id().into();
            KNOWN_ID.inspect(|it| it.store(id, Ordering::Relaxed));
            id
        });
        Self {
            id,
            forks: FORKS.load(Ordering::Relaxed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_is_told_apart_even_if_the_c_library_did_not_make_it() {
        let parent = Process::current();
        assert!(parent == Process::current());
        let mut status = 0;
        // SAFETY: the child calls only `getpid` and `_exit`.
        unsafe {
            let child = libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) as libc::pid_t;
            if child == 0 {
                libc::_exit((Process::current() == parent).into());
            }
            assert_eq!(libc::waitpid(child, &raw mut status, 0), child);
        }
        assert_eq!(status, 0);
    }
}
