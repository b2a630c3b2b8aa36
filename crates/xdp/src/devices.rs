//! The devices whose proofs `attest` checks.

use std::collections::HashMap;
use std::fmt;

use aya::maps::{ArrayOfMaps, IterableMap, MapData};
use planecrypt_engine::attest::Credential;
use planecrypt_io::device_table;
use planecrypt_wire::attest::DeviceId;
use zeroize::Zeroizing;

use crate::error::{Doing, Error};
use crate::layout::Device;
use crate::maps::{Maps, NO_PREALLOC};

/// About a gigabyte of the kernel's memory.
const MAX_DEVICES: usize = 1 << 22;

/// A device id as it is on the wire, where each word is swapped.
type WireId = [u8; 16];
type Table = aya::maps::HashMap<MapData, WireId, Device>;

/// Each device's credentials. They are boxed so that growing the table leaves no copy behind.
#[derive(Default)]
pub struct DeviceTable(HashMap<WireId, Box<Zeroizing<Device>>>);

impl DeviceTable {
    /// Adds a device. During a rollout, requests with odd numbers are checked against `previous`.
    pub fn insert(&mut self, id: &DeviceId, current: &Credential, previous: Option<&Credential>) {
        let mut device = Box::<Zeroizing<Device>>::default();
        let Device {
            current: even,
            previous: odd,
        } = &mut **device;
        for (words, credential) in [(even, current), (odd, previous.unwrap_or(current))] {
            words.copy_from_slice([credential.key(), credential.mask()].as_flattened());
        }
        self.0.insert(on_wire(id), device);
    }

    /// Reads a verifier's table as `planecrypt fleet` exports it: pages of JSON, one after another.
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        let mut table = Self::default();
        // The first release exported no page at all for a verifier without devices.
        if text.is_empty() {
            return Ok(table);
        }
        for page in device_table::pages(text) {
            let page = page.map_err(|error| Error::Invalid(error.to_string()))?;
            for row in &page.devices {
                match row.credentials() {
                    Some((current, previous)) => table.insert(&row.id, &current, previous.as_ref()),
                    None => drop(table.0.remove(&on_wire(&row.id))),
                }
            }
            within_limit(table.len())?;
        }
        Ok(table)
    }

    /// How many devices it has.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Debug for DeviceTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceTable({} devices)", self.len())
    }
}

fn on_wire(id: &DeviceId) -> WireId {
    std::array::from_fn(|at| id[at ^ 3])
}

/// Replaces all the devices at once.
pub(crate) fn install(maps: &mut Maps, devices: &DeviceTable) -> Result<(), Error> {
    let action = "install the devices";
    within_limit(devices.len())?;
    let mut table = Table::create(devices.len().max(1) as u32, NO_PREALLOC).doing(action)?;
    for (id, device) in &devices.0 {
        let device: &Device = device;
        table.insert(id, device, 0).doing(action)?;
    }
    let mut place: ArrayOfMaps<_, Table> = maps.get_mut("devices")?;
    place.set(0, &table, 0).doing(action)
}

/// How many devices the kernel's table has.
pub(crate) fn count(maps: &Maps) -> Result<usize, Error> {
    let action = "look at the devices";
    let place: ArrayOfMaps<_, Table> = maps.get("devices")?;
    let table = place.get(&0, 0).doing(action)?;
    // A table is made just large enough, and cannot be made with no room at all.
    let room = table.map().info().doing(action)?.max_entries();
    Ok(table.keys().next().map_or(0, |_| room as usize))
}

fn within_limit(devices: usize) -> Result<(), Error> {
    if devices <= MAX_DEVICES {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "a table may have {MAX_DEVICES} devices at most"
    )))
}
