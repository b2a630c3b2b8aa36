//! The results as Markdown.

use std::fmt::{self, Formatter};

use crate::path::Path;
use crate::results::{Crossover, Point, Results};

impl fmt::Display for Results {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}; veth pairs, not a network card.", self.machine)?;
        self.table(f, "Median latency (99th percentile), µs", |point| {
            format!("{:.1} ({:.1})", point.latency.median(), point.latency.0[99])
        })?;
        self.table(f, "Million frames a second", |point| {
            format!("{:.2}", point.mpps)
        })?;
        writeln!(f)?;
        for (measure, crossover) in [
            ("latency", self.latency_crossover),
            ("rate", self.rate_crossover),
        ] {
            let sizes = match crossover {
                None => continue,
                Some(Crossover::Never) => "at no size measured".into(),
                Some(Crossover::Always) => "at every size measured".into(),
                Some(Crossover::Below(size)) => format!("below about {size} B"),
            };
            writeln!(f, "- In {measure}, hashing in XDP beats AF_XDP {sizes}.")?;
        }
        self.xdp_ratios(f)?;
        self.dpdk_ratios(f)
    }
}

impl Results {
    fn table(&self, f: &mut Formatter<'_>, title: &str, cell: fn(&Point) -> String) -> fmt::Result {
        let same_series = |a: &Point, b: &Point| (a.path, a.is_hashed) == (b.path, b.is_hashed);
        for (index, row) in self.points.chunk_by(same_series).enumerate() {
            let cells =
                |cell: fn(&Point) -> String| row.iter().map(cell).collect::<Vec<_>>().join(" | ");
            if index == 0 {
                writeln!(
                    f,
                    "\n| {title} | {} |",
                    cells(|point| format!("{} B", point.size))
                )?;
                writeln!(f, "|---|{}", "--:|".repeat(row.len()))?;
            }
            let work = if row[0].is_hashed {
                "SHA-256"
            } else {
                "forwarding"
            };
            writeln!(f, "| {}: {work} | {} |", row[0].path, cells(cell))?;
        }
        Ok(())
    }

    fn xdp_ratios(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [Some(plain), Some(hashed)] = [false, true].map(|it| self.smallest(Path::Xdp, it))
        else {
            return Ok(());
        };
        let (size, share) = (hashed.size, hashed.mpps / plain.mpps);
        writeln!(
            f,
            "- At {size} B, XDP hashes at {share:.2}× the rate at which it forwards."
        )?;
        let others = Path::ALL.into_iter().filter(|&path| path != Path::Xdp);
        let others = others.filter_map(|path| self.smallest(path, true));
        if let Some(best) = others.min_by(|a, b| a.latency.median().total_cmp(&b.latency.median()))
        {
            let (ratio, path) = (hashed.latency.median() / best.latency.median(), best.path);
            writeln!(
                f,
                "- At {size} B, its median latency is {ratio:.2}× the best in user space ({path})."
            )?;
        }
        Ok(())
    }

    fn dpdk_ratios(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (Some(ours), [(Path::Dpdk, in_memory), peers @ ..]) =
            (self.smallest(Path::Dpdk, true), &self.in_memory_mpps[..])
        else {
            return Ok(());
        };
        for &(path, theirs) in peers {
            let on_veth = self
                .smallest(path, true)
                .map_or(f64::NAN, |peer| ours.mpps / peer.mpps);
            writeln!(
                f,
                "- Against \"{path}\", the forwarder runs at {on_veth:.2}× on veth at {} B, and at \
                 {:.2}× from memory at 64 B ({in_memory:.1} against {theirs:.1} million a second).",
                ours.size,
                in_memory / theirs,
            )?;
        }
        Ok(())
    }
}
