//! The client: one request at a time, until the switch says what became of it.

use std::io;

use planecrypt_engine::{Opener, Sealer};
use planecrypt_primitives::Kernel;
use planecrypt_program::cpu;
use planecrypt_wire::channel::{Kind, Message, SLOTS};
use planecrypt_wire::ethernet::Address;

use crate::error::random;
use crate::{Batch, Error, Keys};

/// The times that a request is sent before the client gives up.
const TRIES: usize = 8;
/// The times that other clients may commit first.
const RACES: usize = 64;

/// A way to a switch. It may lose, repeat, reorder and change frames.
pub trait Transport {
    /// Sends an Ethernet frame.
    fn send(&mut self, frame: &[u8]) -> io::Result<()>;
    /// The next frame, or none once it is time to send again.
    fn receive(&mut self) -> io::Result<Option<Vec<u8>>>;
}

/// Reads and writes one switch's registers. It keeps nothing on disk, and any number may run.
#[derive(Debug)]
pub struct Client<T> {
    /// The way to the switch.
    pub transport: T,
    sealer: Sealer,
    opener: Opener,
    reply_key: u16,
    addresses: (Address, Address),
    ticket: u32,
    /// None before the first reply, and after a request whose fate is unknown.
    known: Option<Known>,
}

/// What the switch's last reply said.
#[derive(Clone, Copy, Debug)]
struct Known {
    epoch: u64,
    commits: u32,
    slot: u16,
    noted: u32,
}

impl<T: Transport> Client<T> {
    /// A client with a fresh stream id. It sends nothing until it is asked to.
    pub fn new(transport: T, keys: &Keys) -> Result<Self, Error> {
        let (sealer, opener) = (sealer(keys)?, opener(keys));
        let addresses = ([2, 0, 0, 0, 0, 2], [2, 0, 0, 0, 0, 1]);
        Ok(Self {
            transport,
            sealer,
            opener,
            reply_key: keys.0.reply.id,
            addresses,
            ticket: random()? as u32,
            known: None,
        })
    }

    /// Sets the switch's hardware address, and the one that it replies to.
    pub fn set_addresses(&mut self, switch: Address, own: Address) {
        self.addresses = (switch, own);
    }

    /// Moves to keys that the switch has been given.
    pub fn set_keys(&mut self, keys: &Keys) -> Result<(), Error> {
        (self.sealer, self.opener) = (sealer(keys)?, opener(keys));
        self.reply_key = keys.0.reply.id;
        Ok(())
    }

    /// Reads any number of registers. Neighbours in the list share a packet if their banks differ.
    pub fn read(&mut self, registers: &[usize]) -> Result<Vec<u32>, Error> {
        let mut packets = Vec::<(Batch, Vec<usize>)>::new();
        for &register in registers {
            match packets
                .last_mut()
                .and_then(|last| Some((last.0.read(register).ok()?, last)))
            {
                Some((batch, last)) => {
                    last.0 = batch;
                    last.1.push(register);
                }
                None => packets.push((Batch::default().read(register)?, vec![register])),
            }
        }
        let mut values = Vec::new();
        for (batch, registers) in packets {
            let reply = self.commit(batch)?.ok_or(Error::Unknown)?;
            values.extend(
                registers
                    .into_iter()
                    .filter_map(|register| reply.value(register)),
            );
        }
        Ok(values)
    }

    /// Writes registers of different banks, all at once and exactly once.
    pub fn write(&mut self, values: &[(usize, u32)]) -> Result<(), Error> {
        let batch = values
            .iter()
            .try_fold(Batch::default(), |batch, &(register, value)| {
                batch.write(register, value)
            })?;
        self.commit(batch).map(drop)
    }

    /// Runs a batch exactly once, and gives it back with the values that it read. If it writes too,
    /// and the reply with those values was lost, it has committed but nothing is given back.
    pub fn commit(&mut self, batch: Batch) -> Result<Option<Batch>, Error> {
        for _ in 0..RACES {
            let known = match self.known.take() {
                Some(known) => known,
                None => self.greet()?,
            };
            if known.epoch == 0 || known.commits == u32::MAX {
                return Err(Error::NeedsEpoch);
            }
            let reply = self.exchange(known, batch)?;
            let Message {
                epoch,
                commits,
                noted,
                ticket,
                ..
            } = reply;
            if reply.kind == Kind::DoneReply {
                self.known = Some(Known {
                    commits: commits + 1,
                    noted: ticket,
                    ..known
                });
                return Ok(Some(Batch(reply.operations)));
            }
            // The count has passed the request by, so no copy of it can commit later.
            let is_committed = match batch.writes() {
                true if epoch != known.epoch => return Err(Error::Restarted),
                true if noted != ticket && noted != known.noted => return Err(Error::Unknown),
                writes => writes && noted == ticket,
            };
            self.known = Some(Known {
                epoch,
                commits,
                noted,
                ..known
            });
            if is_committed {
                return Ok(None);
            }
        }
        Err(Error::Busy)
    }

    /// Picks a slot and learns the switch's state, with a request that cannot commit.
    fn greet(&mut self) -> Result<Known, Error> {
        let slot = (random()? % SLOTS as u64) as u16;
        // The reply repeats the sequence number and the ticket, so no old one can pass for it.
        let challenge = Known {
            epoch: 0,
            commits: random()? as u32,
            slot,
            noted: 0,
        };
        let Message {
            epoch,
            commits,
            noted,
            ..
        } = self.exchange(challenge, Batch::default())?;
        Ok(Known {
            epoch,
            commits,
            slot,
            noted,
        })
    }

    /// Sends one request, under a new nonce each time, until a reply to it comes.
    fn exchange(&mut self, known: Known, batch: Batch) -> Result<Message, Error> {
        self.ticket = self.ticket.wrapping_add(1);
        if self.ticket == known.noted {
            self.ticket = self.ticket.wrapping_add(1);
        }
        let request = Message {
            reply_key: self.reply_key,
            slot: known.slot,
            epoch: known.epoch,
            sequence: known.commits,
            ticket: self.ticket,
            operations: batch.0,
            ..Message::default()
        };
        let name = |message: &Message| (message.slot, message.sequence, message.ticket);
        for _ in 0..TRIES {
            self.send(&request)?;
            while let Some(frame) = self.transport.receive()? {
                if let Some(reply) =
                    open_reply(&self.opener, &frame).filter(|reply| name(reply) == name(&request))
                {
                    return Ok(reply);
                }
            }
        }
        Err(Error::NoReply(TRIES))
    }

    fn send(&mut self, request: &Message) -> Result<(), Error> {
        let (switch, own) = self.addresses;
        self.sealer.set_addresses(switch, own);
        let sealed = cpu::apply(&request.frame(switch, own), |it| self.sealer.seal(it));
        Ok(self.transport.send(&sealed.ok_or(Error::NoRandomness)?)?)
    }
}

/// The message in a frame, if it is an authentic reply.
pub fn open_reply(opener: &Opener, frame: &[u8]) -> Option<Message> {
    Message::parse(&cpu::open(opener, frame)?)
        .filter(|it| matches!(it.kind, Kind::DoneReply | Kind::StaleReply))
}

/// What opens a switch's replies.
pub fn opener(keys: &Keys) -> Opener {
    cpu::opener([keys.0.reply.clone()])
}

fn sealer(keys: &Keys) -> Result<Sealer, Error> {
    Sealer::new(Kernel::best(), keys.0.request.clone()).map_err(|_| Error::NoRandomness)
}
