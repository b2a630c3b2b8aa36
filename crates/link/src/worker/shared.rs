//! What the workers share with each other, and with the control thread.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use planecrypt_engine::{Opener, ReplayFilter, SealKey, Secret};
use planecrypt_net::{Interface, Waker};
use planecrypt_primitives::Kernel;
use planecrypt_wire::ethernet;

use crate::Error;
use crate::carrier::Carrier;
use crate::counters::Counters;
use crate::link::{Stop, lock, waker};
use crate::plain::Plain;
use crate::plan::Plan;
use crate::plane::{Address, StreamId};

pub struct SendKey {
    pub key: SealKey,
    /// One for each worker, which makes one sealer of it.
    pub streams: Vec<StreamId>,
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

pub struct Queue {
    pub plain: Plain,
    pub waker: Waker,
    pub counters: Counters,
}

pub struct Shared {
    pub plan: Arc<Plan>,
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
    pub stop: Stop,
}

impl Shared {
    pub fn open(
        plan: Arc<Plan>,
        secret: &Secret,
        log: &mut dyn FnMut(&str),
    ) -> Result<Self, Error> {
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
            stop: Stop::new()?,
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
}
