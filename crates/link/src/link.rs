//! What the threads of a running link share.

use std::collections::VecDeque;
use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use planecrypt_engine::{Opener, ReplayFilter, SealKey, Secret};
use planecrypt_net::{Interface, Poller, Waker};
use planecrypt_primitives::Kernel;
use planecrypt_wire::ethernet;

use crate::carrier::Carrier;
use crate::counters::Counters;
use crate::error::{Error, doing};
use crate::plain::Plain;
use crate::plan::Plan;
use crate::session::Address;
use crate::status::State;

/// A thread that panics stops the link, so a poisoned lock needs no care.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, and then clears the part of the stack where it may have left copies of keys.
pub fn leaving_no_keys<T>(work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn further_down<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let result = further_down(work);
    zeroize::zeroize_stack::<{ 256 << 10 }>();
    result
}

pub struct SendKey {
    pub key: SealKey,
    /// The frames that all workers together have sealed under it.
    pub sealed: AtomicU64,
}

/// All that a worker needs to move frames. Each worker has a copy, and takes no lock to read it.
#[derive(Clone)]
pub struct Keys {
    pub send: Option<Arc<SendKey>>,
    pub opener: Opener,
    /// One for each receive key. Workers share them, since a replay may arrive on any queue.
    pub filters: Vec<(u16, Arc<Mutex<ReplayFilter>>)>,
    pub peer: Option<Address>,
    pub own_mac: ethernet::Address,
    /// The longest plain frame that both ends and the path can carry.
    pub max_frame: usize,
    /// The bits of a packet's traffic class that its datagram takes.
    pub inherited_class: u8,
}

/// What the control thread knows, for the status.
#[derive(Default)]
pub struct Health {
    pub state: State,
    pub problem: Option<String>,
    pub handshakes: u64,
    pub key_since: Option<Instant>,
}

pub struct Queue {
    pub plain: Plain,
    pub waker: Waker,
    pub counters: Counters,
}

pub struct Link {
    pub plan: Plan,
    /// The plain side, as it was at the start.
    pub interface: Interface,
    pub queues: Vec<Queue>,
    pub carrier: Carrier,
    keys: Mutex<Keys>,
    /// Counts the changes to `keys`.
    generation: AtomicU64,
    /// Control messages on their way from the workers.
    pub inbox: Mutex<VecDeque<(Address, Vec<u8>)>>,
    pub control_waker: Waker,
    pub control_counters: Counters,
    pub health: Mutex<Health>,
    stopping: AtomicBool,
    /// Readable from the moment that the link stops.
    pub stopped: Waker,
}

impl Link {
    pub fn open(plan: Plan, secret: &Secret, log: &mut dyn FnMut(&str)) -> Result<Self, Error> {
        let waker = || Waker::new().map_err(doing("make an eventfd"));
        let (interface, plains) = Plain::open(&plan, secret)?;
        if plains.len() < plan.queues {
            log("using one queue: the device was made without multi_queue");
        }
        let carrier = Carrier::open(&plan, plains.len(), log)?;
        let queue = |plain| {
            Ok(Queue {
                plain,
                waker: waker()?,
                counters: Counters::default(),
            })
        };
        let keys = Keys {
            send: None,
            opener: Opener::new(Kernel::best()),
            filters: Vec::new(),
            peer: None,
            own_mac: [0; 6],
            max_frame: 0,
            inherited_class: plan.inherited_class,
        };
        Ok(Self {
            plan,
            interface,
            queues: plains
                .into_iter()
                .map(queue)
                .collect::<Result<_, Error>>()?,
            carrier,
            keys: Mutex::new(keys),
            generation: AtomicU64::new(1),
            inbox: Mutex::default(),
            control_waker: waker()?,
            control_counters: Counters::default(),
            health: Mutex::default(),
            stopping: AtomicBool::new(false),
            stopped: waker()?,
        })
    }

    pub fn keys(&self) -> MutexGuard<'_, Keys> {
        lock(&self.keys)
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// Changes the keys. A worker sees the change before any frame that arrives after it.
    pub fn publish(&self, change: impl FnOnce(&mut Keys)) {
        change(&mut self.keys());
        self.generation.fetch_add(1, Ordering::Release);
        self.queues.iter().for_each(|queue| queue.waker.wake());
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Release);
        self.stopped.wake();
    }

    /// Waits for `fd` to be readable. False means that the link stopped or the time ran out.
    pub fn wait_for(&self, fd: impl AsFd, timeout: Option<Duration>) -> io::Result<bool> {
        let mut poller = Poller::default();
        poller.watch(fd, 1);
        poller.watch(&self.stopped, 0);
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if self.is_stopping() || left == Some(Duration::ZERO) {
                return Ok(false);
            } else if poller.wait(left)? != 0 {
                return Ok(true);
            }
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Acquire)
    }
}
