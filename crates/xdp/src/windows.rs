//! The replay windows of `open`. They belong to its keys, and not to one program.

use aya::maps::{ArrayOfMaps, HashMap, MapData};

use crate::error::{Doing, Error};
use crate::keys::{self, Overlap};
use crate::layout::{STREAM_LEN, STREAM_NAME_LEN};
use crate::maps::{Maps, NO_PREALLOC};

/// The most streams that one set of keys can have.
pub const MAX_STREAMS: u32 = 65_536;

const MAP: &str = "streams";

pub type Table = HashMap<MapData, [u8; STREAM_NAME_LEN], [u8; STREAM_LEN]>;

/// Whether these are the maps of `open`.
pub fn exist(maps: &Maps) -> bool {
    maps.has(MAP)
}

/// Gives one set of a program's keys windows that have seen nothing.
pub fn start(maps: &mut Maps, set: u32) -> Result<(), Error> {
    let table = Table::create(MAX_STREAMS, NO_PREALLOC).doing("make the replay windows")?;
    install(maps, set, &table)
}

/// Gives a new program the windows of another, for each set of keys that both have. Says whether
/// the two can run together, or one after the other, without letting a frame through twice.
pub fn inherit(maps: &mut Maps, other: &Maps) -> Result<bool, Error> {
    if !exist(maps) || !exist(other) {
        return Ok(true);
    }
    let mut is_safe = true;
    for sets @ (ours, theirs) in keys::pairs_of_sets() {
        match (keys::overlap(maps, other, sets)?, installed(other, theirs)) {
            (Overlap::None, _) => {}
            (Overlap::All, Ok(table)) => install(maps, ours, &table)?,
            // A stream's entry holds a subkey, so it is of use only with the key that it came from.
            _ => is_safe = false,
        }
    }
    Ok(is_safe)
}

/// Frees the windows of the link's key with this serial number, which no frame can still be using.
pub fn free(table: &mut Table, serial: u32) -> Result<(), Error> {
    let action = "free the replay windows";
    let names: Vec<_> = table.keys().collect::<Result<_, _>>().doing(action)?;
    (names
        .iter()
        .filter(|name| name.ends_with(&serial.to_ne_bytes())))
    .try_for_each(|name| table.remove(name).doing(action))
}

pub fn installed(maps: &Maps, set: u32) -> Result<Table, Error> {
    let place: ArrayOfMaps<_, Table> = maps.get(MAP)?;
    place.get(&set, 0).doing("open the replay windows")
}

fn install(maps: &mut Maps, set: u32, table: &Table) -> Result<(), Error> {
    let mut place: ArrayOfMaps<_, Table> = maps.get_mut(MAP)?;
    place.set(set, table, 0).doing("install the replay windows")
}
