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

/// Gives a program windows that have seen nothing.
pub fn start(maps: &mut Maps) -> Result<(), Error> {
    let table = Table::create(MAX_STREAMS, NO_PREALLOC).doing("make the replay windows")?;
    install(maps, &table)
}

/// Gives a new program the windows of another, if that has the same keys. Says whether the two
/// can run together, or one after the other, without letting a frame through twice.
pub fn inherit(maps: &mut Maps, other: &Maps) -> Result<bool, Error> {
    if !exist(maps) || !exist(other) {
        return Ok(true);
    }
    match (keys::overlap(maps, other)?, installed(other)) {
        (Overlap::None, _) => Ok(true),
        (Overlap::All, Ok(table)) => install(maps, &table).map(|()| true),
        // A stream's entry holds a subkey, so it is of use only with the key that it came from.
        _ => Ok(false),
    }
}

pub fn installed(maps: &Maps) -> Result<Table, Error> {
    let place: ArrayOfMaps<_, Table> = maps.get(MAP)?;
    place.get(&0, 0).doing("open the replay windows")
}

fn install(maps: &mut Maps, table: &Table) -> Result<(), Error> {
    let mut place: ArrayOfMaps<_, Table> = maps.get_mut(MAP)?;
    place.set(0, table, 0).doing("install the replay windows")
}
