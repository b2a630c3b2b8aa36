//! HChaCha and HForro: the subkeys of the ciphers with 24-byte nonces.

use super::CHUNK;
use super::stream::Kernels;
use crate::Key;
use crate::key::wipe;

/// The subkeys of one chunk of jobs. It stays empty for a cipher that needs none.
#[derive(Default)]
pub struct Subkeys(Option<Table>);

struct Table {
    /// A state for each run of jobs with one key and prefix; the subkey replaces its first half.
    states: [[u8; 64]; CHUNK],
    len: usize,
    state_of_job: [u8; CHUNK],
}

impl Subkeys {
    /// Derives a subkey from each job's key and the first 16 bytes of its nonce.
    #[inline]
    pub fn derive<'a>(
        &mut self,
        kernels: Kernels,
        jobs: impl Iterator<Item = (&'a Key, [u8; 16])>,
    ) {
        if !kernels.cipher.is_extended() {
            return;
        }
        let layout = kernels.cipher.core().layout();
        let table = self.0.insert(Table {
            states: [[0; 64]; CHUNK],
            len: 0,
            state_of_job: [0; CHUNK],
        });
        let mut previous = None;
        for (slot, (key, prefix)) in table.state_of_job.iter_mut().zip(jobs) {
            // Keys are told apart by address, so that no time depends on their bytes.
            let this = Some((core::ptr::from_ref(key), prefix));
            if previous != this {
                previous = this;
                let words = table.states[table.len].as_chunks_mut().0;
                scatter(words, &layout.key, key.expose().as_chunks().0);
                scatter(words, &layout.position, prefix.as_chunks().0);
                scatter(
                    words,
                    &layout.constant,
                    &layout.constant_words.map(u32::to_le_bytes),
                );
                table.len += 1;
            }
            *slot = table.len as u8 - 1;
        }
        let states = &mut table.states[..table.len];
        kernels.permute(states, false);
        for state in states {
            let words = state.as_chunks_mut::<4>().0;
            let subkey =
                [layout.constant, layout.position].map(|places| places.map(|place| words[place]));
            words[..8].copy_from_slice(subkey.as_flattened());
        }
    }

    /// The key that job number `index` is encrypted with, given the job's own.
    #[inline(always)]
    pub fn get<'a>(&'a self, index: usize, key: &'a Key) -> &'a [u8; 32] {
        match &self.0 {
            Some(table) => {
                &table.states[usize::from(table.state_of_job[index])]
                    .as_chunks()
                    .0[0]
            }
            None => key.expose(),
        }
    }
}

fn scatter(state: &mut [[u8; 4]], places: &[usize], words: &[[u8; 4]]) {
    for (&place, &word) in places.iter().zip(words) {
        state[place] = word;
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        wipe(&mut self.states[..self.len], [0; 64]);
    }
}
