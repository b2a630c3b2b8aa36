//! The devices whose proofs `attest` checks.

use std::collections::HashMap;
use std::fmt;

use aya::maps::{HashMap as KernelMap, IterableMap};
use planecrypt_engine::attest::Credential;
use planecrypt_wire::attest::DeviceId;
use serde::Deserialize;
use zeroize::{Zeroize, Zeroizing};

use crate::error::{Doing, Error};
use crate::layout::Device;
use crate::maps::Maps;

/// The version of the files that `planecrypt fleet` exports.
const FILE_VERSION: u32 = 1;
/// A table in the kernel has room to grow to twice its first size, and at least to this.
const LEAST_CAPACITY: u32 = 1 << 17;

/// A device id as it is on the wire, where each word is swapped.
type WireId = [u8; 16];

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
        self.0.insert(std::array::from_fn(|at| id[at ^ 3]), device);
    }

    /// Reads a verifier's table as `planecrypt fleet` exports it: pages of JSON, one after another.
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut table = Self::default();
        for page in serde_json::Deserializer::from_slice(text).into_iter::<Page>() {
            // The parser's own message could quote a key.
            let page = page.map_err(|error| {
                let (line, column) = (error.line(), error.column());
                Error::Invalid(format!(
                    "line {line}, column {column}: not a verifier's table"
                ))
            })?;
            if page.version != FILE_VERSION {
                let found = page.version;
                return Err(Error::Invalid(format!(
                    "the table has version {found}, and only {FILE_VERSION} is known"
                )));
            }
            for row in &page.devices {
                let previous = row.previous.as_ref().map(Words::credential);
                table.insert(&row.id, &row.current.credential(), previous.as_ref());
            }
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

    pub(crate) fn capacity(&self) -> u32 {
        u32::try_from(2 * self.len()).map_or(u32::MAX, |twice| twice.max(LEAST_CAPACITY))
    }
}

impl fmt::Debug for DeviceTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceTable({} devices)", self.len())
    }
}

#[derive(Deserialize)]
struct Page {
    version: u32,
    devices: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    #[serde(with = "hex")]
    id: DeviceId,
    current: Words,
    previous: Option<Words>,
}

#[derive(Deserialize)]
struct Words {
    key: [u32; 8],
    mask: [u32; 8],
}

impl Words {
    fn credential(&self) -> Credential {
        Credential::from_words(self.key, self.mask)
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        self.key.zeroize();
    }
}

/// Makes the kernel's table the same as `table`. A device that is in both is never missing.
pub(crate) fn install(maps: &mut Maps, table: &DeviceTable) -> Result<(), Error> {
    let action = "install the devices";
    let old = installed(maps)?;
    let mut map: KernelMap<_, WireId, Device> = maps.get_mut("devices")?;
    let capacity = map.map().info().doing(action)?.max_entries();
    if table.len() > capacity as usize {
        return Err(Error::Invalid(format!(
            "the attached table has room for {capacity} devices: attach again with --replace"
        )));
    }
    for id in old.iter().filter(|id| !table.0.contains_key(*id)) {
        map.remove(id).doing(action)?;
    }
    for (id, device) in &table.0 {
        let device: &Device = device;
        map.insert(id, device, 0).doing(action)?;
    }
    Ok(())
}

pub(crate) fn installed(maps: &Maps) -> Result<Vec<WireId>, Error> {
    let map: KernelMap<_, WireId, Device> = maps.get("devices")?;
    map.keys()
        .collect::<Result<_, _>>()
        .doing("list the devices")
}
