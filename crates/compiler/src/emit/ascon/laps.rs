//! Cuts a mode into laps, and writes the state machine that leads from one to the next.

use std::collections::BTreeSet;

use planecrypt_primitives::DIGEST_LEN;
use planecrypt_primitives::rounds::ascon::{Mode, ROUNDS};
use planecrypt_wire::{ethernet, sealed};

/// The bytes between the Ethernet header and the data, in a sealed frame and in a message.
pub const HEADER_LEN: usize = sealed::HEADER_LEN - ethernet::HEADER_LEN;
const FULL: usize = ROUNDS as usize;

/// A permutation, named for what is absorbed or squeezed before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Init,
    /// A sealed frame's associated data.
    Header,
    /// The padding of that, where it needs a block of its own.
    Padding,
    /// A block of a message's associated data.
    Ad,
    Block,
    Last,
    Squeeze,
}

/// One pass through the pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lap {
    pub phase: Phase,
    pub index: usize,
    pub first_round: usize,
}

impl std::fmt::Display for Lap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("PC_{:?}_{}", self.phase, self.index).to_uppercase())
    }
}

/// A mode, at some number of rounds a pass.
pub struct Plan {
    pub mode: Mode,
    pub is_aead: bool,
    pub rounds_per_pass: usize,
}

impl Plan {
    fn phases(&self) -> &'static [Phase] {
        use Phase::*;
        match (self.is_aead, self.mode.rate) {
            (true, 8) => &[Init, Header, Padding, Ad, Block, Last],
            (true, _) => &[Init, Header, Ad, Block, Last],
            (false, _) => &[Init, Block, Last, Squeeze],
        }
    }

    pub fn laps_of(&self, phase: Phase) -> Vec<Lap> {
        let rounds = match phase {
            Phase::Init if !self.is_aead => self.rounds_per_pass,
            Phase::Init | Phase::Last | Phase::Squeeze => FULL,
            _ => self.mode.block_rounds as usize,
        };
        let starts = (FULL - rounds..FULL)
            .filter(|&round| round == FULL - rounds || self.skipped(round) == 0);
        starts
            .enumerate()
            .map(|(index, first_round)| Lap {
                phase,
                index,
                first_round,
            })
            .collect()
    }

    pub fn laps(&self) -> impl Iterator<Item = Lap> {
        self.phases().iter().flat_map(|&phase| self.laps_of(phase))
    }

    /// The rounds that laps start at.
    pub fn first_rounds(&self) -> BTreeSet<usize> {
        self.laps().map(|lap| lap.first_round).collect()
    }

    /// The rounds that a lap leaves out at its start.
    pub fn skipped(&self, first_round: usize) -> usize {
        first_round % self.rounds_per_pass
    }

    /// The lap that puts the padding after the payload. An AEAD's first is busy with the nonce.
    pub fn pad_lap(&self) -> Lap {
        self.laps_of(Phase::Init)[usize::from(self.is_aead)]
    }

    /// The laps of a sealed frame or a hashed message, less the passes that admit and finish it.
    pub fn journey(&self, payload: usize) -> Vec<Lap> {
        let times = |phase| match phase {
            Phase::Ad => 0,
            Phase::Block => payload / self.mode.rate,
            Phase::Squeeze => DIGEST_LEN / self.mode.rate - 1,
            _ => 1,
        };
        self.phases()
            .iter()
            .flat_map(|&phase| self.laps_of(phase).repeat(times(phase)))
            .collect()
    }

    /// The entries of the table `advance`.
    pub fn transitions(&self) -> Vec<String> {
        let mut entries = Vec::new();
        for lap in self.laps() {
            let (action, more) = match (lap.phase, lap.index) {
                _ if lap == self.pad_lap() => ("seek", format!(", {HEADER_LEN}")),
                (Phase::Ad, 0) => ("pass_ad", String::new()),
                (Phase::Block | Phase::Squeeze, 0) => ("pass_block", String::new()),
                (Phase::Last, 0) => ("pass_rest", String::new()),
                (Phase::Last, 1) if !self.is_aead => {
                    ("seek", format!(", {}", HEADER_LEN - DIGEST_LEN))
                }
                _ => ("go", String::new()),
            };
            for Exit { when, next, due } in self.exits(lap) {
                let (skip_or_job, ad, left) = match when {
                    When::Always => ("_".into(), "_", "_".into()),
                    When::Frame => ("0 &&& 2".into(), "_", "_".into()),
                    When::NoAd => ("_".into(), "0", "_".into()),
                    When::Short => (
                        "_".into(),
                        "0",
                        format!("0 &&& {:#06x}", !(self.mode.rate as u16 - 1)),
                    ),
                    When::LastWord => ((HEADER_LEN - self.mode.rate).to_string(), "_", "_".into()),
                };
                let round = lap.first_round;
                entries.push(if self.is_aead {
                    format!("({lap}, {skip_or_job}, {ad}, {left}): {action}({round}, {next}, {due}{more});")
                } else {
                    format!("({lap}, {skip_or_job}, {left}): {action}({round}, {next}{more});")
                });
            }
        }
        entries
    }

    /// Where a lap leads. The first exit whose condition holds is taken.
    fn exits(&self, lap: Lap) -> Vec<Exit> {
        let exit = |when, next: &dyn ToString, due| Exit {
            when,
            next: next.to_string(),
            due,
        };
        let to = |when, phase, due| exit(when, &self.laps_of(phase)[0], due);
        let payload = |due| {
            vec![
                to(When::Short, Phase::Last, due),
                to(When::Always, Phase::Block, due),
            ]
        };
        let ad_or_payload = |ad_due, due| {
            vec![
                to(When::Short, Phase::Last, due),
                to(When::NoAd, Phase::Block, due),
                to(When::Always, Phase::Ad, ad_due),
            ]
        };
        if let Some(next) = self.laps_of(lap.phase).get(lap.index + 1) {
            return vec![exit(When::Always, next, "0")];
        }
        match lap.phase {
            Phase::Init if self.is_aead => {
                let mut exits = ad_or_payload("PC_KEY_DUE", "PC_KEY_DUE | PC_DOMAIN_DUE");
                exits.insert(0, to(When::Frame, Phase::Header, "PC_KEY_DUE"));
                exits
            }
            Phase::Header if self.mode.rate == 8 => vec![to(When::Always, Phase::Padding, "0")],
            Phase::Header | Phase::Padding => payload("PC_DOMAIN_DUE"),
            Phase::Ad => ad_or_payload("0", "PC_DOMAIN_DUE"),
            Phase::Init | Phase::Block => payload("0"),
            Phase::Last if self.is_aead => vec![exit(When::Always, &"PC_FINISH", "0")],
            Phase::Last => vec![to(When::Always, Phase::Squeeze, "0")],
            Phase::Squeeze => vec![
                exit(When::LastWord, &"PC_FINISH", "0"),
                to(When::Always, Phase::Squeeze, "0"),
            ],
        }
    }
}

struct Exit {
    when: When,
    next: String,
    due: &'static str,
}

#[derive(Clone, Copy)]
enum When {
    Always,
    /// It is a sealed frame, not a message.
    Frame,
    NoAd,
    /// No associated data is left, and less than a block of payload.
    Short,
    /// One word of the digest is left.
    LastWord,
}
