//! The in-band channel: what a sealed frame holds to read and write a switch's registers.

use std::ops::Range;

use crate::ethernet::{self, Address};
use crate::read;

/// The inner frame's ethertype. Outside a sealed frame only a [`Kind::Trigger`] has it.
pub const ETHERTYPE: u16 = 0x1235;
/// The version of this layout.
pub const VERSION: u8 = 1;
/// The banks of registers. A message has one operation for each.
pub const BANKS: usize = 8;
/// The registers in a bank.
pub const ROWS: usize = 1 << 12;
/// The places where a switch notes which requests have committed.
pub const SLOTS: usize = 1 << 12;

const KIND: usize = 14;
const REPLY_KEY: Range<usize> = 15..17;
const SLOT: Range<usize> = 17..19;
const EPOCH: Range<usize> = 19..27;
const SEQUENCE: Range<usize> = 27..31;
const TICKET: Range<usize> = 31..35;
const COMMITS: Range<usize> = 35..39;
const NOTED: Range<usize> = 39..43;
const OPERATION_LEN: usize = 6;
/// The bytes in the inner frame.
pub const LEN: usize = NOTED.end + BANKS * OPERATION_LEN;

/// Where a bank's value is.
pub const fn word(bank: usize) -> Range<usize> {
    let end = NOTED.end + (bank + 1) * OPERATION_LEN;
    end - size_of::<u32>()..end
}

/// What a message is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// From a client.
    #[default]
    Request,
    /// The request has just committed.
    DoneReply,
    /// The request was not the next one, and changed nothing.
    StaleReply,
    /// Asks a switch to copy registers to its peer.
    Trigger,
    /// From one switch to another.
    Copy,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 5] = [
        Self::Request,
        Self::DoneReply,
        Self::StaleReply,
        Self::Trigger,
        Self::Copy,
    ];

    /// The message's first byte, which has the version in its high four bits.
    pub const fn byte(self) -> u8 {
        VERSION << 4 | self as u8
    }
}

/// What to do to one register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Code {
    /// Leave the bank alone.
    #[default]
    Nothing,
    /// The reply has the register's value.
    Read,
    /// Store the value.
    Write,
}

impl Code {
    /// Every code, in the order of their numbers.
    pub const ALL: [Self; 3] = [Self::Nothing, Self::Read, Self::Write];
}

/// One bank's part of a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operation {
    /// What to do.
    pub code: Code,
    /// The register within the bank, below [`ROWS`].
    pub row: u16,
    /// The value to write, or that was read.
    pub word: u32,
}

/// The inner frame. A reply is its request, with the results filled in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// What it is.
    pub kind: Kind,
    /// The key to seal the reply with.
    pub reply_key: u16,
    /// Where the switch notes the ticket if the request commits, below [`SLOTS`].
    pub slot: u16,
    /// Which start of the switch it is for. A reply has the present one, which is never 0.
    pub epoch: u64,
    /// A request commits only if this many have before it. A copy has its sender's clock here.
    pub sequence: u32,
    /// The client's name for the request.
    pub ticket: u32,
    /// In a reply, how many requests had committed.
    pub commits: u32,
    /// In a stale reply, the ticket in the slot.
    pub noted: u32,
    /// One for each bank.
    pub operations: [Operation; BANKS],
}

impl Message {
    /// Reads an inner frame, unless it is no message of this version.
    pub fn parse(frame: &[u8]) -> Option<Self> {
        if frame.len() < LEN || ethernet::ethertype(frame) != Some(ETHERTYPE) {
            return None;
        }
        let word = |field| u32::from_be_bytes(read(frame, field));
        let mut operations = [Operation::default(); BANKS];
        let fields = frame[NOTED.end..].as_chunks::<OPERATION_LEN>().0;
        for (operation, &[high, low, word @ ..]) in operations.iter_mut().zip(fields) {
            *operation = Operation {
                code: *Code::ALL.get(usize::from(high >> 4))?,
                row: u16::from_be_bytes([high & 0xf, low]),
                word: u32::from_be_bytes(word),
            };
        }
        Some(Self {
            kind: Kind::ALL
                .into_iter()
                .find(|kind| kind.byte() == frame[KIND])?,
            reply_key: u16::from_be_bytes(read(frame, REPLY_KEY)),
            slot: u16::from_be_bytes(read(frame, SLOT)),
            epoch: u64::from_be_bytes(read(frame, EPOCH)),
            sequence: word(SEQUENCE),
            ticket: word(TICKET),
            commits: word(COMMITS),
            noted: word(NOTED),
            operations,
        })
    }

    /// The inner frame. A switch sends its reply to `source`.
    pub fn frame(&self, destination: Address, source: Address) -> [u8; LEN] {
        let mut frame = [0; LEN];
        frame[ethernet::DESTINATION].copy_from_slice(&destination);
        frame[ethernet::SOURCE].copy_from_slice(&source);
        frame[ethernet::ETHERTYPE].copy_from_slice(&ETHERTYPE.to_be_bytes());
        frame[KIND] = self.kind.byte();
        frame[REPLY_KEY].copy_from_slice(&self.reply_key.to_be_bytes());
        frame[SLOT].copy_from_slice(&self.slot.to_be_bytes());
        frame[EPOCH].copy_from_slice(&self.epoch.to_be_bytes());
        for (field, word) in [
            (SEQUENCE, self.sequence),
            (TICKET, self.ticket),
            (COMMITS, self.commits),
            (NOTED, self.noted),
        ] {
            frame[field].copy_from_slice(&word.to_be_bytes());
        }
        let fields = frame[NOTED.end..].as_chunks_mut::<OPERATION_LEN>().0;
        for (operation, field) in self.operations.iter().zip(fields) {
            let head = (operation.code as u16) << 12 | (operation.row % ROWS as u16);
            field[..2].copy_from_slice(&head.to_be_bytes());
            field[2..].copy_from_slice(&operation.word.to_be_bytes());
        }
        frame
    }
}
