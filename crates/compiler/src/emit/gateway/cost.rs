//! What a frame takes of the recirculation ports.

use super::LOOP_LEN;
use super::laps::{CELL_LEN, Route};
use super::parking::{BANKS, ROW_LEN};
use crate::Passes;

/// The cost of sealing a frame of `bytes`, when the first slot that it tries is free. Opening it
/// takes as many passes, and a sealed frame's header more on the first.
pub fn passes(route: &Route, bytes: usize) -> Passes {
    let (cells, tail) = (bytes / CELL_LEN, bytes % CELL_LEN);
    // To be measured, and then to park its first row, with room for the nonce and the tag.
    let mut carried = vec![bytes, bytes + 2 * CELL_LEN];
    carried.extend((1..=cells / BANKS).map(|rows| CELL_LEN + rows * ROW_LEN + tail));
    let (laps, with_cell) = route.walk(bytes);
    carried.extend((0..laps).map(|lap| tail + CELL_LEN * usize::from(lap < with_cell)));
    // To finish the tag, to fetch each row, and to leave.
    carried.push(tail + CELL_LEN);
    carried.extend((0..=(cells + 1) / BANKS).map(|rows| rows * ROW_LEN + tail));
    carried.push(bytes + 2 * CELL_LEN);
    Passes {
        bytes,
        recirculations: carried.len(),
        recirculated_bytes: carried.iter().map(|len| LOOP_LEN + len).sum(),
    }
}
