//! A lock that threads take in the order of their tickets.

use std::sync::{Condvar, Mutex, PoisonError};

pub struct Turns<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    value: T,
    /// The ticket whose turn it is, or `None` once the turns have been called off.
    current: Option<u64>,
    waiting: usize,
}

impl<T> Turns<T> {
    /// Starts with the turn of ticket 0.
    pub fn new(value: T) -> Self {
        let state = State {
            value,
            current: Some(0),
            waiting: 0,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    /// Waits for the turn of `ticket` and runs `work`. An error calls off all later turns.
    /// Gives `Ok(false)` if this turn was called off.
    pub fn take<E>(
        &self,
        ticket: u64,
        work: impl FnOnce(&mut T) -> Result<(), E>,
    ) -> Result<bool, E> {
        let Ok(mut state) = self.state.lock() else {
            return Ok(false);
        };
        state.waiting += 1;
        let is_early = |state: &mut State<T>| state.current.is_some_and(|now| now != ticket);
        let Ok(mut state) = self.changed.wait_while(state, is_early) else {
            return Ok(false);
        };
        state.waiting -= 1;
        if state.current.is_none() {
            return Ok(false);
        }
        let result = work(&mut state.value);
        state.current = result.is_ok().then_some(ticket + 1);
        if state.waiting > 0 {
            self.changed.notify_all();
        }
        result.map(|()| true)
    }

    /// A guard that calls off the turns if its thread panics, so that no other waits for ever.
    pub fn guard(&self) -> impl Drop {
        Guard(self)
    }

    pub fn into_inner(self) -> T {
        self.state
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .value
    }
}

struct Guard<'a, T>(&'a Turns<T>);

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0
                .state
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .current = None;
            self.0.changed.notify_all();
        }
    }
}
