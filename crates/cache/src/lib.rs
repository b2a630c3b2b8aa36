//! The key-value cache's experiment, after Bhatnagar's thesis on P4EAD: cold keys become the most
//! popular every five seconds, and a controller has to follow.
//!
//! Queries and control packets go through the generated program, in the simulator. Time is
//! modelled, and the miss ratio is computed from the switch's registers and the keys' popularity.

mod controller;
mod path;
mod plot;
mod workload;

use planecrypt_compiler::{Function, Spec, Target, generate};
use planecrypt_engine::Secret;
use planecrypt_in_band::{Error, Keys};
use planecrypt_simulation::Simulated;
use planecrypt_wire::query;
use serde::Serialize;

use self::controller::Controller;
use self::path::Path;
pub use self::plot::plot;
use self::workload::{Workload, value_of};

/// The rows that the experiment uses, of the program's 4,096.
const ROWS: usize = 64;
/// The rows whose samples one packet reads.
const GROUP: usize = query::SAMPLE_BANKS.end - query::SAMPLE_BANKS.start;
/// The time between two changes of popularity, in seconds.
const PERIOD: f64 = 5.0;

/// How the controller reaches the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    /// Through the switch's own processor, a register at a time.
    OutOfBand,
    /// With control packets that nothing protects.
    PlainInBand,
    /// With sealed control packets.
    SealedInBand,
}

impl Control {
    /// Every way.
    pub const ALL: [Self; 3] = [Self::OutOfBand, Self::PlainInBand, Self::SealedInBand];

    /// The name in a table or a legend.
    pub const fn name(self) -> &'static str {
        ["out-of-band", "plain in-band", "sealed in-band"][self as usize]
    }
}

/// How much to simulate.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The changes of popularity.
    pub shifts: usize,
    /// The times that the controller reads every row after a change. Then it rests until the next.
    pub sweeps: usize,
    /// Whether a party on the path alters and replays control packets.
    pub on_path: bool,
}

/// What happened under one way of control.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// The way.
    pub control: Control,
    /// For each change, seconds since the start and the miss ratio, at the change and after each packet.
    pub miss_ratio: Vec<Vec<(f64, f64)>>,
    /// At the same times, the share of all queries that would be answered with a wrong value.
    pub wrong_ratio: Vec<Vec<(f64, f64)>>,
    /// The queries that the switch answered.
    pub hits: u64,
    /// Those of them that it answered with a wrong value.
    pub wrong_hits: u64,
    /// The control packets that were altered on the path.
    pub altered: u64,
    /// The control packets that were sent again from the path.
    pub replayed: u64,
}

impl Run {
    /// The mean time, in seconds, to win back nine tenths of what the controller wins after a change.
    pub fn recovery(&self) -> f64 {
        let time = |points: &Vec<(f64, f64)>| {
            let (first, last) = (points.first()?, points.last()?);
            let goal = last.1 + (first.1 - last.1) / 10.0;
            Some(points.iter().find(|point| point.1 <= goal)?.0 - first.0)
        };
        self.miss_ratio.iter().filter_map(time).sum::<f64>() / self.miss_ratio.len() as f64
    }
}

/// Runs the experiment for one way of control. Every way sees the same workload.
pub fn run(control: Control, settings: Settings) -> Result<Run, Error> {
    let program =
        generate(&Spec::new(Function::Cache, Target::Tofino)).map_err(std::io::Error::other)?;
    let keys = Keys::new(&Secret::generate().map_err(|_| Error::NoRandomness)?);
    let mut path = Path::new(
        Simulated::start(&program, &keys)?,
        &program,
        &keys,
        control,
        settings.on_path,
    )?;
    let (mut workload, mut controller) = (Workload::new(), Controller::default());
    let mut run = Run {
        control,
        miss_ratio: Vec::new(),
        wrong_ratio: Vec::new(),
        hits: 0,
        wrong_hits: 0,
        altered: 0,
        replayed: 0,
    };
    for shift in 0..settings.shifts {
        workload.shift();
        let mut now = shift as f64 * PERIOD;
        let mut points = vec![(now, workload.ratios(&path.rows()?))];
        for first in (0..settings.sweeps).flat_map(|_| (0..ROWS).step_by(GROUP)) {
            // Only the last query to a row leaves a trace, so no other needs simulating.
            for row in first..first + GROUP {
                let key = workload.draw(row);
                if let Some(value) = path.ask(row, key)? {
                    run.hits += 1;
                    run.wrong_hits += u64::from(value != value_of(key));
                }
            }
            let (reply, seconds) = path.commit(controller.request(first)?)?;
            controller.observe(first, &reply);
            now += seconds;
            points.push((now, workload.ratios(&path.rows()?)));
        }
        let curve = |index: usize| {
            points
                .iter()
                .map(|(at, ratios)| (*at, ratios[index]))
                .collect()
        };
        run.miss_ratio.push(curve(0));
        run.wrong_ratio.push(curve(1));
    }
    (run.altered, run.replayed) = path.interference();
    Ok(run)
}
