//! What was measured, and what follows from it.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use serde::Serialize;

use crate::path::Path;

/// The version of the JSON.
const VERSION: u32 = 1;

/// Latency in microseconds at each percentile, from 0 to 100.
#[derive(Debug, Serialize)]
pub struct Distribution(pub Vec<f64>);

impl Distribution {
    /// `times` must not be empty.
    fn of(times: &mut [Duration]) -> Self {
        times.sort_unstable();
        let at = |percent: usize| times[(times.len() - 1) * percent / 100].as_nanos() as f64 / 1e3;
        Self((0..=100).map(at).collect())
    }

    pub fn median(&self) -> f64 {
        self.0[50]
    }
}

#[derive(Debug, Serialize)]
pub struct Point {
    pub path: Path,
    pub is_hashed: bool,
    pub size: u16,
    #[serde(rename = "latency_percentiles_us")]
    pub latency: Distribution,
    pub mpps: f64,
}

/// The measurements of all rounds.
#[derive(Default)]
pub struct Samples {
    pub on_veth: BTreeMap<(Path, bool, u16), TimesAndRates>,
    pub in_memory: BTreeMap<Path, Vec<f64>>,
}

type TimesAndRates = (Vec<Duration>, Vec<f64>);

impl Samples {
    /// Pools the latencies, and takes the median of the rates.
    pub fn results(self) -> Results {
        let median = |mut rates: Vec<f64>| {
            rates.sort_by(f64::total_cmp);
            rates[rates.len() / 2]
        };
        let point = |((path, is_hashed, size), (mut times, rates)): (_, TimesAndRates)| Point {
            path,
            is_hashed,
            size,
            latency: Distribution::of(&mut times),
            mpps: median(rates),
        };
        let in_memory = self.in_memory.into_iter();
        Results::new(
            self.on_veth.into_iter().map(point).collect(),
            in_memory
                .map(|(path, rates)| (path, median(rates)))
                .collect(),
        )
    }
}

/// Up to which size hashing in XDP beats hashing behind AF_XDP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Crossover {
    /// It loses at the smallest size already.
    Never,
    /// Interpolated between the sizes on either side.
    Below(u16),
    /// It wins at every size.
    Always,
}

impl Crossover {
    /// `leads` gives XDP's advantage, in time, at each size in rising order.
    fn of(leads: &[(u16, f64)]) -> Option<Self> {
        Some(match leads.iter().position(|&(_, lead)| lead <= 0.0) {
            _ if leads.is_empty() => return None,
            None => Self::Always,
            Some(0) => Self::Never,
            Some(first_loss) => {
                let ((small, ahead), (large, behind)) = (leads[first_loss - 1], leads[first_loss]);
                let step = f64::from(large - small) * ahead / (ahead - behind);
                Self::Below(small + step.round() as u16)
            }
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Results {
    version: u32,
    pub machine: String,
    pub points: Vec<Point>,
    /// The DPDK forwarder's rate at 64 B without the kernel, in millions of frames a second.
    pub in_memory_mpps: Vec<(Path, f64)>,
    pub latency_crossover: Option<Crossover>,
    pub rate_crossover: Option<Crossover>,
}

impl Results {
    fn new(points: Vec<Point>, in_memory_mpps: Vec<(Path, f64)>) -> Self {
        let crossover = |time: fn(&Point) -> f64| {
            let pairs = series(&points, Path::Xdp, true).zip(series(&points, Path::AfXdp, true));
            let leads = pairs.map(|(xdp, software)| (xdp.size, time(software) - time(xdp)));
            Crossover::of(&leads.collect::<Vec<_>>())
        };
        Self {
            version: VERSION,
            machine: machine(),
            latency_crossover: crossover(|point| point.latency.median()),
            rate_crossover: crossover(|point| point.mpps.recip()),
            points,
            in_memory_mpps,
        }
    }

    /// One path's points, in rising order of size.
    pub fn series(&self, path: Path, is_hashed: bool) -> impl Iterator<Item = &Point> {
        series(&self.points, path, is_hashed)
    }

    /// One path's point at the smallest size.
    pub fn smallest(&self, path: Path, is_hashed: bool) -> Option<&Point> {
        self.series(path, is_hashed).next()
    }
}

fn series(points: &[Point], path: Path, is_hashed: bool) -> impl Iterator<Item = &Point> {
    (points.iter()).filter(move |point| (point.path, point.is_hashed) == (path, is_hashed))
}

fn machine() -> String {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let (processors, release) = (read("/proc/cpuinfo"), read("/proc/sys/kernel/osrelease"));
    let model = (processors.lines()).find_map(|line| line.strip_prefix("model name\t: "));
    format!(
        "{}, Linux {}",
        model.unwrap_or("an unknown CPU"),
        release.trim()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_crossover_is_where_the_lead_first_runs_out() {
        let leads = [(64, 3.0), (128, 1.0), (256, -3.0), (512, 1.0)];
        assert_eq!(Crossover::of(&leads), Some(Crossover::Below(160)));
        assert_eq!(Crossover::of(&leads[..2]), Some(Crossover::Always));
        assert_eq!(Crossover::of(&leads[2..]), Some(Crossover::Never));
        assert_eq!(Crossover::of(&[]), None);
    }

    #[test]
    fn percentiles_come_from_the_sorted_times() {
        let mut times: Vec<_> = (0..=1000).rev().map(Duration::from_micros).collect();
        let distribution = Distribution::of(&mut times);
        assert_eq!([distribution.median(), distribution.0[99]], [500.0, 990.0]);
    }
}
