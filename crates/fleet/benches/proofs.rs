//! Proofs checked a second on one core, from frames, with devices answering in random order.

use std::time::{Duration, Instant};

use planecrypt_engine::attest::{Action, Credential, Devices, Mode, Side, Verifier};
use planecrypt_fleet::prover::Simulation;
use planecrypt_primitives::Kernel;
use planecrypt_wire::attest::{Challenge, OP, Op, REPLY_LEN, Reply};

/// Pierini et al.'s switch checked 20,000 proofs in 88.3 ms, probably as fast as they were sent.
const PAPER_RATE: f64 = 226_000.0;
const BATCH: usize = 256;
const RUN: Duration = Duration::from_millis(700);

fn main() -> anyhow::Result<()> {
    println!(
        "{:>9}  {:6} {:10} {:>10}  {:>11}",
        "devices", "mode", "kernel", "million/s", "× the paper"
    );
    for count in [20_000, 1_000_000] {
        for (mode, kernel) in [
            (Mode::Bound, Kernel::best()),
            (Mode::P4dra, Kernel::best()),
            (Mode::Bound, Kernel::SCALAR),
        ] {
            let rate = measure(count, mode, kernel)?;
            println!(
                "{count:9}  {mode:6} {kernel:10} {:10.1}  {:11.0}",
                rate / 1e6,
                rate / PAPER_RATE
            );
        }
    }
    Ok(())
}

/// The median of the passes over all of the frames.
fn measure(count: u32, mode: Mode, kernel: Kernel) -> anyhow::Result<f64> {
    let challenge = Challenge {
        request: 2,
        nonce: 0x0123_4567_89ab_cdef,
    };
    let (mut devices, mut frames) = (Devices::new(mode, kernel), Vec::new());
    // Simulated ids are random, so this order has nothing to do with the table's.
    for device in Simulation::new(0, count, 0, 0)?.devices("") {
        let device = device?;
        let (id, key) = device
            .id
            .zip(device.key)
            .expect("a simulated device has both");
        let credential = Credential::new(mode, key.expose(), &id.0, &device.measurement.0);
        devices.insert(id.0, 0, &credential, None);
        frames.push(Reply::frame(
            [2; 6],
            [6; 6],
            challenge,
            &id.0,
            &credential.prove(challenge),
        ));
    }

    let (mut verifier, mut actions) = (Verifier::new(devices), [Action::Forward; BATCH]);
    let (start, mut passes) = (Instant::now(), Vec::new());
    while start.elapsed() < RUN || passes.len() < 5 {
        let pass = Instant::now();
        for batch in frames.chunks_mut(BATCH) {
            let mut batch: Vec<_> = batch.iter_mut().map(as_received).collect();
            let actions = &mut actions[..batch.len()];
            verifier.process(Side::Devices, &mut batch, actions);
        }
        passes.push(pass.elapsed());
    }
    assert_eq!(
        verifier.counters().verified,
        u64::from(count) * passes.len() as u64
    );
    passes.sort();
    Ok(f64::from(count) / passes[passes.len() / 2].as_secs_f64())
}

/// Undoes what the last pass did to the frame.
fn as_received(frame: &mut [u8; REPLY_LEN]) -> &mut [u8] {
    frame[OP] = Op::Reply as u8;
    frame
}
