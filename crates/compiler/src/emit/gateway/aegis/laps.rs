//! A frame's laps. Most compute one update of the state.

use std::fmt;

use super::{Aegis, CELL_LEN, STATE_LEN};
use crate::emit::gateway::cipher::{Move, Route, Step};
use crate::emit::gateway::parking::Cells;
use crate::emit::gateway::{LOOP_HEADER_LEN, LOOP_LEN};

pub const INIT_UPDATES: usize = 10;
pub const FINAL_UPDATES: usize = 7;
/// The laps from this number on have the cipher's state where the others have a filler.
pub const WITH_STATE: usize = 0xc0;
/// The laps from this number on update it.
pub const UPDATING: usize = 0xe0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lap {
    /// Stores a new nonce, or loads the frame's own.
    Nonce,
    /// Makes the state from the key and the nonce.
    Begin,
    Init(usize),
    /// Absorbs the associated data.
    Header,
    /// Encrypts or decrypts one cell in the registers.
    Block,
    /// Pads the bytes after the last whole cell, and computes their key stream.
    TailStream,
    TailCrypt,
    TailAbsorb,
    Final(usize),
    /// XORs the tag into the registers.
    Tag,
}

impl fmt::Display for Lap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Init(index) => format!("PC_INIT_{index}"),
            Self::Final(index) => format!("PC_FINAL_{index}"),
            Self::TailStream => "PC_TAIL_STREAM".into(),
            Self::TailCrypt => "PC_TAIL_CRYPT".into(),
            Self::TailAbsorb => "PC_TAIL_ABSORB".into(),
            lap => format!("PC_{lap:?}").to_uppercase(),
        })
    }
}

impl Lap {
    /// The cells that the packet has as the lap begins.
    fn cells(self) -> usize {
        match self {
            Self::Nonce | Self::Header | Self::Block | Self::TailStream => 0,
            Self::Final(0) | Self::Tag => 0,
            Self::Begin | Self::Init(_) | Self::Final(_) => 1,
            Self::TailCrypt | Self::TailAbsorb => 2,
        }
    }
}

impl Route for Aegis {
    type Lap = Lap;

    const START: Lap = Lap::Nonce;
    const CELLS: Cells = Cells {
        len: CELL_LEN,
        in_hand: 0,
    };

    fn steps(&self, lap: Lap) -> Vec<Step<Lap>> {
        let step = |below, moves, next| Step {
            below,
            moves,
            next: Some(next),
        };
        let then = |next| vec![step(None, Move::Stay, next)];
        match lap {
            Lap::Nonce => then(Lap::Begin),
            Lap::Begin => then(Lap::Init(0)),
            Lap::Init(index) if index + 1 < INIT_UPDATES => then(Lap::Init(index + 1)),
            Lap::Init(_) => then(Lap::Header),
            Lap::Header | Lap::Block => vec![
                step(Some(1), Move::Stay, Lap::Final(0)),
                step(Some(CELL_LEN), Move::Stay, Lap::TailStream),
                step(None, Move::ToNextCell, Lap::Block),
            ],
            Lap::TailStream => then(Lap::TailCrypt),
            Lap::TailCrypt => then(Lap::TailAbsorb),
            Lap::TailAbsorb => then(Lap::Final(0)),
            Lap::Final(index) if index + 1 < FINAL_UPDATES => then(Lap::Final(index + 1)),
            Lap::Final(_) => vec![step(None, Move::ToTag, Lap::Tag)],
            Lap::Tag => vec![Step {
                below: None,
                moves: Move::Stay,
                next: None,
            }],
        }
    }

    fn parser_state(&self, lap: Lap) -> Option<&'static str> {
        match lap {
            Lap::Nonce => Some("pc_make_room"),
            Lap::Begin => Some("pc_begin"),
            _ => None,
        }
    }

    fn least_number(&self, lap: Lap) -> usize {
        match lap {
            Lap::Nonce | Lap::Begin => 0,
            Lap::TailStream | Lap::TailCrypt | Lap::Tag => WITH_STATE,
            _ => UPDATING,
        }
    }

    fn is_last_of_step(&self, frame_len: usize) -> bool {
        [0, CELL_LEN - 1].contains(&(frame_len % CELL_LEN))
    }

    fn lengths(&self, frame_len: usize) -> Vec<usize> {
        let length = |lap: Lap| {
            let front = match self.least_number(lap) {
                0 => LOOP_LEN,
                _ => LOOP_HEADER_LEN + STATE_LEN,
            };
            front + lap.cells() * CELL_LEN
        };
        let laps = self.walk(frame_len).into_iter().map(length);
        let lengths = laps.chain([LOOP_LEN + CELL_LEN]);
        lengths.map(|len| len + frame_len % CELL_LEN).collect()
    }
}
