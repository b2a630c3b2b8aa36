//! Ends the loops of a running controller, verifier or prover.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A flag that threads can sleep on.
#[derive(Default)]
pub struct Stop {
    set: Mutex<bool>,
    changed: Condvar,
}

impl Stop {
    /// Asks every loop that watches this flag to return.
    pub fn set(&self) {
        *lock(&self.set) = true;
        self.changed.notify_all();
    }

    /// Whether it has been set.
    pub fn is_set(&self) -> bool {
        *lock(&self.set)
    }

    /// Sleeps for `duration` or until the flag is set, and tells whether it is.
    pub fn wait(&self, duration: Duration) -> bool {
        let waited = self
            .changed
            .wait_timeout_while(lock(&self.set), duration, |set| !*set);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Sets the flag when the guard goes, so that one thread's end or panic stops the others.
    pub(crate) fn on_drop(&self) -> impl Drop + '_ {
        struct Guard<'a>(&'a Stop);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.set();
            }
        }
        Guard(self)
    }

    /// Runs each task on a thread of its own until one ends, then stops the rest.
    pub fn run_all(&self, tasks: Vec<Task<'_>>) -> anyhow::Result<()> {
        std::thread::scope(|scope| {
            let spawn = |task: Task<'_>| {
                let _guard = self.on_drop();
                task()
            };
            let threads: Vec<_> = tasks
                .into_iter()
                .map(|task| scope.spawn(move || spawn(task)))
                .collect();
            threads.into_iter().try_for_each(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }
}

/// Work for [`Stop::run_all`].
pub type Task<'a> = Box<dyn FnOnce() -> anyhow::Result<()> + Send + 'a>;

/// Locks without a second panic: the first one already stops the process.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
