//! The workers as a data plane.
//!
//! They end with the process, whose timers retire each key, so they need no clock of their own.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use planecrypt_engine::{Reason as _, ReplayFilter, SealKey, Secret};
use planecrypt_net::inet::ecn;
use planecrypt_net::{InterfaceEvents, Offload, Poller};
use planecrypt_primitives::Aead;

use super::shared::{Queue, SendKey, Shared};
use super::survey::Surveyor;
use crate::QueueStatus;
use crate::counters::{Counters, Reason};
use crate::error::{Error, doing};
use crate::host::has_changed;
use crate::link::{StopOnDrop, lock};
use crate::plan::Plan;
use crate::plane::{Abilities, Address, Counts, Event, Failure, Path, Plane, StreamId, Survey};
use crate::session::MAX_SESSIONS;

/// How far behind the newest frame of its stream a frame may arrive.
const REPLAY_WINDOW: u32 = 8192;

pub struct Workers {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<Result<(), Error>>>,
    events: InterfaceEvents,
    surveyor: Surveyor,
    /// The suite of each receive key.
    suites: HashMap<u16, Aead>,
    /// Whether the send key has been reported as worn.
    is_worn: bool,
    /// What could not be sent for the control thread.
    unsent: Counters,
}

impl Workers {
    /// Opens both sides, and starts a thread for each queue.
    pub fn open(
        plan: Arc<Plan>,
        secret: &Secret,
        log: &mut dyn FnMut(&str),
    ) -> Result<Self, Error> {
        let mut workers = Self {
            events: InterfaceEvents::new()?,
            shared: Arc::new(Shared::open(plan, secret, log)?),
            threads: Vec::new(),
            surveyor: Surveyor::default(),
            suites: HashMap::new(),
            is_worn: false,
            unsent: Counters::default(),
        };
        let (plan, interface) = (&workers.shared.plan, &workers.shared.interface);
        if !plan.tap && !interface.up {
            let name = &plan.name;
            log(&format!(
                "the plain side is down: run `ip link set {name} up`"
            ));
        }
        for index in 0..workers.shared.queues.len() {
            let shared = Arc::clone(&workers.shared);
            let job = move || {
                let _stop = StopOnDrop(&shared.stop);
                super::work(&shared, index)
            };
            let thread = thread::Builder::new().name(format!("queue {index}"));
            let started = thread.spawn(job).map_err(doing("start a thread"))?;
            workers.threads.push(started);
        }
        Ok(workers)
    }

    fn next_message(&self) -> Option<Event> {
        let (from, message) = lock(&self.shared.inbox).pop_front()?;
        Some(Event::Control { from, message })
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.shared.stop.set();
        self.threads.drain(..).for_each(|it| drop(it.join()));
    }
}

impl Plane for Workers {
    fn abilities(&self) -> Abilities {
        let shared = &self.shared;
        Abilities {
            engine: "cpu",
            carrier: shared.carrier.kind(),
            place: shared.carrier.place(&shared.plan),
            suites: [&[Aead::ChaCha20Poly1305], Aead::ALL].concat(),
            key_ids: 0..=u16::MAX,
            max_keys: MAX_SESSIONS,
            admits_streams: None,
            drawn_streams: shared.queues.len(),
            hands_over_long_frames: false,
            passes_ecn: true,
        }
    }

    fn watch(&self, poller: &mut Poller, flag: u64) {
        poller.watch(&self.shared.control_waker, flag);
        poller.watch(&self.shared.stop.waker, flag);
        poller.watch(&self.events, flag);
    }

    fn next_event(&mut self) -> Result<Option<Event>, Failure> {
        if self.shared.stop.is_set() {
            self.close()?;
            return Err(Error::Plane("a worker has ended".into()).into());
        }
        self.shared.control_waker.reset();
        let is_worn =
            |key: &Arc<SendKey>| key.sealed.load(Relaxed) >= self.shared.plan.rekey_frames;
        if !self.is_worn && self.shared.keys().send.as_ref().is_some_and(is_worn) {
            self.is_worn = true;
            return Ok(Some(Event::Worn));
        }
        if has_changed(&self.events) {
            self.surveyor.forget_bridge();
            return Ok(Some(Event::Changed));
        }
        Ok(self.next_message())
    }

    fn send(&mut self, to: Address, payload: &[u8]) -> bool {
        let (carrier, class) = (&self.shared.carrier, self.shared.plan.fixed_class);
        carrier.send_payload((to, self.surveyor.last.mac), class, payload, &self.unsent)
    }

    fn send_plain(&mut self, frame: &[u8]) {
        let _ = self.shared.queues[0]
            .plain
            .send(Offload::default(), [frame]);
    }

    fn survey(&mut self, peer: Option<Address>, is_seeking: bool) -> Result<Survey, Failure> {
        Ok(self.surveyor.survey(&self.shared, peer, is_seeking)?)
    }

    fn set_path(&mut self, path: &Path) -> Result<(), Failure> {
        let shared = &self.shared;
        let carries_ecn = path.peer_takes_ecn && shared.carrier.wire.is_none();
        let class = shared.plan.inherited_class | if carries_ecn { ecn::MASK } else { 0 };
        let new = (path.peer, path.max_frame, self.surveyor.last.mac, class);
        let old = {
            let keys = shared.keys();
            (
                keys.peer,
                keys.max_frame,
                keys.own_mac,
                keys.inherited_class,
            )
        };
        if new != old {
            shared.publish(|keys| {
                (
                    keys.peer,
                    keys.max_frame,
                    keys.own_mac,
                    keys.inherited_class,
                ) = new;
            });
        }
        if shared.plan.tap {
            self.surveyor.fit_tap(&shared.interface, path)?;
        }
        Ok(())
    }

    fn receive_under(&mut self, key: &SealKey, _: &[StreamId], _: Instant) -> Result<(), Failure> {
        let filter = Arc::new(Mutex::new(ReplayFilter::with_reach(REPLAY_WINDOW)));
        self.suites.insert(key.id, key.suite);
        self.shared.publish(|keys| {
            keys.opener.insert(key.clone());
            keys.filters.push((key.id, filter));
        });
        Ok(())
    }

    fn retire(&mut self, key_id: u16) -> Result<(), Failure> {
        if let Some(suite) = self.suites.remove(&key_id) {
            self.shared.publish(|keys| {
                keys.opener.remove(suite, key_id);
                keys.filters.retain(|(id, _)| *id != key_id);
            });
        }
        Ok(())
    }

    fn send_under(
        &mut self,
        key: &SealKey,
        streams: &[StreamId],
        _: Instant,
    ) -> Result<bool, Failure> {
        let key = Arc::new(SendKey {
            key: key.clone(),
            streams: streams.into(),
            sealed: 0.into(),
        });
        self.shared.publish(|keys| keys.send = Some(key));
        self.is_worn = false;
        Ok(true)
    }

    fn stop_sending(&mut self) -> Result<(), Failure> {
        self.shared.publish(|keys| keys.send = None);
        Ok(())
    }

    fn reset(&mut self) -> Result<(), Failure> {
        let ids: Vec<_> = self.suites.keys().copied().collect();
        ids.into_iter().try_for_each(|id| self.retire(id))?;
        self.stop_sending()
    }

    fn counts(&mut self) -> Counts {
        let (shared, mut counts) = (&self.shared, Counts::default());
        self.unsent.add_to(&mut counts);
        for Queue { counters, .. } in &shared.queues {
            counters.add_to(&mut counts);
            counts.queues.push(QueueStatus {
                sealed_frames: counters.sealed_frames.get(),
                opened_frames: counters.opened_frames.get(),
            });
        }
        let sealed_overrun = shared.carrier.queues.iter().map(|it| it.drops()).sum();
        let plain_overrun = if shared.plan.tap {
            let now = shared.interface.refreshed();
            (now.map_or(0, |tap| tap.transmit_drops))
                .saturating_sub(shared.interface.transmit_drops)
        } else {
            shared.queues.iter().map(|it| it.plain.drops()).sum()
        };
        counts.add_drops(Reason::SealedOverrun.name(), sealed_overrun);
        counts.add_drops(Reason::PlainOverrun.name(), plain_overrun);
        counts
    }

    fn close(&mut self) -> Result<(), Error> {
        self.shared.stop.set();
        let joined = self.threads.drain(..).map(|thread| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        joined.fold(Ok(()), Result::and)
    }
}
