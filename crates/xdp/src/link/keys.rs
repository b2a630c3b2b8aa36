//! Changing a link's keys under traffic.
//!
//! A map's entry is not written in one step. So a key goes into a slot that no frame is using, and
//! is wiped only after its lease has ended and the frames that had begun under it are done.

use std::time::Instant;

use planecrypt_engine::SealKey;
use planecrypt_primitives::{Aead, Key as Secret};
use planecrypt_wire::sealed::suite_number;

use super::{Programs, Side, fill};
use crate::error::{Doing, Error};
use crate::layout::{KEY_SLOTS, Key, LINK_STREAMS, Lease};
use crate::sys::{bpf, clock};
use crate::{keys, windows};

/// The most receive keys at once.
pub const MAX_KEYS: usize = KEY_SLOTS as usize;

/// The suites that the programs have.
pub fn suites() -> impl Iterator<Item = Aead> {
    let has = |suite: &Aead| keys::aead(*suite, &Secret::new([0; 32]), 0).is_ok();
    Aead::ALL.iter().copied().filter(has)
}

/// How many streams a send key should have on this host.
pub fn stream_count() -> usize {
    aya::util::online_cpus().map_or(LINK_STREAMS, |cpus| cpus.len().clamp(1, LINK_STREAMS))
}

fn lease(key: &SealKey, until: Instant) -> Result<Lease, Error> {
    let now = clock::since_boot().doing("read the clock")?;
    Ok(Lease {
        until: (now + until.saturating_duration_since(Instant::now())).as_nanos() as u64,
        id: key.id.into(),
        suite: suite_number(key.suite).into(),
        ..Lease::default()
    })
}

fn wait_for_frames() -> Result<(), Error> {
    bpf::wait_for_programs().doing("wipe the old keys")
}

impl Side {
    fn install(&mut self, slot: u32, key: &SealKey, lease: &Lease) -> Result<(), Error> {
        let maps = &mut self.program.maps;
        maps.write("keys", slot, &*keys::aead(key.suite, &key.key, key.id)?)?;
        maps.write("leases", slot, lease)
    }

    fn wipe(&mut self, slot: u32) -> Result<(), Error> {
        self.program.maps.write("leases", slot, &Lease::default())?;
        self.program.maps.write("keys", slot, &Key::default())
    }
}

impl Programs {
    /// Opens frames under `key`, each once, up to `until`. A key must never be given twice.
    pub fn receive_under(&mut self, key: &SealKey, until: Instant) -> Result<(), Error> {
        let slot = self.receiving.iter().position(Option::is_none);
        let slot = slot.ok_or(Error::Invalid(format!(
            "a link has {MAX_KEYS} keys at most"
        )))?;
        self.serial = self.serial.wrapping_add(1);
        let lease = Lease {
            serial: self.serial,
            ..lease(key, until)?
        };
        self.receiving[slot] = Some(lease);
        self.opening.install(slot as u32, key, &lease)
    }

    /// Forgets the receive keys whose ids `is_meant` picks, and their replay windows.
    pub fn retire(&mut self, is_meant: impl Fn(u16) -> bool) -> Result<(), Error> {
        let mut retired = Vec::new();
        for (slot, place) in (0..).zip(&mut self.receiving) {
            if let Some(lease) = place.take_if(|lease| is_meant(lease.id as u16)) {
                // A frame that is under way must still find its own window.
                let ended = Lease { until: 0, ..lease };
                self.opening.program.maps.write("leases", slot, &ended)?;
                retired.push((slot, lease.serial));
            }
        }
        if !retired.is_empty() {
            wait_for_frames()?;
        }
        retired.into_iter().try_for_each(|(slot, serial)| {
            self.opening.wipe(slot)?;
            windows::free(&mut self.windows, serial)
        })
    }

    /// Seals under `key` up to `until`, in `streams`, which nothing else under it may use.
    pub fn send_under(
        &mut self,
        key: &SealKey,
        streams: &[[u8; 12]],
        until: Instant,
    ) -> Result<(), Error> {
        if !(1..=LINK_STREAMS).contains(&streams.len()) {
            let limit = format!("a link seals in 1 to {LINK_STREAMS} streams");
            return Err(Error::Invalid(limit));
        }
        let mut lease = lease(key, until)?;
        fill(&mut lease.streams, streams.as_flattened());
        lease.stream_count = streams.len() as u32;
        let spare = self.sealing.settings.key ^ 1;
        self.sealing.install(spare, key, &lease)?;
        self.swap_send_slots()
    }

    /// Forgets the send key.
    pub fn stop_sending(&mut self) -> Result<(), Error> {
        self.swap_send_slots()
    }

    /// Sealing has two slots, of which the spare one is empty between calls.
    fn swap_send_slots(&mut self) -> Result<(), Error> {
        let old = self.sealing.settings.key;
        self.sealing.settings.key ^= 1;
        self.sealing.write_settings()?;
        wait_for_frames()?;
        self.sealing.wipe(old)
    }

    /// Whether the send key has sealed its share of frames.
    pub fn is_worn(&self) -> Result<bool, Error> {
        let Side { program, settings } = &self.sealing;
        let lease: Lease = program.maps.read("leases", settings.key)?;
        Ok(lease.sealed >= self.path.rekey_frames)
    }

    /// Forgets every key.
    pub fn forget(&mut self) -> Result<(), Error> {
        self.stop_sending()?;
        self.retire(|_| true)
    }
}

impl Drop for Programs {
    /// A program wipes its maps next, and no frame may meet half a key.
    fn drop(&mut self) {
        let _ = self.forget();
    }
}
