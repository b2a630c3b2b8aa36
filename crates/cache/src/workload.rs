//! Zipf traffic over keys whose popularity changes.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::ROWS;

const KEYS: usize = 1024;
const EXPONENT: f64 = 0.99;
/// The coldest keys, which jump to the top at each change.
const JUMP: usize = ROWS;

/// The value that the server has for a key.
pub fn value_of(key: u32) -> u64 {
    u64::from(key).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Keys go from 1, and a key's row is its remainder by the number of rows.
pub struct Workload {
    /// The share of the queries for each key.
    shares: Vec<f64>,
    rng: Xoshiro256PlusPlus,
}

impl Workload {
    pub fn new() -> Self {
        let weights = (1..=KEYS).map(|rank| (rank as f64).powf(-EXPONENT));
        let total: f64 = weights.clone().sum();
        Self {
            shares: weights.map(|weight| weight / total).collect(),
            rng: Xoshiro256PlusPlus::seed_from_u64(1),
        }
    }

    pub fn shift(&mut self) {
        self.shares.rotate_left(JUMP);
    }

    /// The key of a query to `row`.
    pub fn draw(&mut self, row: usize) -> u32 {
        let keys = (1..=KEYS).filter(|key| key % ROWS == row);
        let mut left =
            self.rng.random::<f64>() * keys.clone().map(|key| self.shares[key - 1]).sum::<f64>();
        let mut drawn = 0;
        for key in keys {
            (drawn, left) = (key, left - self.shares[key - 1]);
            if left < 0.0 {
                break;
            }
        }
        drawn as u32
    }

    /// The shares of the queries that miss, and that get a wrong value, when the rows hold these.
    pub fn ratios(&self, rows: &[(u32, u64)]) -> [f64; 2] {
        let share = |&(key, _): &(u32, u64)| self.shares.get((key as usize).checked_sub(1)?);
        let wrong = rows.iter().filter(|&&(key, value)| value != value_of(key));
        [
            1.0 - rows.iter().filter_map(share).sum::<f64>(),
            wrong.filter_map(share).fold(0.0, |sum, share| sum + share),
        ]
    }
}
