//! Keeps in each row the key that its recent samples name most often.

use std::collections::VecDeque;

use planecrypt_in_band::{Batch, Error};
use planecrypt_wire::channel::BANKS;
use planecrypt_wire::query::{KEY_BANK, SAMPLE_BANKS, VALUE_BANKS};

use crate::workload::value_of;
use crate::{GROUP, ROWS};

/// The samples that are remembered for a row.
const MEMORY: usize = 12;

#[derive(Clone, Default)]
struct Row {
    key: u32,
    samples: VecDeque<u32>,
}

pub struct Controller {
    rows: Vec<Row>,
    /// The rows whose new key is not yet in the switch.
    changed: VecDeque<usize>,
}

impl Default for Controller {
    fn default() -> Self {
        Self {
            rows: vec![Row::default(); ROWS],
            changed: VecDeque::new(),
        }
    }
}

fn sample_register(row: usize) -> usize {
    row * BANKS + SAMPLE_BANKS.start + row % GROUP
}

impl Controller {
    /// Reads the samples of the rows from `first` on, and brings one row up to date.
    pub fn request(&mut self, first: usize) -> Result<Batch, Error> {
        let batch = (first..first + GROUP)
            .map(sample_register)
            .try_fold(Batch::default(), Batch::read)?;
        let Some(row) = self.changed.pop_front() else {
            return Ok(batch);
        };
        let (key, start) = (self.rows[row].key, row * BANKS);
        batch
            .write(start + KEY_BANK, key)?
            .write(start + VALUE_BANKS.start, (value_of(key) >> 32) as u32)?
            .write(start + VALUE_BANKS.start + 1, value_of(key) as u32)
    }

    pub fn observe(&mut self, first: usize, reply: &Batch) {
        for (index, row) in self.rows.iter_mut().enumerate().skip(first).take(GROUP) {
            let Some(sample) = reply.value(sample_register(index)) else {
                continue;
            };
            row.samples.push_front(sample);
            row.samples.truncate(MEMORY);
            let votes = |key| row.samples.iter().filter(|&&it| it == key).count();
            if votes(sample) > votes(row.key) {
                row.key = sample;
                if !self.changed.contains(&index) {
                    self.changed.push_back(index);
                }
            }
        }
    }
}
