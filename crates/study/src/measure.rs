//! Latency, a frame at a time; and the rate, under a flood.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket, XdpSocket};

use crate::lab::{self, GENERATOR, SINK};
use crate::traffic::Traffic;

const WARM_UP_PROBES: u32 = 30;
/// The pause after each probe, in which the path finishes with it.
const GAP: Duration = Duration::from_micros(20);
const TIMEOUT: Duration = Duration::from_secs(3);
const BURST: usize = 64;

/// For each kind of traffic, the times from before a frame's send to after its receipt.
/// The kinds take turns, and every frame must come out exactly as expected.
pub fn latencies(traffic: &[Traffic], probes: u32) -> anyhow::Result<Vec<Vec<Duration>>> {
    let open = |name| PacketSocket::open(&Interface::by_name(name)?, PacketOptions::default());
    let (generator, sink) = (open(GENERATOR)?, open(SINK)?);
    let mut batch = Batch::new(1, 2048);
    let mut probe = |traffic: &Traffic| {
        let start = Instant::now();
        generator.send([&traffic.sent[..]]).into_result()?;
        while sink.receive(&mut batch)? == 0 {
            ensure!(
                start.elapsed() < TIMEOUT,
                "a {} B frame was lost",
                traffic.size
            );
        }
        let time = start.elapsed();
        let is_right = batch.frames().eq([&traffic.expected[..]]);
        ensure!(is_right, "a {} B frame came out wrong", traffic.size);
        while start.elapsed() < time + GAP {}
        Ok(time)
    };
    let mut times = vec![Vec::new(); traffic.len()];
    for turn in 0..WARM_UP_PROBES + probes {
        for (traffic, times) in traffic.iter().zip(&mut times) {
            let time = probe(traffic)?;
            times.extend((turn >= WARM_UP_PROBES).then_some(time));
        }
    }
    Ok(times)
}

/// The millions of frames a second that reach the sink during `window`.
pub fn rate(generator: &mut XdpSocket, traffic: &Traffic, window: Duration) -> anyhow::Result<f64> {
    let mut flood = |time| {
        let (before, start) = (lab::delivered()?.0, Instant::now());
        while start.elapsed() < time {
            // A path that is full refuses frames, as it should under a flood.
            if let Some(error) = generator.send([&traffic.sent[..]; BURST]).error {
                return Err(error).context("cannot generate frames");
            }
        }
        Ok((lab::delivered()?.0 - before) as f64 / start.elapsed().as_secs_f64() / 1e6)
    };
    let before = drained()?;
    flood(window / 5)?;
    let rate = flood(window)?;
    let after = drained()?;

    let (frames, bytes, size) = (after.0 - before.0, after.1 - before.1, traffic.size);
    ensure!(frames > 0, "no {size} B frame of a flood came out");
    let is_right = bytes == frames * traffic.expected.len() as u64;
    ensure!(
        is_right,
        "some {size} B frames came out with the wrong length"
    );
    Ok(rate)
}

/// The sink's counts, once the path's queues have emptied.
fn drained() -> anyhow::Result<(u64, u64)> {
    let (started, mut counts) = (Instant::now(), lab::delivered()?);
    while started.elapsed() < TIMEOUT {
        thread::sleep(Duration::from_millis(25));
        if std::mem::replace(&mut counts, lab::delivered()?) == counts {
            return Ok(counts);
        }
    }
    bail!("frames keep coming out after a flood")
}
