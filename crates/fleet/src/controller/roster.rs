//! A controller's copy of the devices behind one verifier.

use anyhow::Result;
use planecrypt_engine::attest::{Devices, Mode};
use planecrypt_primitives::Kernel;
use planecrypt_wire::attest::{DeviceId, Mac};

use crate::store::Store;

#[derive(Clone, Copy)]
pub struct Member {
    pub id: DeviceId,
    pub mac: Option<Mac>,
}

pub struct Roster {
    /// Tagged with row numbers.
    pub devices: Devices,
    /// By row number.
    pub members: Vec<Option<Member>>,
    cursor: i64,
}

impl Roster {
    pub fn new(mode: Mode) -> Self {
        Self {
            devices: Devices::new(mode, Kernel::best()),
            members: Vec::new(),
            cursor: 0,
        }
    }

    pub fn catch_up(&mut self, store: &mut Store, verifier: &str) -> Result<()> {
        loop {
            let page = store.changes(verifier, self.cursor)?;
            if page.changes.is_empty() {
                return Ok(());
            }
            for change in &page.changes {
                let (id, tag) = (change.device.0, u32::try_from(change.seq)?);
                let seq = tag as usize;
                self.members.resize(self.members.len().max(seq + 1), None);
                self.members[seq] = change
                    .entry
                    .as_ref()
                    .map(|entry| Member { id, mac: entry.mac });
                match &change.entry {
                    Some(entry) => {
                        self.devices
                            .insert(id, tag, &entry.current, entry.previous.as_ref())
                    }
                    None => self.devices.remove(&id),
                }
            }
            self.cursor = page.cursor;
        }
    }
}
