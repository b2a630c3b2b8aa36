//! The three ways from the controller to the switch, their delays, and the party on the path.

use std::io;

use planecrypt_compiler::Program;
use planecrypt_in_band::{Batch, Client, Error, Keys, Transport, open_reply, opener};
use planecrypt_p4sim::Value;
use planecrypt_simulation::{FRONT_PORT, Simulated};
use planecrypt_wire::channel::{self, BANKS, Code, Message};
use planecrypt_wire::{query, sealed};

use crate::{Control, ROWS};

/// From the thesis: a control processor does 10,000 to 100,000 operations a second. This is the first.
const OUT_OF_BAND_OPERATION: f64 = 100e-6;
/// From the thesis: 12.23 µs for 18 passes through a Tofino, at two rounds a pass.
const PASS: f64 = 12.23e-6 / 18.0;
/// Assumed: the controller's own turnaround, and the wire.
const TURNAROUND: f64 = 20e-6;
/// The party on the path alters one control packet in this many, and replays another.
const INTERVAL: u64 = 5;

/// The wire, with the party on it if there is one.
struct Wire {
    switch: Simulated,
    is_watched: bool,
    /// The passes of the controller's packets and their replies.
    passes: u64,
    sent: u64,
    altered: u64,
    replayed: u64,
    recorded: Option<Vec<u8>>,
}

impl Wire {
    /// Carries a frame whose control message starts at `start`, and gives the replies.
    fn carry(&mut self, port: u16, frame: &[u8], start: usize) -> io::Result<Vec<Vec<u8>>> {
        let (simulation, mut frame) = (&mut self.switch.simulation, frame.to_vec());
        self.sent += 1;
        if self.is_watched && self.sent.is_multiple_of(INTERVAL) {
            if let Some(old) = self.recorded.replace(frame.clone()) {
                simulation
                    .send(port, &old, false)
                    .map_err(io::Error::other)?;
                self.replayed += 1;
            }
            frame[start + channel::word(query::VALUE_BANKS.start).start] ^= 0x80;
            self.altered += 1;
        }
        let (outcome, _) = simulation
            .send(port, &frame, false)
            .map_err(io::Error::other)?;
        self.passes += outcome.recirculations as u64 + 1;
        Ok(outcome
            .frames
            .into_iter()
            .map(|frame| frame.bytes)
            .collect())
    }
}

struct Sealed {
    wire: Wire,
    replies: Vec<Vec<u8>>,
}

impl Transport for Sealed {
    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        self.replies = self.wire.carry(FRONT_PORT, frame, sealed::HEADER_LEN)?;
        Ok(())
    }

    fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.replies.pop())
    }
}

pub struct Path {
    client: Client<Sealed>,
    control: Control,
    keys: Keys,
    loop_port: u16,
    commits: u32,
}

impl Path {
    pub fn new(
        switch: Simulated,
        program: &Program,
        keys: &Keys,
        control: Control,
        is_watched: bool,
    ) -> Result<Self, Error> {
        let wire = Wire {
            switch,
            is_watched,
            passes: 0,
            sent: 0,
            altered: 0,
            replayed: 0,
            recorded: None,
        };
        let client = Client::new(
            Sealed {
                wire,
                replies: Vec::new(),
            },
            keys,
        )?;
        Ok(Self {
            client,
            control,
            keys: keys.clone(),
            loop_port: program.report.recirculation_ports[0],
            commits: 0,
        })
    }

    /// The packets that were altered, and those that were replayed.
    pub fn interference(&self) -> (u64, u64) {
        let wire = &self.client.transport.wire;
        (wire.altered, wire.replayed)
    }

    /// The switch's answer to a query, if it has one.
    pub fn ask(&mut self, row: usize, key: u32) -> io::Result<Option<u64>> {
        let simulation = &mut self.wire().switch.simulation;
        let (outcome, _) = simulation
            .send(FRONT_PORT, &query::get(row as u16, key), false)
            .map_err(io::Error::other)?;
        Ok(outcome
            .frames
            .first()
            .and_then(|frame| query::hit(&frame.bytes)))
    }

    /// The key and the value in each row.
    pub fn rows(&mut self) -> io::Result<Vec<(u32, u64)>> {
        let switch = &self.wire().switch;
        let read = |row: usize| {
            let word = |bank| switch.register(row * BANKS + bank);
            let first = query::VALUE_BANKS.start;
            let value = u64::from(word(first)?) << 32 | u64::from(word(first + 1)?);
            Ok((word(query::KEY_BANK)?, value))
        };
        (0..ROWS).map(read).collect()
    }

    /// The reply, and the seconds that it took.
    pub fn commit(&mut self, batch: Batch) -> Result<(Batch, f64), Error> {
        match self.control {
            Control::OutOfBand => Ok(self.out_of_band(batch)?),
            Control::PlainInBand => Ok((self.plain(batch)?, TURNAROUND + PASS)),
            Control::SealedInBand => {
                let (sent, passes) = (self.wire().sent, self.wire().passes);
                let reply = self.client.commit(batch)?.unwrap_or_default();
                let (sent, passes) = (self.wire().sent - sent, self.wire().passes - passes);
                Ok((reply, sent as f64 * TURNAROUND + passes as f64 * PASS))
            }
        }
    }

    fn wire(&mut self) -> &mut Wire {
        &mut self.client.transport.wire
    }

    fn out_of_band(&mut self, mut batch: Batch) -> io::Result<(Batch, f64)> {
        let (switch, mut seconds) = (&mut self.wire().switch, 0.0);
        for (bank, operation) in batch.0.iter_mut().enumerate() {
            let row = usize::from(operation.row);
            match operation.code {
                Code::Nothing => continue,
                Code::Read => operation.word = switch.register(row * BANKS + bank)?,
                Code::Write => {
                    let (name, word) = (format!("bank{bank}.words"), [Value::from(operation.word)]);
                    switch
                        .simulation
                        .switch
                        .write_register(&name, 0, row, &word)
                        .map_err(io::Error::other)?;
                }
            }
            seconds += OUT_OF_BAND_OPERATION;
        }
        Ok((batch, seconds))
    }

    /// The program has no unsealed mode. So the packet is put in where an opened one would be, and
    /// is charged one pass: opening it and sealing its reply are left out.
    fn plain(&mut self, batch: Batch) -> Result<Batch, Error> {
        let (epoch, port) = (self.wire().switch.epoch.0, self.loop_port);
        let request = Message {
            reply_key: self.keys.0.reply.id,
            epoch,
            sequence: self.commits,
            operations: batch.0,
            ..Message::default()
        };
        self.commits += 1;
        let reply = self
            .wire()
            .carry(port, &request.frame([0; 6], [0; 6]), 0)?
            .pop();
        let reply = reply.and_then(|frame| open_reply(&opener(&self.keys), &frame));
        Ok(Batch(reply.ok_or(Error::NoReply(1))?.operations))
    }
}
