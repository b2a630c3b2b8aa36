//! Runs Ascon's round on symbols, to learn its S-box and its rotations.

use planecrypt_primitives::Word;
use planecrypt_primitives::rounds::ascon;

use crate::Error;

/// The words in the state.
pub const WORDS: usize = 5;

/// The truth table of input number `input`, among the state's words and then the constant.
pub fn variable(input: usize) -> u64 {
    (0..64).fold(0, |table, row| table | (row >> input & 1) << row)
}

/// A round, in the three layers that a switch runs.
pub struct Round {
    /// The word that the constant is XORed into first.
    pub constant_word: usize,
    /// Each output of the S-box, as a truth table of the five words.
    pub sbox: [u32; WORDS],
    /// For each word, the rotations to the left that are then XORed together.
    pub rotations: [Vec<u32>; WORDS],
}

/// Traces [`ascon::round`].
pub fn trace() -> Result<Round, Error> {
    let unsupported = Error::NoSchedule("the round is not a constant, an S-box and rotations");
    let mut state = std::array::from_fn(|word| Symbol::bitwise(variable(word)));
    ascon::round(&mut state, Symbol::bitwise(variable(WORDS)));
    // With the constant's bit set, each output must be what it is with one word's bit flipped.
    let takes_constant = |word: &usize| {
        state.iter().all(|symbol| {
            (0..32)
                .all(|row| symbol.table >> (row | 32) & 1 == symbol.table >> (row ^ 1 << word) & 1)
        })
    };
    if state.iter().any(|symbol| symbol.rotations == 0) {
        return Err(unsupported);
    }
    Ok(Round {
        constant_word: (0..WORDS).find(takes_constant).ok_or(unsupported)?,
        sbox: state.map(|symbol| symbol.table as u32),
        rotations: state.map(|symbol| {
            (0..64)
                .filter(|by| symbol.rotations >> by & 1 == 1)
                .collect()
        }),
    })
}

/// The XOR of some rotations of one bitwise function of the inputs.
#[derive(Clone, Copy)]
struct Symbol {
    table: u64,
    /// Bit `n` stands for a rotation by `n`. None is set in a value that has no such form.
    rotations: u64,
}

impl Symbol {
    const UNSUPPORTED: Self = Self {
        table: 0,
        rotations: 0,
    };

    fn bitwise(table: u64) -> Self {
        Self {
            table,
            rotations: 1,
        }
    }

    fn combine(self, other: Self, table: u64) -> Self {
        match (self.rotations, other.rotations) {
            (1, 1) => Self::bitwise(table),
            _ => Self::UNSUPPORTED,
        }
    }
}

impl Word for Symbol {
    fn xor(self, other: Self) -> Self {
        if self.table == other.table && self.rotations != 0 && other.rotations != 0 {
            Self {
                rotations: self.rotations ^ other.rotations,
                ..self
            }
        } else {
            self.combine(other, self.table ^ other.table)
        }
    }

    fn and(self, other: Self) -> Self {
        self.combine(other, self.table & other.table)
    }

    fn not(self) -> Self {
        self.combine(self, !self.table)
    }

    fn rotl(self, bits: u32) -> Self {
        Self {
            rotations: self.rotations.rotate_left(bits),
            ..self
        }
    }

    fn constant(self, _: u64) -> Self {
        Self::UNSUPPORTED
    }

    fn add(self, _: Self) -> Self {
        Self::UNSUPPORTED
    }

    fn shr(self, _: u32) -> Self {
        Self::UNSUPPORTED
    }
}
