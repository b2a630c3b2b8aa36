//! The operations of one packet.

use planecrypt_wire::channel::{BANKS, Code, Kind, LEN, Message, Operation};
use planecrypt_wire::ethernet::Address;

use crate::{Error, REGISTERS};

/// Reads and writes that happen all at once, or not at all: at most one for each bank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Batch(#[doc(hidden)] pub [Operation; BANKS]);

impl Batch {
    /// Adds a read.
    pub fn read(self, register: usize) -> Result<Self, Error> {
        self.with(Code::Read, register, 0)
    }

    /// Adds a write.
    pub fn write(self, register: usize, value: u32) -> Result<Self, Error> {
        self.with(Code::Write, register, value)
    }

    /// The value for a register that the batch has: in a reply, the one that was read.
    pub fn value(&self, register: usize) -> Option<u32> {
        let operation = self.0[register % BANKS];
        (operation.code != Code::Nothing && usize::from(operation.row) == register / BANKS)
            .then_some(operation.word)
    }

    /// The frame that makes a switch copy these registers to its peer, at `peer`.
    pub fn trigger(&self, switch: Address, peer: Address) -> [u8; LEN] {
        Message {
            kind: Kind::Trigger,
            operations: self.0,
            ..Message::default()
        }
        .frame(switch, peer)
    }

    pub(crate) fn writes(&self) -> bool {
        self.0.iter().any(|operation| operation.code == Code::Write)
    }

    fn with(mut self, code: Code, register: usize, word: u32) -> Result<Self, Error> {
        let (bank, row) = (register % BANKS, register / BANKS);
        if register >= REGISTERS {
            return Err(Error::NoSuchRegister(register));
        }
        if self.0[bank].code != Code::Nothing {
            return Err(Error::SameBank(
                usize::from(self.0[bank].row) * BANKS + bank,
                register,
            ));
        }
        self.0[bank] = Operation {
            code,
            row: row as u16,
            word,
        };
        Ok(self)
    }
}
