//! The report at the end of `p4 run`, as text or JSON.

use std::fmt;

use planecrypt_switch::{Simulation, Tally};
use serde::Serialize;

use super::trace::Trace;

/// The version of the JSON.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Summary<'a> {
    version: u32,
    method: &'static str,
    target: String,
    #[serde(flatten)]
    tally: &'a Tally,
    counters: Vec<Counter<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<Trace>,
}

/// An element of a counter whose meaning only the program's author knows.
#[derive(Serialize)]
struct Counter<'a> {
    name: &'a str,
    index: usize,
    packets: u64,
    bytes: u64,
}

impl<'a> Summary<'a> {
    pub fn new(simulation: &'a Simulation, trace: Option<Trace>) -> Self {
        let counters = simulation.switch.counters().into_iter();
        let counters = counters
            .filter(|(name, index, _)| simulation.reason(name, *index).is_none())
            .map(|(name, index, count)| Counter {
                name,
                index,
                packets: count.packets,
                bytes: count.bytes,
            });
        Self {
            version: VERSION,
            method: "simulated",
            target: simulation.switch.program().target().to_string(),
            tally: simulation.tally(),
            counters: counters.collect(),
            trace,
        }
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(trace) = &self.trace {
            writeln!(f, "{trace}")?;
        }
        let Tally {
            frames_in,
            frames_out,
            bytes_in,
            bytes_out,
            drops,
            digests,
            recirculations,
            recirculated_bytes,
            ..
        } = self.tally;
        let (out, dropped): (u64, u64) = (frames_out.values().sum(), drops.values().sum());
        writeln!(
            f,
            "simulated {}: {frames_in} in, {out} out, {dropped} dropped",
            self.target
        )?;
        let bytes: u64 = bytes_out.values().sum();
        writeln!(f, "  bytes: {bytes_in} in, {bytes} out")?;
        for ((port, count), bytes) in frames_out.iter().zip(bytes_out.values()) {
            writeln!(f, "  out by port {port}: {count} ({bytes} B)")?;
        }
        drops
            .iter()
            .try_for_each(|(reason, count)| writeln!(f, "  dropped, {reason}: {count}"))?;
        writeln!(
            f,
            "  recirculations: {recirculations} ({recirculated_bytes} B)"
        )?;
        if *digests > 0 {
            writeln!(f, "  digests: {digests}")?;
        }
        for Counter {
            name,
            index,
            packets,
            bytes,
        } in &self.counters
        {
            writeln!(f, "  counter {name}[{index}]: {packets} ({bytes} B)")?;
        }
        Ok(())
    }
}
