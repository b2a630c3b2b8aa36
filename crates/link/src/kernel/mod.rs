//! XDP as a data plane. Control messages pass through its program to an ordinary socket.

mod counts;
mod sides;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use planecrypt_engine::SealKey;
use planecrypt_net::{Batch, InterfaceEvents, PacketOptions, PacketSocket, Poller};
use planecrypt_primitives::Aead;
use planecrypt_wire::link::{Greeting, is_control};
use planecrypt_xdp::link::{MAX_KEYS, Ports, Programs, stream_count, suites};

use self::sides::Sides;
pub use self::sides::refuse_leftovers;
use crate::carrier::{Carrier, SEND_TIMEOUT, SOCKET_READY, sender};
use crate::counters::{Counters, Reason};
use crate::error::{Error, doing};
use crate::host::has_changed;
use crate::plan::{Plan, Sealed};
use crate::plane::{Abilities, Address, Counts, Event, Failure, Path, Plane, StreamId, Survey};

pub struct Kernel {
    plan: Arc<Plan>,
    programs: Programs,
    sides: Sides,
    /// Where the programs were put. One of the two may have gone by the end.
    first_ports: Ports,
    carrier: Carrier,
    /// Sends answers, and keeps the plain side promiscuous.
    plain: PacketSocket,
    events: InterfaceEvents,
    batch: Batch,
    waiting: VecDeque<Event>,
    /// Whether the send key has been reported as worn.
    is_worn: bool,
    /// What became of the frames that passed through the socket.
    counters: Counters,
}

impl Kernel {
    /// Attaches the programs, which drop every frame until they have keys.
    pub fn open(
        plan: &Arc<Plan>,
        wire: Option<&str>,
        generic: bool,
        log: &mut dyn FnMut(&str),
    ) -> Result<Self, Error> {
        let sides = Sides::claim(plan, wire, generic)?;
        let carrier = Carrier::open(plan, 1, log)?;
        let options = PacketOptions {
            ethertype: PacketOptions::NO_ETHERTYPE,
            promiscuous: true,
            send_timeout: SEND_TIMEOUT,
            ..PacketOptions::default()
        };
        let port = carrier.wire.is_none().then_some(carrier.port);
        let mut kernel = Self {
            plan: Arc::clone(plan),
            plain: PacketSocket::open(&sides.plain, options)?,
            programs: Programs::load(port, plan.rekey_frames)?,
            first_ports: sides.ports()?,
            sides,
            batch: carrier.queues[0].batch(),
            carrier,
            events: InterfaceEvents::new()?,
            waiting: VecDeque::new(),
            is_worn: false,
            counters: Counters::default(),
        };
        if let Err(error) = kernel.programs.attach(&kernel.first_ports) {
            kernel.close()?;
            return Err(error.into());
        }
        let warnings = kernel.programs.warnings(&kernel.sides.ports()?);
        warnings.iter().for_each(|warning| log(warning));
        Ok(kernel)
    }

    /// Takes some of each kind, so that neither can hold the other up.
    fn gather(&mut self) -> Result<(), Error> {
        const LONG_FRAMES: usize = 64;

        (self.carrier.queues[0].receive(SOCKET_READY, &mut self.batch))
            .map_err(doing("read from the sealed side"))?;
        for received in self.batch.iter_mut() {
            self.counters.arrived.add(1);
            let parts = match received.source {
                Some(_) => Some((&[0; _], &*received.bytes)),
                None => received.bytes.split_first_chunk(),
            };
            match parts {
                Some((header, payload)) if is_control(payload) => {
                    self.waiting.push_back(Event::Control {
                        from: sender(header, received.source, received.destination),
                        message: payload[..payload.len().min(Greeting::MAX_LEN)].into(),
                    });
                }
                // It came by another way than the program, which alone has the replay windows.
                _ => self.counters.dropped(Reason::UnknownKey).add(1),
            }
        }
        let long = std::iter::from_fn(|| self.programs.next_long_frame());
        (self.waiting).extend(long.take(LONG_FRAMES).map(Event::TooLong));
        if !self.is_worn && self.programs.is_worn()? {
            self.is_worn = true;
            self.waiting.push_back(Event::Worn);
        }
        if has_changed(&self.events) {
            self.waiting.push_back(Event::Changed);
        }
        Ok(())
    }
}

impl Plane for Kernel {
    fn abilities(&self) -> Abilities {
        let wire = &self.sides.wire.name;
        let (carrier, place) = match self.plan.sealed {
            Sealed::Wire { .. } => ("ethernet", format!("{wire}, in XDP")),
            Sealed::Udp { .. } => {
                let place = self.carrier.place(&self.plan);
                ("udp", format!("{place} by {wire}, in XDP"))
            }
        };
        Abilities {
            engine: "xdp",
            carrier,
            place,
            suites: [Aead::ChaCha20Poly1305]
                .into_iter()
                .chain(suites())
                .collect(),
            key_ids: 0..=u16::MAX,
            max_keys: MAX_KEYS,
            admits_streams: None,
            drawn_streams: stream_count(),
            hands_over_long_frames: true,
            passes_ecn: false,
        }
    }

    fn watch(&self, poller: &mut Poller, flag: u64) {
        poller.watch(self.carrier.queues[0].socket(), flag);
        poller.watch(self.programs.doorbell(), flag);
        poller.watch(&self.events, flag);
    }

    fn next_event(&mut self) -> Result<Option<Event>, Failure> {
        if self.waiting.is_empty() {
            self.gather()?;
        }
        Ok(self.waiting.pop_front())
    }

    fn send(&mut self, to: Address, payload: &[u8]) -> bool {
        // Keepalives must not show a link as up whose frames are all lost.
        if self.sides.is_blocked(&self.carrier, to) {
            self.counters.dropped(Reason::SealedRefused).add(1);
            return false;
        }
        let (own, class) = (self.sides.wire.mac, self.plan.fixed_class);
        (self.carrier).send_payload((to, own), class, payload, &self.counters)
    }

    fn send_plain(&mut self, frame: &[u8]) {
        let _ = self.plain.send([frame]);
    }

    fn survey(&mut self, peer: Option<Address>, _: bool) -> Result<Survey, Failure> {
        self.sides.refresh()?;
        let ports = self.sides.ports()?;
        if let Some(name) = self.programs.missing_from(&ports)? {
            return Err(Failure::Lost(format!("{name} has lost the link's program")));
        }
        self.programs.follow(&ports)?;
        Ok(self.sides.survey(&self.carrier, &ports, peer))
    }

    fn set_path(&mut self, path: &Path) -> Result<(), Failure> {
        let class = self.plan.fixed_class;
        let outer = (path.peer).and_then(|peer| self.sides.outer(&self.carrier, peer, class));
        Ok(self.programs.set_path(outer, path.max_frame)?)
    }

    fn receive_under(
        &mut self,
        key: &SealKey,
        _: &[StreamId],
        until: Instant,
    ) -> Result<(), Failure> {
        Ok(self.programs.receive_under(key, until)?)
    }

    fn retire(&mut self, key_id: u16) -> Result<(), Failure> {
        Ok(self.programs.retire(|id| id == key_id)?)
    }

    fn send_under(
        &mut self,
        key: &SealKey,
        streams: &[StreamId],
        until: Instant,
    ) -> Result<bool, Failure> {
        self.programs.send_under(key, streams, until)?;
        self.waiting.retain(|event| !matches!(event, Event::Worn));
        self.is_worn = false;
        Ok(true)
    }

    fn stop_sending(&mut self) -> Result<(), Failure> {
        Ok(self.programs.stop_sending()?)
    }

    fn reset(&mut self) -> Result<(), Failure> {
        self.programs.forget()?;
        self.sides.refresh()?;
        let attached = self.programs.attach(&self.sides.ports()?);
        attached.map_err(|error| Failure::Lost(error.to_string()))
    }

    fn counts(&mut self) -> Counts {
        let mut counts = Counts::default();
        self.counters.add_to(&mut counts);
        counts::add_kernels(&self.programs, &self.carrier, &mut counts);
        counts
    }

    fn close(&mut self) -> Result<(), Error> {
        self.programs.forget()?;
        self.sides.release(&self.programs, &self.first_ports)
    }
}
