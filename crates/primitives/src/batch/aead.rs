//! A stream cipher joined with Poly1305, as in RFC 8439, section 2.8.

use super::order::Order;
use super::poly1305::{self, OneTimeKey};
use super::stream::{Kernels, Queue};
use super::subkeys::Subkeys;
use super::{CHUNK, Direction, partial};
use crate::isa::Isa;
use crate::key::wipe;
use crate::{AeadJob, Stream};

pub fn run<I: Isa>(cipher: Stream, direction: Direction, jobs: &mut [AeadJob<'_>]) {
    let kernels = Kernels::new::<I>(cipher);
    for jobs in jobs.chunks_mut(CHUNK) {
        let mut subkeys = Subkeys::default();
        let prefix = |job: &AeadJob<'_>| partial::load(&job.nonce.0, 0).to_le_bytes();
        subkeys.derive(kernels, jobs.iter().map(|job| (job.key, prefix(job))));

        let mut mac_keys: [OneTimeKey; CHUNK] = [[0; 32]; CHUNK];
        let mut queue = Queue::new(kernels);
        for (index, (job, mac_key)) in jobs.iter_mut().zip(&mut mac_keys).enumerate() {
            let (key, first) = (subkeys.get(index, job.key), first_block(cipher, job));
            queue.push_block(key, first, mac_key);
            if direction == Direction::Seal {
                queue.push(key, first + 1, job.data);
            }
        }
        queue.flush();

        let order = Order::by_length(jobs.iter().map(|job| job.data.len()));
        poly1305::aead_tags::<I::Field>(&order, &mac_keys, direction, jobs);
        wipe(&mut mac_keys[..jobs.len()], [0; 32]);

        if direction == Direction::Open {
            let mut queue = Queue::new(kernels);
            for (index, job) in jobs.iter_mut().enumerate().filter(|(_, job)| job.authentic) {
                queue.push(
                    subkeys.get(index, job.key),
                    first_block(cipher, job) + 1,
                    job.data,
                );
            }
            queue.flush();
        }
    }
}

/// The position of block 0, which gives the Poly1305 key.
#[inline(always)]
fn first_block(cipher: Stream, job: &AeadJob<'_>) -> u128 {
    if cipher.is_extended() {
        partial::load(&job.nonce.0, 16) << 64
    } else {
        partial::load(&job.nonce.0, 0) << 32
    }
}
