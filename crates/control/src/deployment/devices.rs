//! Reads the table of devices that `fleet table` writes.

use std::collections::BTreeMap;
use std::path::Path;

use planecrypt_compiler::{AttestMode, Entry, Function, Program};
use serde::Deserialize;
use zeroize::{Zeroize, Zeroizing};

use crate::Error;
use crate::files::{LARGE, read, unmarked};

const VERSION: u32 = 1;
/// A verifier's tables, in the order in which a rollout must fill them.
pub const TABLES: [&str; 2] = ["previous", "devices"];

#[derive(Deserialize)]
struct Page {
    version: u32,
    mode: String,
    devices: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    id: String,
    current: Option<Words>,
    previous: Option<Words>,
}

#[derive(Deserialize)]
struct Words {
    key: [u32; 8],
    mask: [u32; 8],
}

impl Drop for Words {
    fn drop(&mut self) {
        self.key.zeroize();
    }
}

/// The entries for the devices in `path`. A later row for a device replaces an earlier one.
pub fn entries(program: &Program, path: &Path) -> Result<Vec<Entry>, Error> {
    let mode = match program.spec.function {
        Function::Attest(AttestMode::Bound) => "bound",
        Function::Attest(AttestMode::P4dra) => "p4dra",
        other => return Err(Error::Request(format!("{other} has no table of devices"))),
    };
    let bytes = Zeroizing::new(read(path, LARGE)?);
    let json = unmarked(&bytes);
    if json.trim_ascii().is_empty() {
        return Err(Error::file(
            path,
            "it is empty, and so not from `fleet table`",
        ));
    }
    let mut devices = BTreeMap::new();
    for (number, page) in (1..).zip(serde_json::Deserializer::from_slice(json).into_iter::<Page>())
    {
        let refuse = |cause: String| Error::file(path, format_args!("page {number}: {cause}"));
        // The parser's own message may quote a word of a key.
        let page = page.map_err(|error| {
            refuse(format!(
                "line {}, column {} is not as `fleet table` writes it",
                error.line(),
                error.column()
            ))
        })?;
        if page.version != VERSION {
            return Err(refuse(format!(
                "its version is {}, not {VERSION}",
                page.version
            )));
        } else if !page.mode.eq_ignore_ascii_case(mode) {
            return Err(refuse(format!(
                "the fleet's mode is {}, and the program's is {mode}",
                page.mode
            )));
        }
        for (number, row) in (1..).zip(&page.devices) {
            let mut id = [0; 16];
            hex::decode_to_slice(&row.id, &mut id)
                .map_err(|_| refuse(format!("the id of device {number} is not 32 hex digits")))?;
            let entry = |words: &Option<Words>, previous| {
                words
                    .as_ref()
                    .map(|it| program.device_entry(&id, &it.key, &it.mask, previous))
            };
            let previous = entry(&row.previous, true).filter(|_| row.current.is_some());
            devices.insert(id, [entry(&row.current, false), previous]);
        }
    }
    Ok(devices.into_values().flatten().flatten().collect())
}
