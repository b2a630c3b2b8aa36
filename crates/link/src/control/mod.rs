//! The control thread: it runs the handshake against the real clock and the real sockets.

mod names;
mod problems;
mod survey;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use planecrypt_engine::{ReplayFilter, SealKey, Secret};
use planecrypt_net::inet::ecn;
use planecrypt_net::{InterfaceEvents, Poller, StopSignals};
use planecrypt_primitives::Key;
use planecrypt_wire::link::{Message, Terms};
use planecrypt_wire::sealed;

use self::names::Resolver;
use self::problems::Problems;
use self::survey::Survey;
use crate::address::Peer;
use crate::carrier::outer_header;
use crate::error::{Error, doing};
use crate::key_log::KeyWriter;
use crate::link::{Link, SendKey, leaving_no_keys, lock};
use crate::plan::Sealed;
use crate::session::{Action, Address, Machine, Settings};
use crate::status::State;

/// How far behind the newest frame of its stream a frame may arrive.
const REPLAY_WINDOW: u32 = 8192;
/// A route's MTU changes without an event.
const SURVEY_INTERVAL: Duration = Duration::from_secs(2);

const SIGNALLED: u64 = 1;
const WOKEN: u64 = 2;
const INTERFACES_CHANGED: u64 = 4;

pub struct Control<'a> {
    link: &'a Link,
    machine: Machine,
    key_log: Option<KeyWriter>,
    log: &'a mut dyn FnMut(&str),
    problems: Problems,
    survey: Survey,
    events: InterfaceEvents,
    /// If the peer is given by name.
    resolver: Option<Resolver>,
}

impl<'a> Control<'a> {
    /// Sets the plain side's MTU, and brings a TAP device up.
    pub fn new(
        link: &'a Link,
        secret: &Secret,
        key_log: Option<KeyWriter>,
        log: &'a mut dyn FnMut(&str),
    ) -> Result<Self, Error> {
        let (peers, resolver) = match &link.plan.sealed {
            Sealed::Wire { .. } => (vec![Address::Ethernet([0xff; 6])], None),
            Sealed::Udp { listen, peer } => match peer {
                Some(Peer::Address(peer)) => (vec![Address::udp(*peer)], None),
                Some(Peer::Name(name)) => (Vec::new(), Some(Resolver::new(name, *listen)?)),
                None => (Vec::new(), None),
            },
        };
        let suite = sealed::suite_number(link.plan.suite);
        let settings = Settings {
            suite,
            terms: Terms::default(),
            peers,
            rekey_after: link.plan.rekey_after,
        };
        let mut control = Self {
            link,
            machine: Machine::new(secret, settings, Instant::now())?,
            key_log,
            log,
            problems: Problems::default(),
            survey: Survey::default(),
            events: InterfaceEvents::new()?,
            resolver,
        };
        control.survey(Instant::now())?;
        if link.plan.tap {
            link.interface.set_up()?;
        }
        Ok(control)
    }

    /// Runs until a signal comes or the link stops.
    pub fn run(mut self, signals: &StopSignals) -> Result<(), Error> {
        let link = self.link;
        let mut poller = Poller::default();
        poller.watch(signals, SIGNALLED);
        poller.watch(&link.stopped, SIGNALLED);
        poller.watch(&link.control_waker, WOKEN);
        poller.watch(&self.events, INTERFACES_CHANGED);
        if let Some(resolver) = &self.resolver {
            poller.watch(resolver.waker(), WOKEN);
        }
        let (mut ready, mut surveyed) = (0, Instant::now());
        while ready & SIGNALLED == 0 {
            let now = Instant::now();
            if ready & INTERFACES_CHANGED != 0 || now >= surveyed + SURVEY_INTERVAL {
                self.events.reset();
                if ready & INTERFACES_CHANGED != 0 {
                    self.survey.forget_bridge();
                }
                self.survey(now)?;
                surveyed = now;
            }
            link.control_waker.reset();
            let deadline = leaving_no_keys(|| self.turn(now))?;
            let timeout =
                deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            ready = poller.wait(timeout).map_err(doing("wait for the peer"))?;
        }
        Ok(())
    }

    /// Does all that is due, and returns when more will be.
    fn turn(&mut self, now: Instant) -> Result<Option<Instant>, Error> {
        let inbox = std::mem::take(&mut *lock(&self.link.inbox));
        for (from, message) in inbox {
            self.receive(now, from, &message)?;
        }
        self.watch_traffic();
        let next_look_up = self.resolve(now);
        let deadline = self.machine.tick(now)?;
        self.act(now)?;
        Ok(deadline.into_iter().chain(next_look_up).min())
    }

    fn receive(&mut self, now: Instant, from: Address, message: &[u8]) -> Result<(), Error> {
        let from = self.machine.sender(from);
        let counters = &self.link.control_counters;
        match self.machine.receive(now, from, message)? {
            Some(reason) => counters.dropped(reason).add(1),
            None => counters.control.add(1),
        }
        self.act(now)
    }

    fn watch_traffic(&mut self) {
        let limit = self.link.plan.rekey_frames;
        if self
            .link
            .keys()
            .send
            .as_ref()
            .is_some_and(|key| key.sealed.load(Relaxed) >= limit)
        {
            self.machine.rekey();
        }
    }

    fn act(&mut self, now: Instant) -> Result<(), Error> {
        let link = self.link;
        while let Some(action) = self.machine.next_action() {
            match action {
                Action::Send {
                    to,
                    message,
                    trailer,
                } => self.send(to, &message, &trailer),
                Action::ReceiveUnder { key_id, key } => {
                    let (key, filter) = (
                        self.logged(key_id, &key),
                        ReplayFilter::with_reach(REPLAY_WINDOW),
                    );
                    link.publish(|keys| {
                        keys.opener.insert(key);
                        keys.filters.push((key_id, Arc::new(Mutex::new(filter))));
                    });
                }
                Action::SendUnder { key_id, key } => {
                    let key = SendKey {
                        key: self.logged(key_id, &key),
                        sealed: 0.into(),
                    };
                    link.publish(|keys| keys.send = Some(Arc::new(key)));
                    let mut health = lock(&link.health);
                    health.handshakes += 1;
                    health.key_since = Some(now);
                }
                Action::Retire { key_id } => link.publish(|keys| {
                    keys.opener.remove(link.plan.suite, key_id);
                    keys.filters.retain(|(id, _)| *id != key_id);
                }),
                Action::StopSending => {
                    link.publish(|keys| keys.send = None);
                    lock(&link.health).key_since = None;
                }
                Action::Peer { address, max_frame } => {
                    link.publish(|keys| keys.peer = Some(address));
                    self.survey.peer_max_frame = Some(max_frame);
                    self.survey(now)?;
                }
                Action::PeerTakesEcn(takes) => {
                    let ecn = if takes && link.carrier.wire.is_none() {
                        ecn::MASK
                    } else {
                        0
                    };
                    link.publish(|keys| keys.inherited_class = link.plan.inherited_class | ecn);
                }
                Action::PathLimit(limit) => {
                    self.survey.path_limit = limit;
                    self.survey(now)?;
                    let mtu = link.status().mtu;
                    (self.log)(&match limit {
                        Some(_) => format!("the path drops long packets in silence: MTU {mtu}"),
                        None => format!("the path's limit is lifted: MTU {mtu}"),
                    });
                }
                Action::Up => self.enter(State::Up),
                Action::Down => self.enter(State::Down),
                Action::Problem(problem) => self.report(now, problem),
            }
        }
        Ok(())
    }

    /// A message that cannot be sent is as good as lost, and the machine repeats it.
    fn send(&self, to: Address, message: &Message, trailer: &[u8]) {
        let mac = if let Address::Ethernet(mac) = to {
            mac
        } else {
            [0; 6]
        };
        let frame = [
            &outer_header(mac, self.survey.terms.mac)[..],
            &message.encode(),
            trailer,
        ]
        .concat();
        let sent = self.link.carrier.queues[0].send(
            to,
            self.link.plan.fixed_class,
            [frame.as_slice()].into_iter(),
        );
        self.link.control_counters.unsent(&sent);
    }

    fn logged(&mut self, id: u16, key: &Key) -> SealKey {
        let key = SealKey {
            suite: self.link.plan.suite,
            id,
            key: key.clone(),
        };
        if let Some(Err(error)) = self.key_log.as_mut().map(|key_log| key_log.append(&key)) {
            (self.log)(&format!("no more keys will be logged: {error}"));
            self.key_log = None;
        }
        key
    }

    fn enter(&mut self, state: State) {
        self.problems = Problems::default();
        let mut health = lock(&self.link.health);
        (health.state, health.problem) = (state, None);
        drop(health);
        let status = self.link.status();
        let peer = status.peer.unwrap_or_default();
        (self.log)(&match state {
            State::Up => format!("up: peer {peer}, MTU {}", status.mtu),
            _ => format!("down: {peer} has stopped answering"),
        });
    }
}
