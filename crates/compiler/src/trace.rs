//! Tracing: runs a round function on symbols, and records what it does to each word.

use std::cell::{Cell, RefCell};

use planecrypt_primitives::Word;
use planecrypt_primitives::rounds::Core;

use crate::Error;

/// The words in a state.
pub(crate) const WORDS: usize = 16;

/// An operation that changes one word of the state in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Add { word: usize, other: usize },
    Xor { word: usize, other: usize },
    Rotate { word: usize, left: u32 },
}

impl Op {
    pub fn apply(self, state: &mut [u32; WORDS]) {
        match self {
            Self::Add { word, other } => state[word] = state[word].add(state[other]),
            Self::Xor { word, other } => state[word] = state[word].xor(state[other]),
            Self::Rotate { word, left } => state[word] = state[word].rotl(left),
        }
    }
}

/// Records rounds `0..rounds` of `core`, in the order that the source has them.
pub(crate) fn trace(core: Core, rounds: u32) -> Result<Vec<Op>, Error> {
    let log = Log::default();
    let mut state: [Symbol; WORDS] = std::array::from_fn(|word| Symbol {
        log: &log,
        word,
        version: 0,
    });
    for round in 0..rounds {
        core.round(&mut state, round);
    }
    let in_place = state
        .iter()
        .enumerate()
        .all(|(word, symbol)| symbol.current() == word);
    if in_place && !log.unsupported.get() {
        Ok(log.ops.take())
    } else {
        Err(Error::NoSchedule(
            "the rounds are not additions, XORs and rotations in place",
        ))
    }
}

#[derive(Default)]
struct Log {
    ops: RefCell<Vec<Op>>,
    versions: [Cell<u32>; WORDS],
    unsupported: Cell<bool>,
}

/// The value that `word` had after `version` changes. A result replaces its left operand.
#[derive(Clone, Copy)]
struct Symbol<'a> {
    log: &'a Log,
    word: usize,
    version: u32,
}

impl Symbol<'_> {
    /// The word that holds this value. Using one that has been overwritten needs a temporary.
    fn current(self) -> usize {
        if self.log.versions[self.word].get() != self.version {
            self.unsupported();
        }
        self.word
    }

    fn record(self, op: Op) -> Self {
        self.log.ops.borrow_mut().push(op);
        self.log.versions[self.word].set(self.version + 1);
        Self {
            version: self.version + 1,
            ..self
        }
    }

    fn unsupported(self) -> Self {
        self.log.unsupported.set(true);
        self
    }
}

impl Word for Symbol<'_> {
    fn add(self, other: Self) -> Self {
        self.record(Op::Add {
            word: self.current(),
            other: other.current(),
        })
    }

    fn xor(self, other: Self) -> Self {
        self.record(Op::Xor {
            word: self.current(),
            other: other.current(),
        })
    }

    fn rotl(self, left: u32) -> Self {
        self.record(Op::Rotate {
            word: self.current(),
            left,
        })
    }

    fn constant(self, _: u64) -> Self {
        self.unsupported()
    }

    fn and(self, _: Self) -> Self {
        self.unsupported()
    }

    fn not(self) -> Self {
        self.unsupported()
    }

    fn shr(self, _: u32) -> Self {
        self.unsupported()
    }
}
