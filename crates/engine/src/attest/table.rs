//! Credentials by device id, laid out so that a look-up costs one cache line.
//!
//! A general hash map would hide the slot's address, and so could not fetch a whole batch's slots
//! from memory at once. With a million devices that wait costs more than the cipher.

use std::hint::black_box;

use planecrypt_wire::attest::DeviceId;
use zeroize::Zeroize;

use super::credential::{BOUND_MASK, Mode};

const INITIAL_SLOTS: usize = 16;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Slot {
    device: DeviceId,
    pub key: [u8; 32],
    pub tag: u32,
    used: bool,
}

/// Open addressing with linear probing, at most half full.
pub(super) struct Table {
    mode: Mode,
    slots: Vec<Slot>,
    /// Beside `slots` in `p4dra` mode; empty in `bound` mode.
    masks: Vec<[u8; 32]>,
    len: usize,
}

impl Table {
    pub fn new(mode: Mode) -> Self {
        Self::with_slots(mode, INITIAL_SLOTS)
    }

    fn with_slots(mode: Mode, count: usize) -> Self {
        let masks = vec![[0; 32]; if mode == Mode::P4dra { count } else { 0 }];
        Self {
            mode,
            slots: vec![Slot::default(); count],
            masks,
            len: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Where the search for `device` starts. Only the operator chooses the ids that are stored, so
    /// the hash needs no key.
    #[inline]
    pub fn home(&self, device: &DeviceId) -> usize {
        let fold = |value: u64| {
            let product = u128::from(value) * 0x9e37_79b9_7f4a_7c15;
            product as u64 ^ (product >> 64) as u64
        };
        let id = u128::from_le_bytes(*device);
        self.wrap(fold(fold(id as u64) ^ (id >> 64) as u64) as usize)
    }

    #[inline]
    fn wrap(&self, index: usize) -> usize {
        index & (self.slots.len() - 1)
    }

    /// Sets `starts` to where [`find`](Self::find) should begin for each device, and brings those
    /// slots into the cache. No branch depends on a slot, so the cache misses overlap.
    #[inline]
    pub fn locate(&self, devices: &[DeviceId], starts: &mut [usize]) {
        let mut touched = 0;
        for (start, device) in starts.iter_mut().zip(devices) {
            *start = self.home(device);
            touched ^= self.slots[*start].tag;
        }
        // Most devices that are not at home are next door.
        for (start, device) in starts.iter_mut().zip(devices) {
            let slot = &self.slots[*start];
            *start = self.wrap(*start + usize::from(slot.used & (slot.device != *device)));
            touched ^= self.slots[*start].tag ^ u32::from(self.mask(*start)[0]);
        }
        black_box(touched);
    }

    /// The slot that holds `device`, or else the free one where it would go.
    #[inline]
    fn probe(&self, mut index: usize, device: &DeviceId) -> usize {
        while self.slots[index].used && self.slots[index].device != *device {
            index = self.wrap(index + 1);
        }
        index
    }

    #[inline]
    fn mask(&self, index: usize) -> &[u8; 32] {
        self.masks.get(index).unwrap_or(&BOUND_MASK)
    }

    #[inline]
    pub fn find(&self, start: usize, device: &DeviceId) -> Option<(&Slot, &[u8; 32])> {
        let index = self.probe(start, device);
        let slot = &self.slots[index];
        slot.used.then(|| (slot, self.mask(index)))
    }

    pub fn insert(&mut self, device: DeviceId, key: &[u8; 32], mask: &[u8; 32], tag: u32) {
        if self.len == self.slots.len() / 2 {
            let old = std::mem::replace(self, Self::with_slots(self.mode, 4 * self.len));
            for (index, slot) in old.slots.iter().enumerate().filter(|(_, slot)| slot.used) {
                self.insert(slot.device, &slot.key, old.mask(index), slot.tag);
            }
        }
        let index = self.probe(self.home(&device), &device);
        self.len += usize::from(!self.slots[index].used);
        self.put(
            index,
            Slot {
                device,
                key: *key,
                tag,
                used: true,
            },
            *mask,
        );
    }

    fn put(&mut self, index: usize, slot: Slot, mask: [u8; 32]) {
        self.slots[index] = slot;
        if let Some(place) = self.masks.get_mut(index) {
            *place = mask;
        }
    }

    pub fn remove(&mut self, device: &DeviceId) {
        let mut hole = self.probe(self.home(device), device);
        if !self.slots[hole].used {
            return;
        }
        // Pull back each later entry that the hole would cut off from its home.
        let mut next = self.wrap(hole + 1);
        while self.slots[next].used {
            let distance = |from: usize| self.wrap(next.wrapping_sub(from));
            if distance(self.home(&self.slots[next].device)) >= distance(hole) {
                self.put(hole, self.slots[next], *self.mask(next));
                hole = next;
            }
            next = self.wrap(next + 1);
        }
        self.put(hole, Slot::default(), [0; 32]);
        self.len -= 1;
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        self.slots
            .iter_mut()
            .filter(|slot| slot.used)
            .for_each(|slot| slot.key.zeroize());
    }
}
