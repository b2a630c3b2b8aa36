//! A simulated switch, with the part that a controller would play.

use std::collections::BTreeMap;

use planecrypt_compiler::{Entry, Program};
use planecrypt_engine::CipherKey;
use planecrypt_p4sim::{self as p4sim, Options, Outcome, Switch};
use planecrypt_program::files::Description;
use planecrypt_program::{Error, entries};
use serde::Serialize;

use crate::keying::seeds;

/// A port that is a front port on every target.
pub const FRONT_PORT: u16 = 8;
/// The counters whose indexes are a generated program's drop reasons.
const DROP_COUNTERS: [&str; 2] = [".drops", ".egress_drops"];

/// A switch that takes the compiler's entries, and names its drops.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The switch itself.
    pub switch: Switch,
    reasons: Vec<String>,
    /// How many drops under each of `reasons` have been told of.
    explained: Vec<u64>,
    tally: Tally,
}

/// What a simulation has done so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// The frames sent in.
    pub frames_in: u64,
    /// The frames that left, by port.
    pub frames_out: BTreeMap<u16, u64>,
    /// The bytes of the frames sent in.
    pub bytes_in: u64,
    /// The bytes of the frames that left, by port.
    pub bytes_out: BTreeMap<u16, u64>,
    /// The frames dropped, by the program's reason or else by the place.
    pub drops: BTreeMap<String, u64>,
    /// The messages to the control plane.
    pub digests: u64,
    /// The trips through a recirculation port.
    pub recirculations: u64,
    /// The bytes of those trips.
    pub recirculated_bytes: u64,
}

impl Simulation {
    /// Any program, with the report that was generated with it if there is one.
    pub fn new(
        program: p4sim::ParsedProgram,
        description: Option<&Description>,
    ) -> Result<Self, Error> {
        let (ports, reasons) = description.map_or((&[][..], Vec::new()), |d| {
            (&d.recirculation_ports, d.drop_reasons.clone())
        });
        Self::with(program, ports, reasons)
    }

    /// The text of a generated program, with its default entries and no key.
    pub fn generated(program: &Program) -> Result<Self, Error> {
        let mut options = Options::default();
        for file in &program.files {
            // A file is included by its path from the main file, and by its name from its neighbours.
            let name = file.path.rsplit('/').next().unwrap_or_default();
            options
                .files
                .extend([name, &file.path].map(|name| (name.to_owned(), file.text.clone())));
        }
        let parsed =
            p4sim::ParsedProgram::parse(&program.main().path, &program.main().text, &options)?;
        let reasons = program
            .report
            .drop_reasons
            .iter()
            .map(|&reason| reason.to_owned())
            .collect();
        let mut simulation = Self::with(parsed, &program.report.recirculation_ports, reasons)?;
        simulation.install_all(&program.entries)?;
        Ok(simulation)
    }

    fn with(
        program: p4sim::ParsedProgram,
        loopback: &[u16],
        reasons: Vec<String>,
    ) -> Result<Self, Error> {
        let mut switch = Switch::new(program);
        switch.set_recirculation_ports(&[switch.recirculation_ports(), loopback].concat())?;
        Ok(Self {
            switch,
            explained: vec![0; reasons.len()],
            reasons,
            tally: Tally::default(),
        })
    }

    /// Adds an entry, or sets a default action.
    pub fn install(&mut self, entry: &Entry) -> Result<(), Error> {
        entries::install(&mut self.switch, entry)
    }

    pub(crate) fn install_all(&mut self, entries: &[Entry]) -> Result<(), Error> {
        entries.iter().try_for_each(|entry| self.install(entry))
    }

    /// The one frame that the switch gives back for `frame`.
    pub(crate) fn pass(&mut self, frame: &[u8]) -> Result<Vec<u8>, Error> {
        only_frame(self.send(FRONT_PORT, frame, false)?).map_err(Error::Dropped)
    }

    /// Removes the entry that has the same matches, and says whether there was one.
    pub fn remove(&mut self, entry: &Entry) -> Result<bool, Error> {
        let matches = entries::matches_of(&self.switch, entry);
        Ok(self.switch.remove(&entry.table, &matches)?)
    }

    /// Gives the cipher block of `program` a key, and every pipe a fresh seed for its nonces.
    pub fn install_cipher(&mut self, program: &Program, key: &CipherKey) -> Result<(), Error> {
        self.install_all(&program.key_entries(key.id, key.key.expose(), 0))?;
        self.install_all(&seeds(program)?)
    }

    /// Sends a frame in by `port`. Gives what became of it, and a reason for each of its drops.
    pub fn send(
        &mut self,
        port: u16,
        frame: &[u8],
        traced: bool,
    ) -> Result<(Outcome, Vec<String>), Error> {
        let outcome = if traced {
            self.switch.trace(port, frame)
        } else {
            self.switch.process(port, frame)
        }?;
        let reasons = if outcome.drops.is_empty() {
            Vec::new()
        } else {
            self.explain(&outcome)
        };
        let tally = &mut self.tally;
        tally.frames_in += 1;
        tally.digests += outcome.digests.len() as u64;
        tally.recirculations += outcome.recirculations as u64;
        tally.recirculated_bytes += outcome.recirculated_bytes as u64;
        tally.bytes_in += frame.len() as u64;
        for frame in &outcome.frames {
            *tally.frames_out.entry(frame.port).or_default() += 1;
            *tally.bytes_out.entry(frame.port).or_default() += frame.bytes.len() as u64;
        }
        reasons
            .iter()
            .for_each(|reason| *tally.drops.entry(reason.clone()).or_default() += 1);
        Ok((outcome, reasons))
    }

    /// The totals of every frame so far.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// The reason that a counter's element stands for, if it is one of the drop counters.
    pub fn reason(&self, counter: &str, index: usize) -> Option<&str> {
        let counts_drops = DROP_COUNTERS.iter().any(|name| counter.ends_with(name));
        self.reasons
            .get(index)
            .filter(|_| counts_drops)
            .map(String::as_str)
    }

    /// The frames that the program's own counters say it has dropped, by reason.
    pub fn counted_drops(&self) -> BTreeMap<&str, u64> {
        let counts = self
            .reasons
            .iter()
            .map(String::as_str)
            .zip(self.count_drops());
        counts.filter(|&(_, frames)| frames > 0).collect()
    }

    fn count_drops(&self) -> Vec<u64> {
        let mut counted = vec![0; self.reasons.len()];
        for (counter, index, count) in self.switch.counters() {
            if self.reason(counter, index).is_some() {
                counted[index] += count.packets;
            }
        }
        counted
    }

    /// Names each drop by the drop counter that rose, or else by where it happened.
    fn explain(&mut self, outcome: &Outcome) -> Vec<String> {
        let counted = self.count_drops();
        let before = std::mem::replace(&mut self.explained, counted);
        let rises = self.reasons.iter().zip(self.explained.iter().zip(before));
        let mut named =
            rises.flat_map(|(reason, (now, before))| (before..*now).map(|_| reason.clone()));
        outcome
            .drops
            .iter()
            .map(|place| named.next().unwrap_or_else(|| place.to_string()))
            .collect()
    }
}

/// The frame that came out of a switch, or its reason for giving none.
pub(crate) fn only_frame(
    (mut outcome, reasons): (Outcome, Vec<String>),
) -> Result<Vec<u8>, String> {
    let frame = outcome.frames.pop().map(|frame| frame.bytes);
    frame.ok_or_else(|| reasons.join(", "))
}
