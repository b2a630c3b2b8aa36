//! Tells a process from its descendants.

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

static FORKS: AtomicU64 = AtomicU64::new(0);

/// An id alone can come round again, so the forks that led to the process are counted too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Process {
    id: u32,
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
        Self {
            id: std::process::id(),
            forks: FORKS.load(Ordering::Relaxed),
        }
    }
}
