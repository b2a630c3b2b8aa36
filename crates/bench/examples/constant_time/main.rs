//! Looks for timing that depends on secrets, by the method of Reparaz, Balasch and Verbauwhede
//! ("Dude, is my code constant time?"): time fixed and random inputs in a random order, and ask
//! whether the two classes differ.
//!
//! Usage: `constant_time [MEASUREMENTS]`. It exits with 1 if a case leaks, or if it misses the
//! leak that is planted as a check on the method.

mod cases;
mod welch;

use std::process::ExitCode;
use std::time::Instant;

use planecrypt_primitives::Kernel;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};

use self::cases::Case;

/// The authors' bound, past which a difference is beyond doubt.
const LEAK: f64 = 10.0;
/// Inputs are made this many at a time, so that making them does not mark the two classes.
const ROUND: usize = 64;

/// Each measurement's class, and its nanoseconds.
fn measure(case: &mut Case, count: usize) -> Vec<(bool, f64)> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut inputs = vec![0; ROUND * case.fixed.len()];
    let mut times = Vec::with_capacity(count + ROUND);
    while times.len() < count {
        let classes: [bool; ROUND] = std::array::from_fn(|_| rng.random());
        rng.fill_bytes(&mut inputs);
        for (input, is_fixed) in inputs.chunks_mut(case.fixed.len()).zip(classes) {
            let mask = std::hint::black_box(0_u8.wrapping_sub(is_fixed.into()));
            for (byte, fixed) in input.iter_mut().zip(&case.fixed) {
                *byte = *byte & !mask | fixed & mask;
            }
        }
        let mut elapsed = [0.0; ROUND];
        for (input, elapsed) in inputs.chunks_mut(case.fixed.len()).zip(&mut elapsed) {
            let start = Instant::now();
            (case.run)(std::hint::black_box(input));
            *elapsed = start.elapsed().as_nanos() as f64;
        }
        times.extend(classes.into_iter().zip(elapsed));
    }
    times
}

fn main() -> ExitCode {
    let Ok(count) = std::env::args().nth(1).map_or(Ok(200_000), |it| it.parse()) else {
        eprintln!("usage: constant_time [MEASUREMENTS]");
        return ExitCode::from(2);
    };
    let mut all_as_expected = true;
    for (name, kernel) in Kernel::variants() {
        let Some(kernel) = kernel else {
            println!("SKIPPED {name}: this CPU lacks it");
            continue;
        };
        for mut case in cases::all(kernel) {
            let t = welch::largest_t(&measure(&mut case, count));
            let verdict = match (t > LEAK, case.is_planted) {
                (false, false) => "no leak seen",
                (true, true) => "found, as it must be",
                (true, false) => "LEAKS",
                (false, true) => "MISSED: take more measurements",
            };
            all_as_expected &= (t > LEAK) == case.is_planted;
            println!("{name:<16} {:<36} |t| = {t:7.1}  {verdict}", case.name);
        }
    }
    ExitCode::from(u8::from(!all_as_expected))
}
