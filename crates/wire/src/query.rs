//! A query to the key-value cache, and where the cache keeps things in the channel's registers.

use std::ops::Range;

use crate::{ethernet, read};

/// A query's ethertype.
pub const ETHERTYPE: u16 = 0x1236;
/// The first byte of a question: version 1, in its high four bits.
pub const GET: u8 = 0x10;
/// The first byte of the switch's answer.
pub const HIT: u8 = 0x11;

/// The bank that holds each row's key.
pub const KEY_BANK: usize = 0;
/// The banks that hold its value, the high word first.
pub const VALUE_BANKS: Range<usize> = 1..3;
/// The banks that hold the last key asked of each row. Rows take turns, so a packet reads several.
pub const SAMPLE_BANKS: Range<usize> = 4..8;

const KIND: usize = 14;
const ROW: Range<usize> = 15..17;
const KEY: Range<usize> = 17..21;
const VALUE: Range<usize> = 21..29;
/// Ethernet's shortest frame.
const LEN: usize = 60;

/// A question, without addresses. The key is not 0, and the row is a hash of it below 4,096.
pub fn get(row: u16, key: u32) -> [u8; LEN] {
    let mut frame = [0; LEN];
    frame[ethernet::ETHERTYPE].copy_from_slice(&ETHERTYPE.to_be_bytes());
    frame[KIND] = GET;
    frame[ROW].copy_from_slice(&row.to_be_bytes());
    frame[KEY].copy_from_slice(&key.to_be_bytes());
    frame
}

/// The value, if the frame is the switch's answer.
pub fn hit(frame: &[u8]) -> Option<u64> {
    let is_hit = frame.len() >= VALUE.end
        && ethernet::ethertype(frame) == Some(ETHERTYPE)
        && frame[KIND] == HIT;
    is_hit.then(|| u64::from_be_bytes(read(frame, VALUE)))
}
