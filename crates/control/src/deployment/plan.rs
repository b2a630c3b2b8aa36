//! `switch.json`: what one switch should hold. It names the files of secrets, and holds none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::{read_json, write_json};
use crate::{Endpoint, Error};

const VERSION: u32 = 1;
const FILE: &str = "switch.json";
/// The entries that `p4 generate` writes.
pub(super) const GENERATED_ENTRIES: &str = "entries.json";

/// What one switch should hold. Its paths are absolute, or from the program's folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Plan {
    version: u32,
    /// The switch.
    pub endpoint: Endpoint,
    /// Whether someone else loads the program, which has our block in it.
    pub attached: bool,
    /// The user's own compilation of the program.
    pub compiled: Option<PathBuf>,
    /// A file like `entries.json`.
    pub entries: Option<PathBuf>,
    /// The ports of each multicast group.
    pub groups: BTreeMap<u16, Vec<u16>>,
    /// The speed of the front ports that are put in loopback, in Gb/s.
    pub loopback_gbps: u32,
    /// Whether a Tofino's recirculation ports are used without a probe.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unprobed: bool,
    /// The port that leads to a link's process.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_port: Option<u16>,
    /// That port's interface on this host. Without one, P4Runtime carries its packets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_interface: Option<String>,
    /// The keys, oldest first.
    pub keys: Vec<KeyFile>,
    /// A file from `fleet table`.
    pub devices: Option<PathBuf>,
}

/// A key that a switch holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct KeyFile {
    /// What entries call it. A cipher's frames do so too.
    pub id: u16,
    /// The key file that it is derived from.
    pub file: PathBuf,
    /// Its direction, if one was chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub direction: Option<Sealing>,
}

/// Which of a key's directions a switch seals in. It opens the opposite one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sealing {
    /// Its hosts seal in reverse.
    #[default]
    Forward,
    /// Its hosts seal forward.
    Reverse,
    /// It seals and opens under the key of capture files.
    Stored,
}

impl Plan {
    /// The generated program and its own entries, with no key.
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            version: VERSION,
            endpoint,
            attached: false,
            compiled: None,
            entries: Some(GENERATED_ENTRIES.into()),
            groups: BTreeMap::new(),
            loopback_gbps: 100,
            unprobed: false,
            cpu_port: None,
            cpu_interface: None,
            keys: Vec::new(),
            devices: None,
        }
    }

    /// The plan in a program's folder, if it has one.
    pub fn read(folder: &Path) -> Result<Option<Self>, Error> {
        read_json(&Self::path(folder), VERSION)
    }

    pub(super) fn path(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    pub(super) fn write(&self, folder: &Path) -> Result<(), Error> {
        write_json(&Self::path(folder), self)
    }
}
