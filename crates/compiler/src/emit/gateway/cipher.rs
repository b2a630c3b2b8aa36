//! What the gateway asks of a suite: its laps, and the text that computes them.

use super::parking::Cells;
use crate::Error;
use crate::emit::template::Context;
use crate::target::{Chip, Target};

/// The lap after a suite's last, in which an opened frame's tag is judged.
pub const FINISH: &str = "PC_FINISH";

/// Where a lap points the loop header's address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Move {
    Stay,
    ToTag,
    ToNextCell,
}

/// A way out of a lap. The first that applies is taken.
#[derive(Clone, Copy)]
pub struct Step<L> {
    /// It applies only if fewer bytes than this are left, which is a power of two.
    pub below: Option<usize>,
    pub moves: Move,
    /// [`FINISH`] follows the last.
    pub next: Option<L>,
}

/// The laps between parking a frame and [`FINISH`].
pub trait Route {
    /// One pass. It is displayed as its constant's name.
    type Lap: Copy + PartialEq + std::fmt::Display;

    /// The lap that gives a frame its nonce.
    const START: Self::Lap;
    const CELLS: Cells;

    fn steps(&self, lap: Self::Lap) -> Vec<Step<Self::Lap>>;

    /// The state in which the parser goes on, if the lap has more than a loop header for it.
    fn parser_state(&self, lap: Self::Lap) -> Option<&'static str>;

    /// The value of the loop header's `round`.
    fn first_round(&self, _: Self::Lap) -> usize {
        0
    }

    /// The least number that the lap may have, so that a mask can tell its kind.
    fn least_number(&self, _: Self::Lap) -> usize {
        0
    }

    /// Whether a frame one byte longer takes other laps.
    fn is_last_of_step(&self, frame_len: usize) -> bool;

    /// The length of the looping packet as each lap of a frame begins, and then as [`FINISH`] does.
    fn lengths(&self, frame_len: usize) -> Vec<usize>;

    /// Every lap that some frame takes.
    fn laps(&self) -> Vec<Self::Lap> {
        let (mut laps, mut pending) = (Vec::new(), vec![Self::START]);
        while let Some(lap) = pending.pop() {
            if !laps.contains(&lap) {
                laps.push(lap);
                pending.extend(self.steps(lap).iter().filter_map(|step| step.next));
            }
        }
        laps
    }

    /// The laps of a frame, in order.
    fn walk(&self, frame_len: usize) -> Vec<Self::Lap> {
        let mut left = frame_len;
        let next = |&lap: &Self::Lap| {
            let mut steps = self.steps(lap).into_iter();
            let step = steps.find(|step| step.below.is_none_or(|below| left < below))?;
            if step.moves == Move::ToNextCell {
                left -= Self::CELLS.len;
            }
            step.next
        };
        std::iter::successors(Some(Self::START), next).collect()
    }
}

/// What a suite's own tables take of a chip.
pub struct Taken {
    pub ingress_stages: usize,
    pub egress_stages: usize,
    pub rounds_per_pass: usize,
    /// The bytes of headers that are the suite's own.
    pub header_len: usize,
    pub hash_units: usize,
}

/// The stages of the tables that every suite has, but each at its own time.
pub struct Stages {
    /// Puts the associated data together.
    pub header: usize,
    /// Decides what the pass does with the registers.
    pub access: usize,
    /// Judges the pass.
    pub checks: usize,
}

/// A suite's part of the gateway.
pub trait Cipher: Route {
    /// The names and templates of its own files. The block includes `cipher.p4`.
    const FILES: &'static [(&'static str, &'static str)];
    /// The template of its parser states.
    const STATES: &'static str;
    const STAGES: Stages;

    /// Sets the values of those templates, and of the suite's lines in the others.
    fn describe(&self, context: &mut Context, chip: Option<&Chip>) -> Result<Taken, Error>;

    /// The pragmas that pin the fields to containers.
    fn containers(&self, target: Target) -> Vec<String>;
}

/// A pragma on the container of one of the block's fields.
pub fn pragma(name: &str, gress: &str, field: &str, value: &str) -> String {
    let field = field.replacen('.', ".pc.", 1);
    format!("@pa_container_{name}(\"{gress}\", \"{field}\", {value})")
}
