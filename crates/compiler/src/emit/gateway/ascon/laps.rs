//! Cuts a frame's permutations into laps, and says which lap follows which.

use std::fmt;

use planecrypt_primitives::rounds::ascon::{Mode, ROUNDS};

use crate::emit::gateway::LOOP_LEN;
use crate::emit::gateway::cipher::{Move, Route, Step};
use crate::emit::gateway::parking::{BANK_LEN, Cells};

/// One block or two.
pub const CELL_LEN: usize = BANK_LEN;

/// A permutation, named for what is absorbed before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Init,
    /// The sealed frame's associated data.
    Header,
    /// The padding of that, where it needs a block of its own.
    Padding,
    /// The first or second block of a whole cell.
    Block(usize),
    /// A whole block among the bytes after the last whole cell.
    Tail,
    /// The padded block, which is the first or second of its cell.
    Last(usize),
}

/// What tells apart laps that compute the same rounds of the same phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    None,
    /// It takes the payload's first block, so it separates the domains.
    First,
    /// It takes a cell out of the registers for the next lap.
    Load,
    /// There is no whole cell left, so it pads the tail for the next lap.
    Pad,
}

/// One pass that computes rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lap {
    pub phase: Phase,
    pub index: usize,
    pub mark: Mark,
}

impl fmt::Display for Lap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = match self.phase {
            Phase::Block(0) => "BLOCK".into(),
            Phase::Block(_) => "SECOND_BLOCK".into(),
            Phase::Last(0) => "LAST".into(),
            Phase::Last(_) => "SECOND_LAST".into(),
            phase => format!("{phase:?}"),
        };
        let mark = match self.mark {
            Mark::None => String::new(),
            mark => format!("_{mark:?}"),
        };
        f.pad(&format!("PC_{phase}_{}{mark}", self.index).to_uppercase())
    }
}

/// A mode, at a number of rounds a pass that divides its permutations into two laps or more.
pub struct Ascon {
    pub mode: Mode,
    pub rounds_per_pass: usize,
}

impl Ascon {
    fn rounds(&self, phase: Phase) -> usize {
        match phase {
            Phase::Init | Phase::Last(_) => ROUNDS as usize,
            _ => self.mode.block_rounds as usize,
        }
    }

    /// The phase of a whole cell's last block.
    fn cell_end(&self) -> Phase {
        Phase::Block(CELL_LEN / self.mode.rate - 1)
    }

    /// Whether the lap puts the cell that it has in hand into the registers.
    pub fn stores(&self, lap: Lap) -> bool {
        lap.index == 0 && [Phase::Init, self.cell_end()].contains(&lap.phase)
    }
}

impl Route for Ascon {
    type Lap = Lap;

    const START: Lap = Lap {
        phase: Phase::Init,
        index: 0,
        mark: Mark::None,
    };
    const CELLS: Cells = Cells {
        len: CELL_LEN,
        in_hand: CELL_LEN,
    };

    fn first_round(&self, lap: Lap) -> usize {
        ROUNDS as usize - self.rounds(lap.phase) + lap.index * self.rounds_per_pass
    }

    fn parser_state(&self, lap: Lap) -> Option<&'static str> {
        match (lap.phase, lap.index, lap.mark) {
            (_, _, Mark::Load) => Some("pc_empty_cell"),
            (_, _, Mark::Pad) | (Phase::Last(_), 1, _) => Some("pc_tail"),
            (Phase::Init | Phase::Block(_) | Phase::Tail | Phase::Last(_), 0, _) => Some("pc_cell"),
            _ => None,
        }
    }

    fn steps(&self, lap: Lap) -> Vec<Step<Lap>> {
        let step = |below, moves, phase, index, mark| Step {
            below,
            moves,
            next: Some(Lap { phase, index, mark }),
        };
        let is_wide = self.mode.rate == CELL_LEN;
        let ends_header = lap.phase
            == if is_wide {
                Phase::Header
            } else {
                Phase::Padding
            };
        let first = if ends_header { Mark::First } else { Mark::None };
        let begin = |phase, mark| step(None, Move::Stay, phase, 0, mark);
        let (index, count) = (lap.index + 1, self.rounds(lap.phase) / self.rounds_per_pass);
        if index < count {
            let is_last = index + 1 == count;
            return match lap.phase {
                Phase::Last(_) if is_last => {
                    vec![step(None, Move::ToTag, Phase::Last(0), index, Mark::Load)]
                }
                Phase::Last(_) => vec![step(None, Move::Stay, Phase::Last(0), index, Mark::None)],
                phase if is_last && (ends_header || phase == self.cell_end()) => vec![
                    step(Some(CELL_LEN), Move::Stay, phase, index, Mark::Pad),
                    step(None, Move::ToNextCell, phase, index, Mark::Load),
                ],
                phase => vec![step(None, Move::Stay, phase, index, Mark::None)],
            };
        }
        match (lap.phase, lap.mark) {
            (Phase::Last(_), _) => vec![Step {
                below: None,
                moves: Move::Stay,
                next: None,
            }],
            (_, Mark::Load) => vec![begin(Phase::Block(0), first)],
            (_, Mark::Pad) if is_wide => vec![begin(Phase::Last(0), first)],
            (_, Mark::Pad) => vec![
                step(Some(self.mode.rate), Move::Stay, Phase::Last(0), 0, first),
                begin(Phase::Tail, first),
            ],
            (Phase::Init, _) => vec![step(None, Move::ToTag, Phase::Header, 0, Mark::None)],
            (Phase::Header, _) => vec![begin(Phase::Padding, Mark::None)],
            (Phase::Tail, _) => vec![begin(Phase::Last(1), Mark::None)],
            _ => vec![begin(Phase::Block(1), Mark::None)],
        }
    }

    fn is_last_of_step(&self, frame_len: usize) -> bool {
        (frame_len + 1).is_multiple_of(self.mode.rate)
    }

    fn lengths(&self, frame_len: usize) -> Vec<usize> {
        let mut has_cell = vec![true];
        for lap in self.walk(frame_len) {
            let sheds = self.stores(lap) || (lap.phase, lap.index) == (Phase::Last(0), 1);
            let keeps = has_cell.last() == Some(&true) && !sheds;
            has_cell.push(keeps || matches!(lap.mark, Mark::Load | Mark::Pad));
        }
        let length = |has_cell| LOOP_LEN + frame_len % CELL_LEN + CELL_LEN * usize::from(has_cell);
        has_cell.into_iter().map(length).collect()
    }
}
