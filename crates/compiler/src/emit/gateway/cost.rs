//! What a frame takes of the recirculation ports.

use planecrypt_wire::{ethernet, sealed};

use super::LOOP_LEN;
use super::cipher::Route;
use super::parking::ROW_LEN;
use crate::Passes;

/// The nonce and the tag, which a frame has in front from when it is measured until it leaves.
const FRONT_LEN: usize = sealed::HEADER_LEN - sealed::NONCE.start;

/// The cost of sealing a frame of `bytes`, when the first slot that it tries is free. Opening it
/// takes as many passes, and a sealed frame's header more on the first.
fn passes<R: Route>(route: &R, bytes: usize) -> Passes {
    let (tail, in_hand) = (bytes % R::CELLS.len, R::CELLS.in_hand);
    let rows = |count: usize| LOOP_LEN + count * ROW_LEN + tail;
    let whole = LOOP_LEN + FRONT_LEN + bytes;
    // To be measured, and to park each row.
    let mut lengths = vec![LOOP_LEN + bytes, whole];
    lengths.extend((1..=bytes / ROW_LEN).map(|count| in_hand + rows(count)));
    lengths.extend(route.lengths(bytes));
    // To fetch each row, and to leave.
    lengths.extend((0..=(bytes + in_hand) / ROW_LEN).map(rows));
    lengths.push(whole);
    Passes {
        bytes,
        recirculations: lengths.len(),
        recirculated_bytes: lengths.iter().sum(),
    }
}

/// The cost of each length whose next takes other passes, and of the longest.
pub fn steps(route: &impl Route, max_payload: usize) -> Vec<Passes> {
    let ends = (ethernet::HEADER_LEN..max_payload).filter(|&bytes| route.is_last_of_step(bytes));
    ends.chain([max_payload])
        .map(|bytes| passes(route, bytes))
        .collect()
}
