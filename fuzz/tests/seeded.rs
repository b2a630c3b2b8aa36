//! Every fuzz target, on its seeds and on a fixed series of mutations of them.

use planecrypt_fuzz::TARGETS;
use planecrypt_testkit::rng;
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

/// How many bytes of mutated input each seed gives, so that long seeds take no more time.
const BYTES_PER_SEED: usize = 100_000;
const MOST_PER_SEED: usize = 60;

fn mutate(rng: &mut impl Rng, seed: &[u8]) -> Vec<u8> {
    let mut input = seed.to_vec();
    for _ in 0..rng.random_range(1..4) {
        let Some(last) = input.len().checked_sub(1) else {
            break;
        };
        let at = rng.random_range(0..=last);
        let span = at..input.len().min(at + rng.random_range(1..16));
        match rng.random_range(0..6) {
            0 => input[at] ^= 1 << rng.random_range(0..8),
            1 => input[at] = *seed.choose(rng).unwrap(),
            2 => input[span].fill(*[0, 0xff, b'9'].choose(rng).unwrap()),
            3 => drop(input.drain(span)),
            4 => drop(input.splice(at..at, input[span].to_vec())),
            _ => input.truncate(at),
        }
    }
    input
}

#[test]
fn no_target_fails_on_its_seeds_or_near_them() {
    for target in TARGETS {
        let (mut rng, seeds) = (rng(1), (target.seeds)());
        assert!(!seeds.is_empty(), "{}", target.name);
        for seed in seeds {
            (target.run)(&seed);
            for _ in 0..MOST_PER_SEED.min(BYTES_PER_SEED / seed.len().max(1)) {
                let input = mutate(&mut rng, &seed);
                let ran = std::panic::catch_unwind(|| (target.run)(&input));
                assert!(ran.is_ok(), "{}: {}", target.name, input.escape_ascii());
            }
        }
    }
}
