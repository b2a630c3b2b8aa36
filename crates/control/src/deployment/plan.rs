//! `switch.json`: what one switch should hold. It names the files of secrets, and holds none.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use planecrypt_io::{Access, Output};
use serde::{Deserialize, Serialize};

use crate::error::read;
use crate::{Endpoint, Error};

const VERSION: u32 = 1;
const FILE: &str = "switch.json";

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
    /// What frames call it.
    pub id: u16,
    /// The key file that it is derived from.
    pub file: PathBuf,
}

impl Plan {
    /// The generated program and its own entries, with no key.
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            version: VERSION,
            endpoint,
            attached: false,
            compiled: None,
            entries: Some("entries.json".into()),
            groups: BTreeMap::new(),
            loopback_gbps: 100,
            keys: Vec::new(),
            devices: None,
        }
    }

    /// The plan in a program's folder, if it has one.
    pub fn read(folder: &Path) -> Result<Option<Self>, Error> {
        let path = Self::path(folder);
        if !path.exists() {
            return Ok(None);
        }
        let bytes = read(&path)?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let parse = |error| Error::file(&path, error);
        match &serde_json::from_slice::<serde_json::Value>(json).map_err(parse)?["version"] {
            version if *version == VERSION => serde_json::from_slice(json).map(Some).map_err(parse),
            version => Err(Error::file(
                &path,
                format_args!("its version is {version}, not {VERSION}"),
            )),
        }
    }

    pub(super) fn path(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    pub(super) fn write(&self, folder: &Path) -> Result<(), Error> {
        let path = Self::path(folder);
        let json = serde_json::to_string_pretty(self).map_err(|error| Error::file(&path, error))?;
        let mut output = Output::create(&path, Access::Private)?;
        writeln!(output, "{json}").map_err(|error| Error::file(&path, error))?;
        Ok(output.commit()?)
    }
}
